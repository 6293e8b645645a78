"""An index from classes to units to rows. It holds positions, never data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pbcurl.data.rows import VALUES_AT_ONCE, Rows


def starts(lengths: np.ndarray) -> np.ndarray:
    """Where each of these consecutive runs begins."""
    return np.cumsum(lengths) - lengths


def ranks_within(lengths: np.ndarray) -> np.ndarray:
    """0, 1, … within each of these consecutive runs: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - np.repeat(starts(lengths), lengths)


@dataclass(frozen=True)
class Units:
    """Units numbered class by class, with their rows listed unit by unit."""

    counts: np.ndarray  # (classes,) the units in each class
    sizes: np.ndarray  # (units,) the rows in each unit
    rows: np.ndarray  # (rows,) positions in the data

    @classmethod
    def index(cls, y: np.ndarray, unit: np.ndarray, classes: int) -> "Units":
        """Index rows by class and unit. A class's units keep their order of first appearance."""
        _, first, inverse, sizes = np.unique(
            unit, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.lexsort((first, y[first]))
        rows = np.argsort(np.argsort(order)[inverse], kind="stable")
        return cls(np.bincount(y[first], minlength=classes), sizes[order], rows)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def first_unit(self) -> np.ndarray:
        """(classes,) each class's first unit."""
        return starts(self.counts)

    @cached_property
    def first_row(self) -> np.ndarray:
        """(units,) where each unit begins in `rows`."""
        return starts(self.sizes)

    @cached_property
    def labels(self) -> np.ndarray:
        """(units,) each unit's class."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def select(self, units: np.ndarray) -> "Units":
        """The index of these units alone. They must be listed class by class."""
        sizes = self.sizes[units]
        rows = self.rows[np.repeat(self.first_row[units], sizes) + ranks_within(sizes)]
        return Units(np.bincount(self.labels[units], minlength=len(self.counts)), sizes, rows)

    def cut(self, head: np.ndarray) -> tuple["Units", "Units"]:
        """The first `head[c]` units of each class c, and the rest."""
        in_head = ranks_within(self.counts) < head[self.labels]
        return self.select(np.flatnonzero(in_head)), self.select(np.flatnonzero(~in_head))

    def singletons(self) -> "Units":
        """The same rows, each as a unit of its own."""
        counts = np.bincount(self.labels, self.sizes, len(self.counts)).astype(np.int64)
        return Units(counts, np.ones(len(self.rows), np.int64), self.rows)

    def pooled(self) -> "Units":
        """The same units, as one class."""
        return Units(np.array([len(self)]), self.sizes, self.rows)

    def repeated(self, times: int) -> "Units":
        """The same rows, each as a unit of its own that lists it `times` times."""
        alone = self.singletons()
        return Units(alone.counts, times * alone.sizes, np.repeat(self.rows, times))

    def random_units(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One unit of each of these classes, uniformly at random."""
        return self.first_unit[labels] + rng.integers(self.counts[labels])

    def random_rows(self, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One row of each of these units, uniformly at random."""
        if len(self.rows) == len(self):
            return self.rows[units]
        return self.rows[self.first_row[units] + rng.integers(self.sizes[units])]

    def weights(self, rho: np.ndarray) -> np.ndarray:
        """(units,) each unit's weight in a risk: its class's ρ, shared equally."""
        return rho[self.labels] / self.counts[self.labels]

    def unit_means(self, values: np.ndarray) -> np.ndarray:
        """(units,) each unit's float64 mean of `values`, indexed by position in the data."""
        return np.add.reduceat(values[self.rows], self.first_row, dtype=np.float64) / self.sizes

    def class_means(self, values: Rows) -> np.ndarray:
        """Each class's float64 mean of per-row `values`, with every unit weighing the same.

        `values` is indexed by position in the data. An empty class has the mean NaN.
        """
        weights = np.repeat(1 / (self.sizes * self.counts[self.labels]), self.sizes)
        means = np.full((len(self.counts), *values.shape[1:]), np.nan)
        ends = np.cumsum(self.singletons().counts)
        for label in np.flatnonzero(self.counts):
            span = slice(self.first_row[self.first_unit[label]], ends[label])
            rows, shares = self.rows[span], weights[span]
            # The sum is taken about one row, so that equal rows tie exactly.
            first = values[rows[:1]][0].astype(np.float64)
            total = 0.0
            with np.errstate(invalid="ignore"):
                for at in range(0, len(rows), step := max(1, VALUES_AT_ONCE // first.size)):
                    total = total + shares[at : at + step] @ (values[rows[at : at + step]] - first)
                means[label] = first + total
        return means
