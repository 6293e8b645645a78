"""Signs in the data that a certificate may not mean what the user hopes.

They only ever produce warnings. They read both splits, so they must not steer training.
"""

import hashlib

import numpy as np

from pbcurl.data.dataset import Dataset
from pbcurl.data.rows import batches
from pbcurl.data.split import Split
from pbcurl.notes import Note

_MANY_DUPLICATES = 0.01  # as a share of a claim's weight
_FEWEST_ROWS = 20  # below this, a column can look like the label or a counter by accident
_LABEL_NAMES = ("label", "labels", "target", "class")
_SCREEN = 512  # rows that a column must look suspect on before it is read whole


def duplicate_warnings(dataset: Dataset, split: Split, rho: np.ndarray) -> list[Note]:
    """Rows of the bound split that another unit has too, weighed as a claim weighs them."""
    train, bound = dataset.train, split.bound
    rows = (row.tobytes() for batch in batches(train.x) for row in batch)
    digests = b"".join(hashlib.blake2b(row, digest_size=8).digest() for row in rows)
    content = np.unique(np.frombuffer(digests, np.uint64), return_inverse=True)[1]
    used = np.concatenate([split.prior.rows, bound.rows])
    one_holder = np.zeros(len(train), np.int64)
    one_holder[content[used]] = train.unit[used]
    copied = np.isin(content, content[used][one_holder[content[used]] != train.unit[used]])
    by_class = rho * bound.class_means(copied)
    if by_class.sum() < _MANY_DUPLICATES:
        return []
    shared = np.isin(content[bound.rows], content[split.prior.rows]).sum()
    worst = f", most of all in class {dataset.class_names[by_class.argmax()]!r}"
    text = (
        f"{copied[bound.rows].sum():,} of the bound split's {len(bound.rows):,} rows are exact "
        f"duplicates of a row in another unit, and {shared:,} are also in the prior split. They "
        f"carry {by_class.sum():.0%} of a claim's weight{worst if len(rho) > 1 else ''}. If they "
        "are copies and not coincidences, the units are not independent and the certificate does "
        "not hold: remove them, or give copies the same group."
    )
    return [Note(text, "duplicates")]


def column_warnings(dataset: Dataset) -> list[Note]:
    """Features that number the rows, or give the label away."""
    if len(dataset.example_shape) != 1 or len(dataset.train) < _FEWEST_ROWS:
        return []
    x, y = dataset.train.x[:], dataset.train.y
    # A cell that holds a list is several features under one name.
    found, columns = [], dataset.columns if len(dataset.columns or ()) == x.shape[1] else None
    for index, column in enumerate(x.T):
        name = repr(columns[index]) if columns else f"{index} of x"
        if not dataset.labelled and columns and columns[index].casefold() in _LABEL_NAMES:
            found.append(f"Column {name} is a feature, since data.label does not name it.")
        elif (column[:_SCREEN] % 1 == 0).all() and _counts(column):
            found.append(f"Column {name} numbers the rows.")
        elif dataset.labelled and _follows(column[:_SCREEN], y[:_SCREEN]) and _follows(column, y):
            found.append(f"Column {name} repeats the label.")
    advice = "Drop it, unless new data will carry it in the same way."
    return [Note(f"{text} {advice}", "telltale-column") for text in found]


def _counts(column: np.ndarray) -> bool:
    """Whether it holds distinct whole numbers with few gaps, in any order."""
    values = np.sort(column.astype(np.float64))
    steps = np.diff(values)
    return bool((values % 1 == 0).all() and (steps > 0).all() and np.median(steps) == 1)


def _follows(column: np.ndarray, y: np.ndarray) -> bool:
    """Whether the column's values and the labels determine each other."""
    _, first, label = np.unique(y, return_index=True, return_inverse=True)
    values = column[first]
    return bool((column == values[label]).all()) and len(np.unique(values)) == len(values)
