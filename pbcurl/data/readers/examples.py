"""More examples like a data set's, from any input kind, a few at a time."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pbcurl.data.readers.arrays import numeric
from pbcurl.data.readers.images import image_batches, image_files, is_image
from pbcurl.data.readers.numpy_files import numpy_batches, numpy_keys
from pbcurl.data.readers.table import table_batches
from pbcurl.errors import DataError
from pbcurl.settings import DataConfig

Batch = tuple[np.ndarray, list[str] | None]  # rows, and their files if they were images


def example_batches(
    source: Any, shape: tuple[int, ...], columns: Sequence[str] | None
) -> Iterator[Batch]:
    """From an array, a frame, a file or a folder. A table's `columns` are found by name."""
    for x, files in _batches(source, shape, tuple(columns or ())):
        if x.shape[1:] != shape:
            raise DataError(
                f"the input's examples have shape {x.shape[1:]}, but the run's have {shape}."
            )
        yield x, files


def _batches(source: Any, shape: tuple[int, ...], columns: tuple[Any, ...]) -> Iterator[Batch]:
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser()
        if source.is_dir() or is_image(source):
            yield from _images(source, shape)
            return
        is_numpy = source.suffix.lower() in (".npy", ".npz")
        if is_numpy and not (columns and set(columns) <= set(numpy_keys(source))):
            row = 0
            for x in numpy_batches(source):
                yield numeric(str(source), x, row), None
                row += len(x)
            return
    elif not isinstance(source, pd.DataFrame):
        yield numeric("x", source), None
        return
    yield from ((rows.x, None) for rows in table_batches(source, DataConfig(columns=columns)))


def _images(source: Path, shape: tuple[int, ...]) -> Iterator[Batch]:
    if shape != (shape[0], shape[0], 3):
        raise DataError(f"this run's examples have shape {shape}, not a square RGB image's.")
    if not source.exists():
        raise DataError(f"there is no file {source}.")
    files = image_files(source) if source.is_dir() else [source]
    root, start = source if source.is_dir() else source.parent, 0
    for x in image_batches(files, shape[0]):
        yield x, [file.relative_to(root).as_posix() for file in files[start : start + len(x)]]
        start += len(x)
