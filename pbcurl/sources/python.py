"""The arrays, frames and texts that `pbcurl.fit` is handed."""

import os
from typing import Any

import numpy as np
import pandas as pd

from pbcurl.data.dataset import Dataset
from pbcurl.data.given_split import with_roles
from pbcurl.data.readers.arrays import RawExamples, from_arrays
from pbcurl.data.readers.frames import TEXT, as_frame
from pbcurl.data.readers.layout import ColumnSettings
from pbcurl.data.readers.table import TableReader
from pbcurl.errors import DataError
from pbcurl.monitor import Monitor
from pbcurl.settings import Settings
from pbcurl.sources.user_data import UserTable

Given = tuple[Any, Any, Any]  # x, y and groups
_NAME = "your data"


class Python(UserTable):
    on_disk = False

    def read(self, monitor: Monitor) -> Dataset:
        raise DataError(
            "this data was handed to pbcurl.fit, and no file holds it. To measure such a run "
            "again, use pbcurl.load(path).verify(x, y)."
        )


def read_objects(
    train: Given, test: Given, roles: Any, settings: Settings, monitor: Monitor
) -> Dataset:
    """Make a data set of these objects. The settings may name columns, which both frames have."""
    source = Python.from_settings(settings)
    dataset = source.in_units(_assembled(train, test, source.columns, monitor), monitor)
    return dataset if roles is None else with_roles(dataset, roles)


def _assembled(train: Given, test: Given, columns: ColumnSettings, monitor: Monitor) -> Dataset:
    if any(isinstance(x, str | os.PathLike) for x in (train[0], test[0])):
        raise DataError("fit takes an array or a DataFrame. For a file, use pbcurl train.")
    frame, test_frame = (as_frame(x, columns.text or TEXT) for x in (train[0], test[0]))
    if frame is None:
        if columns.names_columns or columns.categories:
            raise DataError("columns are named, so x and x_test must be DataFrames.")
        return from_arrays(*train, *test, name=_NAME)
    reader = TableReader(columns, monitor, columns.pretrained(monitor))
    rows = _read_frame(reader, frame, *train[1:])
    if test[0] is None:
        return reader.dataset(_NAME, rows, RawExamples(*test))
    if test_frame is None:
        raise DataError("x is a DataFrame, so x_test must be one too.")
    return reader.dataset(_NAME, rows, _read_frame(reader, test_frame, *test[1:]))


def _read_frame(reader: TableReader, x: pd.DataFrame, y: Any, groups: Any) -> RawExamples:
    """Read a frame. Labels and groups that are given apart replace those of its columns."""
    given = {name: value for name, value in [("y", y), ("groups", groups)] if value is not None}
    for name, values in given.items():
        is_indexed = isinstance(values, pd.Series) and len(values) == len(x)
        if is_indexed and not np.array_equal(values.index, x.index):
            raise DataError(f"{name} has another index than x. Align them, or pass it as an array.")
    return reader.whole(x)._replace(**given)
