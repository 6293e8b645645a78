"""Single columns of a data set: finding those that number the rows, and taking one out."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pbcurl.data.coding import by_slot
from pbcurl.data.dataset import Dataset, Examples
from pbcurl.data.rows import Converted, Rows, batches

FEWEST_ROWS = 20  # below this, a column can look like the label or a counter by accident
_SAMPLED_ROWS = 512  # that a column must look like a counter on, before it is read whole


def column_values(x: Rows, slot: int) -> np.ndarray:
    return np.concatenate([batch[:, slot].astype(np.float64) for batch in batches(x)])


def named_slots(dataset: Dataset, name: str) -> list[int]:
    """The features of the column that has this name, in any case if none has it exactly."""
    columns = by_slot(dataset.schema.columns) if dataset.schema else []
    slots = [at for at, column in enumerate(columns) if column.name == name]
    return slots or [at for at, c in enumerate(columns) if c.name.casefold() == name.casefold()]


def counter_slots(x: Rows) -> list[int]:
    """The features that hold distinct whole numbers with few gaps, in any order."""
    if len(x) < FEWEST_ROWS or x.shape[1] == 1:  # a lone feature is all that there is to learn from
        return []
    sample = x[np.linspace(0, len(x) - 1, min(len(x), _SAMPLED_ROWS)).astype(np.int64)]
    suspects = np.flatnonzero(_distinct_and_whole(sample.astype(np.float64))).tolist()
    columns = {slot: column_values(x, slot) for slot in suspects}
    return [
        slot
        for slot, values in columns.items()
        if _distinct_and_whole(values) and np.median(np.diff(np.sort(values))) == 1
    ]


def row_number_columns(dataset: Dataset) -> list[str]:
    """The names of a table's columns that only number its rows."""
    if dataset.schema is None:
        return []
    owners = by_slot(dataset.schema.columns)
    found = (owners[slot] for slot in counter_slots(dataset.train.x))
    names = [column.name for column in found if column.kind == "number" and column.width == 1]
    return names if len(names) < len(dataset.schema.columns) else []


def without_columns(dataset: Dataset, names: Collection[str]) -> Dataset:
    """The table as if it had been read without these columns, which have one number each."""
    assert dataset.schema is not None
    columns = dataset.schema.columns
    slots = [slot for slot, column in enumerate(by_slot(columns)) if column.name in names]
    # Before it is embedded, a text is one number.
    as_read = by_slot(replace(c, width=1) if c.kind == "text" else c for c in columns)
    origin_slots = [slot for slot, column in enumerate(as_read) if column.name in names]

    def narrowed(examples: Examples) -> Examples:
        x = Converted(examples.x, lambda batch: np.delete(batch, slots, 1))
        origin = None if examples.origin is None else np.delete(examples.origin[:], origin_slots, 1)
        return replace(examples, x=x, origin=origin).loaded()

    kept = tuple(column for column in columns if column.name not in names)
    return replace(
        dataset,
        train=narrowed(dataset.train),
        test=narrowed(dataset.test) if dataset.test else None,
        schema=replace(dataset.schema, columns=kept),
    )


def _distinct_and_whole(values: np.ndarray) -> np.ndarray:
    """For each column, whether its values are whole numbers that never repeat."""
    return (values % 1 == 0).all(0) & (np.diff(np.sort(values, 0), axis=0) > 0).all(0)
