"""`Source`, the base class of every kind of `data=`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal

from pbcurl.data.axes import SMALLEST_SIDE, channels_last, is_other_layout
from pbcurl.data.dataset import Dataset
from pbcurl.monitor import Monitor
from pbcurl.settings import Configurable, DataProfile, Settings, adaptive
from pbcurl.settings.values import Share

_EMBEDDING_WIDTHS = range(128, 4097)  # rows of this width are taken for embeddings
_MOST_EMBEDDINGS = 200_000  # with more rows, training from scratch does as well as adapting them


@dataclass(frozen=True)
class Source(Configurable, ABC):
    """A way to read a `Dataset`. Its fields are its `data.` settings."""

    prefix = "data."
    # For a built-in data set: the share of each class, at split_seed=0, that tuning looked at.
    tuned_on: ClassVar[float | None] = None
    on_disk: ClassVar[bool] = True  # whether a command can read it again

    root: str | None = None
    axes: Literal["images", "keep"] = adaptive("images")

    @abstractmethod
    def read(self, monitor: Monitor) -> Dataset:
        """Read the data as it is stored, and tell `monitor` how a user's file was understood."""

    @property
    def test_fraction(self) -> float:
        """The share of its units that the split moves to a test set."""
        return 0.0

    def arranged(self, dataset: Dataset) -> Dataset:
        """The data set with any images in the layout that the built-in models take."""
        shape = dataset.example_shape
        if self.axes == "keep" or not is_other_layout(shape):
            return dataset
        return replace(dataset.converted(channels_last), given_shape=shape)

    def profile(self, dataset: Dataset) -> DataProfile:
        """Describe the arranged data set. Defaults may depend on nothing else about it."""
        units = dataset.train.units
        return DataProfile(
            dataset.example_shape,
            _kind_of_examples(dataset),
            len(units),
            int(units.counts.min()),
            dataset.train.classes,
            grouped=len(units) < len(dataset.train),
            spanning=dataset.train.spanning,
            encoded=dataset.encoder is not None,
            tuned_on=self.tuned_on,
        )


@dataclass(frozen=True)
class UserData(Source):
    """A user's own data, a share of which can be set aside for testing."""

    test_share: Share = 0.0

    @property
    def test_fraction(self) -> float:
        return self.test_share

    def conflicts(self, settings: Settings) -> Iterator[str]:
        if self.test_share and settings["data.test_path"]:
            yield "data.test_path and data.test_share both make a test set. Keep one."


@dataclass(frozen=True)
class UserFile(UserData):
    """A user's file or folder."""

    example_path: ClassVar[str]

    path: str | None = None

    @property
    def location(self) -> Path:
        return Path(self.path or "").expanduser()

    def conflicts(self, settings: Settings) -> Iterator[str]:
        if not self.path:
            yield f"data={settings['data.name']} needs data.path={self.example_path}."
        yield from super().conflicts(settings)


def _kind_of_examples(dataset: Dataset) -> Literal["images", "embeddings", "rows", "tensors"]:
    shape = dataset.example_shape
    if len(shape) == 3 and min(shape[:2]) >= SMALLEST_SIDE:
        return "images"
    if len(shape) > 1:
        return "tensors"
    columns = dataset.schema.columns if dataset.schema else ()
    only_numbers = all(column.kind not in ("category", "date") for column in columns)
    wide = shape[0] in _EMBEDDING_WIDTHS and len(dataset.train.units) <= _MOST_EMBEDDINGS
    return "embeddings" if dataset.encoder or (wide and only_numbers) else "rows"
