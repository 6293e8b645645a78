"""Signs in the data that a certificate may not mean what the user hopes.

They warn, or at worst refuse. Most read both splits, so they must not steer training.
"""

import numpy as np

from pbcurl.data.coding import by_slot
from pbcurl.data.dataset import Dataset
from pbcurl.data.rows import Rows, batches
from pbcurl.data.split import Split
from pbcurl.errors import DataError
from pbcurl.notes import Note

_MANY_DUPLICATES = 0.01  # as a share of a claim's weight
_FEWEST_ROWS = 20  # below this, a column can look like the label or a counter by accident
_LABEL_NAMES = ("label", "labels", "target", "class")
_FEW_LEVELS = 20  # a category with no more is not taken for groups
_PURE = 0.9  # a category's levels, as a share of its distinct (level, label) pairs
_ONE_CLASS = 0.8  # of the predictions
_SCREEN = 512  # rows that a column must look suspect on before it is read whole


def duplicate_warnings(dataset: Dataset, split: Split, rho: np.ndarray) -> list[Note]:
    """Warn if much of a claim's weight lies on rows that another unit has too."""
    train = dataset.train
    bound = split.bound
    x = train.x if train.origin is None else train.origin
    rows = (row.tobytes() for batch in batches(x) for row in batch)
    content = np.unique(np.fromiter(map(hash, rows), np.int64), return_inverse=True)[1]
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
    """Warn of features that number the rows, or give the label away."""
    if len(dataset.example_shape) != 1 or len(dataset.train) < _FEWEST_ROWS:
        return []
    x, y = dataset.train.x, dataset.train.y
    found = []
    # A cell that holds a list is several features under one name.
    columns = dataset.columns if len(dataset.columns or ()) == x.shape[1] else None
    # Spread over the data, which may be sorted by label.
    screened = np.linspace(0, len(y) - 1, min(len(y), _SCREEN)).astype(np.int64)
    for index, some in enumerate(x[screened].T.astype(np.float64)):
        name = repr(columns[index]) if columns else f"{index} of x"
        if not dataset.labelled and columns and columns[index].casefold() in _LABEL_NAMES:
            found.append(f"Column {name} is a feature, since data.label does not name it.")
        elif _are_distinct_and_whole(some) and _is_counter(_column(x, index)):
            found.append(f"Column {name} numbers the rows.")
        elif dataset.labelled and _follows(some, y[screened]) and _follows(_column(x, index), y):
            found.append(f"Column {name} repeats the label.")
    advice = "Drop it, unless new data will carry it in the same way."
    return [Note(f"{text} {advice}", "telltale-column") for text in found]


def group_warnings(dataset: Dataset) -> list[Note]:
    """Warn of categories that look like groups, and refuse one that also gives the label away."""
    train = dataset.train
    if dataset.schema is None or train.unit_names is not None:
        return []
    found = []
    for slot, column in enumerate(by_slot(dataset.schema.columns)):
        if column.kind != "category" or column.name in dataset.schema.forced:
            continue
        level = np.unique(_column(train.x, slot), return_inverse=True)[1]
        if len(counts := np.bincount(level)) <= _FEW_LEVELS or counts.max() > len(level) / 4:
            continue
        text = (
            f"Column {column.name!r} has {len(counts):,} values. If rows that share one are "
            f"related, as a patient's are, the certificate does not hold without data.group="
            f"{column.name}. If they are not, name it in data.categories."
        )
        pairs = len(np.unique(level * train.classes + train.y))
        if dataset.labelled and 2 * train.classes < len(counts) > _PURE * pairs:
            raise DataError(f"{dataset.name}: {text} Nearly every value has one label.")
        found.append(Note(text, "hidden-groups"))
    return found


def origin_warnings(dataset: Dataset, split: Split) -> list[Note]:
    """Warn if uncentred features defeat the mean classifier. It reads only the prior split."""
    train = dataset.train
    units = train.by_class(split.prior)
    means = units.class_means(train.x).reshape(train.classes, -1)
    x = train.x[units.rows[:: len(units.rows) // _SCREEN + 1]]
    shares = np.bincount((x.reshape(len(x), -1) @ means.T).argmax(1)) / len(x)
    centre = means.mean(0)
    far = (centre**2).sum() > ((means - centre) ** 2).sum(1).mean()
    if not (dataset.labelled and far and shares.max() > _ONE_CLASS):
        return []
    text = (
        f"The mean classifier gives {shares.max():.0%} of the prior split the class "
        f"{dataset.class_names[shares.argmax()]!r}. These features lie far from the origin, so the "
        "longest class mean wins nearly every dot product. To centre them, set "
        "model.standardise=true."
    )
    return [Note(text, "far-from-origin")]


def _column(x: Rows, index: int) -> np.ndarray:
    return np.concatenate([batch[:, index].astype(np.float64) for batch in batches(x)])


def _are_distinct_and_whole(column: np.ndarray) -> bool:
    return bool((column % 1 == 0).all()) and len(np.unique(column)) == len(column)


def _is_counter(column: np.ndarray) -> bool:
    """Whether it holds distinct whole numbers with few gaps, in any order."""
    return _are_distinct_and_whole(column) and bool(np.median(np.diff(np.sort(column))) == 1)


def _follows(column: np.ndarray, y: np.ndarray) -> bool:
    """Whether the column's values and the labels determine each other."""
    _, first, label = np.unique(y, return_index=True, return_inverse=True)
    values = column[first]
    return bool((column == values[label]).all()) and len(np.unique(values)) == len(values)
