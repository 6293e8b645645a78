"""A split that is dealt before the features exist, so that they can be fitted to its prior part."""

from typing import Any

import numpy as np

from pbcurl.api.fit import dotted
from pbcurl.config.resolve import before_reading
from pbcurl.config.schema import given_settings
from pbcurl.data.dataset import ROLES
from pbcurl.data.rare import without_rare_classes
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.split import Shares, deal
from pbcurl.errors import ConfigError

_DEALING = ("prior.share", "split_seed", "rho", "data.test_share")
_READ_FROM_COLUMNS = ("data.group", "data.id", "data.near_copies", "data.period", "data.split")


def roles_for(y: Any, groups: Any, settings: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
    """Each row's role, from the labels and groups alone, and the settings for a run that has it."""
    if settings.get("split") is not None and not isinstance(settings["split"], str):
        return np.char.lower(np.asarray(settings["split"], str)), settings
    known = dotted({key: value for key, value in settings.items() if key != "model"})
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
    return roles, settings
