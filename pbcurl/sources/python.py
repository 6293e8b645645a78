"""The arrays, frames and texts that `pbcurl.fit` is handed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.readers.frames import TEXT, as_frame
from pbcurl.data.readers.layout import ColumnSettings
from pbcurl.data.readers.table import TableReader, TableRows
from pbcurl.errors import DataError
from pbcurl.monitor import Monitor
from pbcurl.settings import Settings
from pbcurl.sources.base import UserData

Given = tuple[Any, Any, Any]  # x, y and groups
_NAME = "your data"


@dataclass(frozen=True)
class Python(UserData):
    on_disk = False

    columns: ColumnSettings = field(default_factory=ColumnSettings)

    @classmethod
    def implied(cls, given: Settings) -> Settings:
        return ColumnSettings.implied(given)

    def conflicts(self, settings: Settings) -> Iterator[str]:
        return self.columns.conflicts(settings)

    def read(self, monitor: Monitor) -> Dataset:
        raise DataError(
            "this data was handed to pbcurl.fit, and no file holds it. To measure such a run "
            "again, use pbcurl.load(path).verify(x, y)."
        )

    def read_objects(self, monitor: Monitor, train: Given, test: Given) -> Dataset:
        """The settings may name a frame's columns. The test frame then has the same ones."""
        if any(isinstance(x, str | os.PathLike) for x in (train[0], test[0])):
            raise DataError("fit takes an array or a DataFrame. For a file, use pbcurl train.")
        frame, test_frame = (as_frame(x, self.columns.text or TEXT) for x in (train[0], test[0]))
        if frame is None:
            if self.columns or self.columns.categories:
                raise DataError("columns are named, so x and x_test must be DataFrames.")
            return from_arrays(*train, *test, name=_NAME)
        reader = TableReader(self.columns, monitor, self.columns.pretrained(monitor))
        rows = _rows(reader, frame, *train[1:])
        if test[0] is None:
            if any(part is not None for part in test):
                raise DataError(
                    "a test set needs x_test and y_test together, or x_test alone if no y."
                )
            return reader.dataset(_NAME, rows, None)
        if test_frame is None:
            raise DataError("x is a DataFrame, so x_test must be one too.")
        return reader.dataset(_NAME, rows, _rows(reader, test_frame, *test[1:]))


def read_objects(train: Given, test: Given, settings: Settings, monitor: Monitor) -> Dataset:
    """These objects as a data set, read as the settings say."""
    return Python.from_settings(settings).read_objects(monitor, train, test)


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
