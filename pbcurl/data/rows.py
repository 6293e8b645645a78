"""The one way to read examples: a batch at a time, by index."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from jaxtyping import Int, Shaped

from pbcurl.files import scratch_folder

Index = Int[np.ndarray, "*batch"] | slice
VALUES_AT_ONCE = 2**22
# A larger array stays on disk. A run holds several such arrays at once.
RESIDENT_BYTES = 2**28


class Rows(Protocol):
    """Examples of one shape: an array, mapped or not, a class below, or `measure.views.Views`."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of rows, and then the shape of one."""

    @property
    def dtype(self) -> np.dtype: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: Any, /) -> Shaped[np.ndarray, "..."]:
        """The rows at an `Index`. `rows[:]` is all of them, however many."""


class Subset:
    """Some rows of another source, which are not copied until they are read."""

    def __init__(self, source: Rows, chosen: Int[np.ndarray, " rows"]) -> None:
        self._source = source
        self._chosen = chosen
        self.shape = (len(chosen), *source.shape[1:])
        self.dtype = source.dtype

    def __len__(self) -> int:
        return len(self._chosen)

    def __getitem__(self, index: Index) -> np.ndarray:
        return self._source[self._chosen[index]]


class Converted:
    """Another source, with a function applied to each batch as it is read."""

    def __init__(self, source: Rows, convert: Callable[[np.ndarray], np.ndarray]) -> None:
        self._source = source
        self._convert = convert
        first = convert(source[:1])
        self.shape = (len(source), *first.shape[1:])
        self.dtype = first.dtype

    def __len__(self) -> int:
        return len(self._source)

    def __getitem__(self, index: Index) -> np.ndarray:
        rows = self._source[index]
        one = self._source.shape[1:]
        converted = self._convert(rows.reshape(-1, *one))
        return converted.reshape(*rows.shape[: -len(one)], *self.shape[1:])


def as_input(x: np.ndarray) -> np.ndarray:
    """Convert to float32, unless they are bytes: a network takes those two types."""
    return x if x.dtype == np.uint8 else x.astype(np.float32, copy=False)


def row_size(rows: Rows) -> int:
    """How many numbers one example holds."""
    return math.prod(rows.shape[1:])


def fits(rows: Rows) -> bool:
    """Whether these rows may be held whole, in memory or on a device."""
    return math.prod(rows.shape) * rows.dtype.itemsize <= RESIDENT_BYTES


def resident(rows: Rows) -> Rows:
    """Load the rows into one array if they fit, and else return them as they are."""
    return rows[:] if fits(rows) else rows


def batches(rows: Rows, size: int | None = None) -> Iterator[np.ndarray]:
    """All the rows in order, `size` at a time or else a few million numbers at a time."""
    size = size or max(1, VALUES_AT_ONCE // row_size(rows))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def gathered(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Concatenate batches of one type. A large result is mapped from a temporary file."""
    parts = iter(parts)
    held = []
    size = 0
    for part in parts:
        held.append(part)
        if (size := size + part.nbytes) > RESIDENT_BYTES:
            break
    else:
        return np.concatenate(held)
    with tempfile.TemporaryFile(dir=scratch_folder()) as file:
        while held:
            file.write(np.ascontiguousarray(held.pop(0)).data)
        file.writelines(np.ascontiguousarray(later).data for later in parts)
        file.flush()
        return np.asarray(np.memmap(file, part.dtype, "r")).reshape(-1, *part.shape[1:])
