"""Signs in the data that a certificate may not mean what the user hopes.

They warn, or at worst refuse. Most read both splits, so they must not steer training.
"""

from collections.abc import Collection

import numpy as np

from pbcurl.data.coding import by_slot
from pbcurl.data.columns import FEWEST_ROWS, column_values, counter_slots
from pbcurl.data.dataset import Dataset, Examples
from pbcurl.data.split import Split
from pbcurl.errors import DataError
from pbcurl.notes import Note

_LABEL_NAMES = ("label", "labels", "target", "class")
_FEW_LEVELS = 20  # a category with no more is not taken for groups
_PURE = 0.9  # a category's levels, as a share of its distinct (level, label) pairs
_ONE_CLASS = 0.8  # of the predictions
_SCREEN = 512  # rows that a column must look suspect on before it is read whole


def column_warnings(dataset: Dataset, split: Split, listed: Collection[str]) -> list[Note]:
    """Warn of features that number the rows or look like labels, and refuse a copy of the label.

    A column that the user has `listed` among the features is only warned of. So is an array's,
    which has no name to list.
    """
    if len(dataset.example_shape) != 1 or len(dataset.train) < FEWEST_ROWS:
        return []
    x = dataset.train.x
    # A cell that holds a list is several features under one name.
    owners = [column.name for column in by_slot(dataset.schema.columns)] if dataset.schema else []
    names = [repr(name) for name in owners] or [f"{slot} of x" for slot in range(x.shape[1])]
    found = [f"Column {names[slot]} numbers the rows." for slot in counter_slots(x)]
    if not dataset.labelled:
        labels = [name for name in dataset.columns or () if name.casefold() in _LABEL_NAMES]
        found += [f"Column {n!r} is a feature, since data.label does not name it." for n in labels]
    for slot in _copies_of_the_label(dataset.train.take(split.prior)):
        if owners and owners[slot] not in listed:
            raise DataError(
                f"{dataset.name}: column {names[slot]} is the label in other words, on every row "
                f"of the prior split. Leave it out with data.drop=[{owners[slot]}]. If new data "
                "will have it too, name it among the features, in data.columns."
            )
        found.append(f"Column {names[slot]} repeats the label.")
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
        level = np.unique(column_values(train.x, slot), return_inverse=True)[1]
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


def _copies_of_the_label(prior: Examples) -> list[int]:
    """The features that determine the label, and that it determines."""
    # With few rows to a class, a column can do so by accident.
    if prior.classes == 1 or len(prior) < max(FEWEST_ROWS, 2 * prior.classes):
        return []
    rows = np.linspace(0, len(prior) - 1, min(len(prior), _SCREEN)).astype(np.int64)
    suspects = [at for at, some in enumerate(prior.x[rows].T) if _follows(some, prior.y[rows])]
    return [slot for slot in suspects if _follows(column_values(prior.x, slot), prior.y)]


def _follows(column: np.ndarray, y: np.ndarray) -> bool:
    """Whether the column's values and the labels determine each other."""
    _, first, label = np.unique(y, return_index=True, return_inverse=True)
    values = column[first]
    return bool((column == values[label]).all()) and len(np.unique(values)) == len(values)
