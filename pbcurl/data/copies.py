"""Identical rows, which may be separate cases that agree, or one case written several times."""

import numpy as np
from jaxtyping import Int

from pbcurl.data.columns import counter_slots
from pbcurl.data.dataset import Dataset
from pbcurl.data.rows import Subset, batches
from pbcurl.data.split import Split
from pbcurl.notes import Note

_MANY = 0.01  # of a claim's weight


def distinct_units(dataset: Dataset, split: Split) -> Int[np.ndarray, " units"] | None:
    """The bound split's units if identical rows are copies of one case, or None if that is all.

    Those are its distinct rows that have no copy in the prior split. Rows are compared by their
    features and their label. Each unit must be one row.
    """
    train = dataset.train
    case = contents(dataset, np.arange(len(train))) * train.classes + train.y
    seen = np.concatenate([part.rows for part in (split.prior, split.validation) if part])
    cases, first = np.unique(case[split.bound.rows], return_index=True)
    kept = np.sort(first[~np.isin(cases, case[seen])])
    return None if len(kept) == len(split.bound) else kept


def shared_row_warnings(dataset: Dataset, split: Split, rho: np.ndarray) -> list[Note]:
    """Warn if much of a claim's weight lies on rows that another group has too."""
    train = dataset.train
    content = contents(dataset, np.arange(len(train)))
    used = np.concatenate([split.prior.rows, split.bound.rows])
    one_holder = np.zeros(len(train), np.int64)
    one_holder[content[used]] = train.unit[used]
    copied = np.isin(content, content[used][one_holder[content[used]] != train.unit[used]])
    weight = rho @ split.bound.class_means(copied)
    if weight < _MANY:
        return []
    text = (
        f"{copied[split.bound.rows].sum():,} of the bound split's rows are exact duplicates of a "
        f"row in another {dataset.unit_name}, and carry {weight:.0%} of a claim's weight. If they "
        "are copies and not coincidences, the certificate does not hold: give them the same group."
    )
    return [Note(text, "duplicates")]


def contents(dataset: Dataset, rows: np.ndarray) -> Int[np.ndarray, " rows"]:
    """An index for each of these rows, equal where their features are, but for row numbers."""
    train = dataset.train
    x = train.x if train.origin is None else train.origin
    counters = counter_slots(x) if len(x.shape) == 2 else []
    hashes = []
    for batch in batches(Subset(x, rows)):
        features = np.delete(batch, counters, 1) if counters else batch
        # Adding 0 turns −0.0 into 0.0, and NaN has several forms too.
        plain = np.nan_to_num(features + 0, nan=np.inf) if x.dtype.kind == "f" else features
        hashes.append(np.fromiter((hash(row.tobytes()) for row in plain), np.int64))
    return np.unique(np.concatenate(hashes), return_inverse=True)[1]
