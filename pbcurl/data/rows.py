"""The one way to read examples: a batch at a time, by index."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from jaxtyping import Int, Shaped

Index = Int[np.ndarray, "*batch"] | slice
_VALUES_AT_ONCE = 2**22


class Rows(Protocol):
    """Examples of one shape. An array is one kind, `Subset` another, `measure.views` a third."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of rows, and then the shape of one."""

    @property
    def dtype(self) -> np.dtype: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: Any, /) -> Shaped[np.ndarray, "..."]:
        """The rows at an `Index`. `rows[:]` is all of them, in memory."""


class Subset:
    """Some rows of another source, which are not copied until they are read."""

    def __init__(self, source: Rows, chosen: Int[np.ndarray, " rows"]) -> None:
        self._source, self._chosen = source, chosen
        self.shape, self.dtype = (len(chosen), *source.shape[1:]), source.dtype

    def __len__(self) -> int:
        return len(self._chosen)

    def __getitem__(self, index: Index) -> np.ndarray:
        return self._source[self._chosen[index]]


def row_size(rows: Rows) -> int:
    """The numbers in one example."""
    return math.prod(rows.shape[1:])


def batches(rows: Rows, size: int | None = None) -> Iterator[np.ndarray]:
    """All the rows in order, `size` at a time or else a few million numbers at a time."""
    size = size or max(1, _VALUES_AT_ONCE // row_size(rows))
    return (rows[start : start + size] for start in range(0, len(rows), size))
