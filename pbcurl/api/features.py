"""A split that is dealt before the features exist, so that they can be fitted to its prior part."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from pbcurl.api.fit import dotted
from pbcurl.config.resolve import before_reading
from pbcurl.config.schema import given_settings
from pbcurl.data.columns import counter_slots
from pbcurl.data.dataset import ROLES
from pbcurl.data.rare import without_rare_classes
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.readers.frames import TEXT, as_frame
from pbcurl.data.split import Shares, deal
from pbcurl.errors import ConfigError, DataError

_DEALING = ("prior.share", "split_seed", "rho")
_READ_FROM_COLUMNS = ("data.group", "data.id", "data.near_copies", "data.period", "data.split")


def check_no_copies(x: Any, groups: Any, settings: dict[str, Any]) -> None:
    """Refuse identical rows that nothing explains. A step could hide them from the certificate."""
    known = _known(settings)
    if groups is not None or known.get("data.independent"):
        return
    if (rows := as_frame(x, TEXT)) is None:
        dense = np.asarray(x.toarray() if issparse(x) else x)
        rows = pd.DataFrame(dense.reshape(len(dense), -1))
    numbers = rows.select_dtypes("number")
    # The zeros let a lone number count as a row number too.
    slots = counter_slots(np.c_[numbers.to_numpy(float, na_value=np.nan), np.zeros(len(rows))])
    if rows.shape[1] > len(slots):
        rows = rows.drop(columns=numbers.columns[slots])
    if repeats := int(pd.util.hash_pandas_object(rows, index=False).duplicated().sum()):
        raise DataError(
            f"{repeats:,} rows of X repeat another, and features= may hide that. Give copies one "
            "group, or set data__independent=True if they are separate cases."
        )


def roles_for(y: Any, groups: Any, settings: dict[str, Any]) -> np.ndarray:
    """Each row's role, from the labels and the groups alone."""
    if settings.get("split") is not None and not isinstance(settings["split"], str):
        return np.char.lower(np.asarray(settings["split"], str))
    known = _known(settings)
    named = [key for key in (*_READ_FROM_COLUMNS, "split") if known.get(key)]
    if named or isinstance(groups, str):
        raise ConfigError(
            f"with features=, the split is dealt before X is read, so {[*named, 'groups'][0]} "
            "cannot come from X. Pass groups, or split, as an array."
        )
    if known.get("data.test_share"):
        raise ConfigError("with features=, give a test set as x_test and y_test.")
    dealing = {key: known[key] for key in _DEALING if key in known}
    known = before_reading(given_settings(dealing | {"data.name": "python"}))
    dataset = from_arrays(np.zeros((len(y), 1), np.float32), y, groups)
    dataset = dataset.pooled() if known["rho"] == "population" else dataset
    kept, _ = without_rare_classes(dataset)
    split = deal(kept, Shares(known["prior.share"], seed=known["split_seed"]))
    roles = np.full(len(y), "rare", "U5")
    roles[kept.train.positions] = np.array(ROLES)[split.roles(len(kept.train))]
    return roles


def _known(settings: dict[str, Any]) -> dict[str, Any]:
    return dotted({key: value for key, value in settings.items() if key != "model"})
