"""The arrays, frames and texts that `pbcurl.fit` is handed."""

import os
from typing import Any

import numpy as np
import pandas as pd

from pbcurl.data.dataset import Dataset
from pbcurl.data.pretrained import Pretrained
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.readers.table import TableReader, TableRows
from pbcurl.errors import DataError
from pbcurl.monitor import Monitor
from pbcurl.settings import DataConfig

Given = tuple[Any, Any, Any]  # x, y and groups
TEXT = "text"  # the column that a list of texts becomes
_NAME = "your data"


def from_python(config: DataConfig, monitor: Monitor, train: Given, test: Given) -> Dataset:
    """With a frame, `config` may name its columns. The test frame then has the same ones."""
    if any(isinstance(x, str | os.PathLike) for x in (train[0], test[0])):
        raise DataError("fit takes an array or a DataFrame. For a file, use pbcurl train.")
    frame, test_frame = (as_frame(x, config.text or TEXT) for x in (train[0], test[0]))
    if frame is None:
        if config.label or config.group or config.columns or config.drop or config.categories:
            raise DataError("columns are named, so x and x_test must be DataFrames.")
        return from_arrays(*train, *test, name=_NAME)
    reader = TableReader(config, monitor, Pretrained.of(config, monitor))
    rows = _rows(reader, frame, *train[1:])
    if test[0] is None:
        if any(part is not None for part in test):
            raise DataError("a test set needs x_test and y_test together, or x_test alone if no y.")
        return reader.dataset(_NAME, rows, None)
    if test_frame is None:
        raise DataError("x is a DataFrame, so x_test must be one too.")
    return reader.dataset(_NAME, rows, _rows(reader, test_frame, *test[1:]))


def is_texts(x: Any) -> bool:
    """Whether it is a list, a series or an array with one text for each example."""
    flat = isinstance(x, list | tuple) or len(getattr(x, "shape", ())) == 1
    return flat and isinstance(next(iter(x), None), str)


def as_frame(x: Any, text: str) -> pd.DataFrame | None:
    """A frame of pandas, Polars or Arrow, or texts as the column `text`. Anything else is None."""
    if is_texts(x):
        return x.to_frame(text) if isinstance(x, pd.Series) else pd.DataFrame({text: list(x)})
    if hasattr(x, "to_pandas") and hasattr(x, "columns"):
        x = x.to_pandas()
    return x if isinstance(x, pd.DataFrame) else None


def _rows(reader: TableReader, x: pd.DataFrame, y: Any, groups: Any) -> TableRows:
    for name, values in ("y", y), ("groups", groups):
        if (
            isinstance(values, pd.Series)
            and len(values) == len(x)
            and not np.array_equal(values.index, x.index)
        ):
            raise DataError(f"{name} has another index than x. Align them, or pass it as an array.")
    rows = reader.whole(x)
    return rows._replace(
        y=rows.y if y is None else y, groups=rows.groups if groups is None else groups
    )
