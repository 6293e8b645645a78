"""A table of examples: a CSV, TSV, Parquet or npz file, or a pandas frame."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.arrays import from_arrays, read_arrays
from pbcurl.data.readers.delimited import Delimited
from pbcurl.data.readers.frames import Layout, names_of
from pbcurl.data.readers.limits import check_size
from pbcurl.data.readers.numpy_files import load_numpy
from pbcurl.errors import DataError
from pbcurl.settings import DataConfig

_VALUES_AT_ONCE = 2**22
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})([.,]0+)?")


class TableRows(NamedTuple):
    x: np.ndarray
    y: Any
    groups: Any
    columns: tuple[str, ...]


def read_table(path: Path, config: DataConfig) -> Dataset:
    if path.suffix.lower() in (".npz", ".npy") and config == DataConfig("table", path=config.path):
        return read_arrays(path)
    train, test = whole_table(path, config), None
    if config.test_path:
        same_columns = replace(config, columns=train.columns, drop=())  # type: ignore[arg-type]
        test = whole_table(Path(config.test_path).expanduser(), same_columns)
    tested: tuple[Any, Any, Any] = (test.x, test.y, test.groups) if test else (None, None, None)
    titles = f"column {config.label!r}", f"column {config.group!r}"
    try:
        dataset = from_arrays(train.x, train.y, train.groups, *tested, path.name, titles)
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    return replace(dataset, columns=train.columns)


def whole_table(source: Path | pd.DataFrame, config: DataConfig) -> TableRows:
    parts = list(table_batches(source, config, whole=True))
    y, groups = (_joined([part[i] for part in parts]) for i in (1, 2))
    columns = parts[0].columns
    x = np.empty((sum(len(part.x) for part in parts), parts[0].x.shape[1]), np.float32)
    end = len(x)
    while parts:  # each part is freed as it is copied
        part = parts.pop().x
        x[end - len(part) : end], end = part, end - len(part)
    return TableRows(x, y, groups, columns)


def table_batches(
    source: Path | pd.DataFrame, config: DataConfig, whole: bool = False
) -> Iterator[TableRows]:
    """A few rows at a time. If they will be kept `whole`, they must fit in memory."""
    layout, frames, rows, decimal = _opened(source, config)
    width = None
    for frame in frames:
        if len(frame):
            x = layout.x(frame, decimal)
            if whole:
                check_size(layout.source, 4 * rows * x.shape[1])
            if x.shape[1] != (width := width or x.shape[1]):
                raise DataError(f"{layout.source}: its lists differ in length.")
            y, groups = (layout.values(frame, at) for at in (layout.label, layout.group))
            yield TableRows(x, y, groups, layout.columns)
    if width is None:
        raise DataError(f"{layout.source} has no rows of data.")


def _opened(
    source: Path | pd.DataFrame, config: DataConfig
) -> tuple[Layout, Iterator[pd.DataFrame], int, str]:
    """The layout, the frames, about how many rows they have, and their decimal mark."""
    name = "the frame"
    if isinstance(source, Path):
        name, suffix = str(source), source.suffix.lower()
        if not source.is_file():
            hint = " For a folder of images, use data=images." if source.is_dir() else ""
            raise DataError(f"there is no file {source}.{hint}")
        if suffix in (".parquet", ".pq"):
            return _parquet(source, config)
        if suffix not in (".npz", ".npy"):
            expected = [n for n in (config.label, config.group) if n] or config.columns
            file = Delimited.open(source, expected)
            layout = Layout.of(name, file.names, config)
            decimal = file.decimal(layout.features)
            text = [at for at in (layout.label, layout.group) if at is not None]
            return layout, file.frames(text, decimal), file.rows, decimal
        source = _arrays_as_frame(source)
    frame, step = source, max(1, _VALUES_AT_ONCE // max(1, source.shape[1]))
    frames = (frame.iloc[start : start + step] for start in range(0, len(frame), step))
    return Layout.of(name, names_of(frame), config), frames, len(frame), "."


def _parquet(path: Path, config: DataConfig) -> tuple[Layout, Iterator[pd.DataFrame], int, str]:
    from pyarrow import ArrowException, parquet  # slow to import

    damaged = DataError(f"{path} is truncated, or is not a Parquet file.")
    try:
        file = parquet.ParquetFile(path)
    except (ArrowException, OSError) as error:
        raise damaged from error

    def frames() -> Iterator[pd.DataFrame]:
        row = 0
        try:
            for batch in file.iter_batches(min(8192, max(1, _VALUES_AT_ONCE // len(names)))):
                frame = batch.to_pandas(ignore_metadata=True)
                frame.index, row = range(row, row + len(frame)), row + len(frame)
                yield frame
        except (ArrowException, OSError) as error:
            raise damaged from error

    names = [name.strip() for name in file.schema_arrow.names]
    return Layout.of(str(path), names, config), frames(), file.metadata.num_rows, "."


def _arrays_as_frame(path: Path) -> pd.DataFrame:
    """Each array is a column, and one of several dimensions has a list in each cell."""
    arrays = load_numpy(path)
    if len({array.shape[:1] for array in arrays.values()} | {()}) != 2 or not all(
        array.ndim for array in arrays.values()
    ):
        raise DataError(f"{path}: its arrays differ in length, so it is no table. Try data=arrays.")
    return pd.DataFrame(
        {key: list(a.reshape(len(a), -1)) if a.ndim > 1 else a for key, a in arrays.items()}
    )


def _joined(parts: list[Any]) -> np.ndarray | None:
    """Labels or groups, as whole numbers if that is what their text spells."""
    if parts[0] is None:
        return None
    values = np.concatenate(parts)
    if values.dtype.kind != "U":
        return values
    texts, inverse = np.unique(values, return_inverse=True)
    matches = [_WHOLE.fullmatch(text) for text in texts.tolist()]
    whole = [int(match[1]) for match in matches if match]
    return np.array(whole)[inverse] if len(whole) == len(texts) else values
