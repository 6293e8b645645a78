"""A user's table, in a file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.arrays import read_arrays
from pbcurl.data.readers.layout import ColumnSettings
from pbcurl.data.readers.table import TableReader
from pbcurl.errors import naming
from pbcurl.monitor import Monitor
from pbcurl.settings import Settings
from pbcurl.sources.base import UserFile


@dataclass(frozen=True)
class Table(UserFile):
    example_path = "FILE.csv"

    test_path: str | None = None
    columns: ColumnSettings = field(default_factory=ColumnSettings)

    @classmethod
    def implied(cls, given: Settings) -> Settings:
        return ColumnSettings.implied(given)

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        yield from self.columns.conflicts(settings)

    def read(self, monitor: Monitor) -> Dataset:
        path = self.location
        if path.suffix.lower() in (".npz", ".npy") and not (self.columns or self.test_path):
            return read_arrays(path, monitor)
        reader = TableReader(self.columns, monitor, self.columns.pretrained(monitor))
        train = reader.whole(path)
        test = reader.whole(Path(self.test_path).expanduser()) if self.test_path else None
        with naming(path):
            return reader.dataset(path.name, train, test)
