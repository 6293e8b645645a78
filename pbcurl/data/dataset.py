"""The one form of every data set."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Int

from pbcurl.data.rows import Rows, Subset, batches
from pbcurl.data.units import Units

UNLABELLED: tuple[str, ...] = ("all",)  # the class names of data without labels


@dataclass(frozen=True)
class Examples:
    """Rows `x`, each with a class index `y` and the index of the unit it belongs to.

    A unit is what was sampled independently: one row, or all the rows of one group. Data without
    labels is one class. If `pooled`, the units form one stratum whatever their rows' labels.
    """

    x: Rows
    y: Int[np.ndarray, " rows"]
    unit: Int[np.ndarray, " rows"]
    classes: int
    unit_names: np.ndarray | None = None  # as the user gave them, for messages
    pooled: bool = False

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def units(self) -> Units:
        if self.pooled:
            return Units.index(np.zeros_like(self.y), self.unit, 1)
        return Units.index(self.y, self.unit, self.classes)

    @cached_property
    def spanning(self) -> bool:
        """Whether some unit has rows of several classes."""
        label = np.empty(self.unit.max() + 1, self.y.dtype)
        label[self.unit] = self.y
        return bool((label[self.unit] != self.y).any())

    def by_class(self, units: Units) -> Units:
        """These units, indexed by their labels. One that spans classes is a unit in each."""
        if not self.pooled:
            return units
        y = self.y[units.rows]
        cells = Units.index(y, self.unit[units.rows] * self.classes + y, self.classes)
        return replace(cells, rows=units.rows[cells.rows])

    def take(self, units: Units) -> "Examples":
        """These units, in their order, and no others."""
        unit = np.repeat(np.arange(len(units)), units.sizes)
        names = self.unit_names
        if names is not None:
            names = names[self.unit[units.rows[units.first_row]]]
        rows = units.rows
        return Examples(Subset(self.x, rows), self.y[rows], unit, self.classes, names, self.pooled)

    def loaded(self) -> "Examples":
        """The same examples, in one array in memory."""
        return replace(self, x=self.x[:])


@dataclass(frozen=True)
class Dataset:
    name: str
    train: Examples
    test: Examples | None
    class_names: tuple[str, ...]
    unit_name: str = "example"
    notes: tuple[str, ...] = ()  # what a reader of the results should know about this data
    columns: tuple[str, ...] | None = None  # the features' names, if it was a table
    labels: tuple[Any, ...] | None = None  # the classes as the user gave them, if not as text
    # Keeps the split apart from `numpy.random.default_rng(0)`, which may have made or ordered the
    # data. The public data sets, which no such generator touched, have 0.
    salt: int = 0x70626375

    @property
    def labelled(self) -> bool:
        return self.train.classes > 1

    @property
    def public(self) -> bool:
        return self.salt == 0

    def pooled(self) -> "Dataset":
        test = self.test and replace(self.test, pooled=True)
        return replace(self, train=replace(self.train, pooled=True), test=test)

    @property
    def example_shape(self) -> tuple[int, ...]:
        return self.train.x.shape[1:]

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of every value, label and unit, the test set's included."""
        return digest_of(repr(self.class_names), self.train, self.test)


def digest_of(heading: str, *parts: Examples | None) -> str:
    """A SHA-256 of these examples' values, labels and units, in their order."""
    digest = hashlib.sha256(heading.encode())
    for part in filter(None, parts):
        for array in (part.x, part.y.astype("<i8"), part.unit.astype("<i8")):
            digest.update(f"{array.dtype.str}{array.shape}".encode())
            for batch in batches(array):
                digest.update(np.ascontiguousarray(batch).data)
    return digest.hexdigest()
