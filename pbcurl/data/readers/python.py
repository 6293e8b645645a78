"""The arrays and frames that `pbcurl.fit` is handed."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.readers.table import TableRows, whole_table
from pbcurl.errors import DataError
from pbcurl.settings import DataConfig

Given = tuple[Any, Any, Any]  # x, y and groups


def from_python(config: DataConfig, train: Given, test: Given) -> Dataset:
    """With a frame, `config` may name its columns. The test frame then has the same ones."""
    rows = _rows(config, *train)
    if test[0] is not None:
        test = _rows(replace(config, columns=rows.columns, drop=()), *test)[:3]  # type: ignore
    dataset = from_arrays(*rows[:3], *test, name="your data")
    return replace(dataset, columns=rows.columns or None)


def _rows(config: DataConfig, x: Any, y: Any, groups: Any) -> TableRows:
    if isinstance(x, str | os.PathLike):
        raise DataError("fit takes an array or a DataFrame. For a file, use pbcurl train.")
    if not isinstance(x, pd.DataFrame):
        if config.label or config.group or config.columns or config.drop:
            raise DataError("columns are named, so x and x_test must be DataFrames.")
        try:
            return TableRows(np.asarray(x), y, groups, ())
        except ValueError as error:
            raise DataError("the examples in x differ in shape.") from error
    for name, values in ("y", y), ("groups", groups):
        if (
            isinstance(values, pd.Series)
            and len(values) == len(x)
            and not values.index.equals(x.index)
        ):
            raise DataError(f"{name} has another index than x. Align them, or pass it as an array.")
    rows = whole_table(x, config)
    return rows._replace(
        y=rows.y if y is None else y, groups=rows.groups if groups is None else groups
    )
