"""Tables in text, as pandas frames that are indexed by their row in the file.

chardet names the encoding, CleverCSV the delimiter, and pandas splits the cells. What is left for
this file is to find the header, and to refuse rows that were split wrongly.
"""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import chardet
import pandas as pd
import pyarrow

from pbcurl.data.readers.limits import MOST_COLUMNS
from pbcurl.data.rows import VALUES_AT_ONCE
from pbcurl.errors import DataError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BLOCK, _SAMPLE_CHARACTERS, _SNIFFED_CHARACTERS, _SAMPLE_ROWS = 2**20, 2**23, 2**14, 200
_NUMBER = re.compile(r"[-+−]?(\d+|\d*[.,]\d+([eE][-+]?\d+)?)")

Opener = Callable[[], IO[str]]


def text_file(path: Path) -> tuple[Opener, str]:
    """A way to open the file as text, compressed or not, and its encoding."""

    def binary() -> IO[bytes]:
        return io.BufferedReader(pyarrow.input_stream(path))

    with binary() as file:  # ASCII tells nothing of an encoding
        first = file.read(_BLOCK)
        blocks = iter(lambda: file.read(_BLOCK), b"")
        telling = next((b for b in blocks if not b.isascii()), first) if first.isascii() else first
    found = chardet.detect(telling, include_encodings=_ENCODINGS, max_bytes=_BLOCK)["encoding"]
    encoding = found or "utf-8-sig"
    return lambda: io.TextIOWrapper(binary(), encoding), encoding


@dataclass(frozen=True)
class Delimited:
    opener: Opener
    delimiter: str
    names: list[str]
    has_header: bool
    skipped: int  # the rows before the first one of data
    sample: list[list[str]]  # the first rows of data

    @classmethod
    def open(cls, opener: Opener, expected: Sequence[str], delimiters: str) -> "Delimited":
        """The header should have the `expected` names."""
        import clevercsv  # slow to import

        with opener() as file:
            text = file.read(_SAMPLE_CHARACTERS)
        if "\0" in text:
            raise DataError("it is not a text file. Save it as CSV, Parquet or npz.")
        text = text.rpartition("\n")[0] if len(text) == _SAMPLE_CHARACTERS else text
        if not text.strip():
            raise DataError(
                f"it is empty, or has a line of over {_SAMPLE_CHARACTERS:,} characters."
            )
        dialect = clevercsv.Sniffer().sniff(text[:_SNIFFED_CHARACTERS], list(delimiters))
        delimiter, table = (dialect and dialect.delimiter) or delimiters[0], []
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        with contextlib.suppress(csv.Error):  # a cell past its limit only shortens the sample
            for row in islice(rows, _SAMPLE_ROWS):
                table.append([cell.strip() for cell in row])
        if not any(map(any, table)):
            raise DataError("it is empty, or its first cell is too long.")
        at = _header_row(table, expected)
        names, has_header = table[at], not _is_data(table[at], expected)
        if len(names) > MOST_COLUMNS:
            raise DataError(f"it has {len(names):,} columns. The limit is {MOST_COLUMNS:,}.")
        if not has_header:
            while (
                at
                and len(table[at - 1]) == len(names)
                and any(map(_NUMBER.fullmatch, table[at - 1]))
            ):
                at -= 1  # that was no title, but a row with empty cells
            names, at = [str(number) for number in range(len(names))], at - 1
        elif _has_row_names(names, table[at + 1 :]):
            names = ["", *names]
        return cls(opener, delimiter, names, has_header, at + 1, table[at + 1 :])

    def frames(self, text: Sequence[int], decimal: str, needed: int) -> Iterator[pd.DataFrame]:
        """The rows that are not blank, with columns by position. Those in `text` stay text.

        A row must have the first `needed` cells, although they may be empty.
        """
        width, counts = len(self.names), self._cell_counts()
        needed = width if self.delimiter == " " else needed  # there, any cell may be the lost one
        try:
            with (
                self.opener() as file,
                pd.read_csv(
                    file,
                    sep=self.delimiter,
                    decimal=decimal,
                    names=range(width + 1),  # one more, to catch a row that is too long
                    skiprows=self.skipped,
                    dtype=dict.fromkeys(text, str),
                    keep_default_na=False,
                    na_values=[""],
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    chunksize=max(1, VALUES_AT_ONCE // max(width, 16)),
                ) as chunks,
            ):
                row = self.skipped + 1
                for chunk in chunks:
                    long = chunk[width].notna() | (not isinstance(chunk.index, pd.RangeIndex))
                    if long.any():
                        raise self._too_long(row + int(long.argmax()))
                    chunk.index, row = range(row, row + len(chunk)), row + len(chunk)
                    self._check_quotes(chunk)
                    chunk = chunk.dropna(how="all")
                    for doubtful in chunk.index[
                        chunk[needed - 1].isna()
                    ]:  # pandas pads a short row
                        if next((n for at, n in counts if at == doubtful), needed) < needed:
                            raise DataError(
                                f"row {doubtful} has fewer cells than the header's {width}. Write "
                                "NA for each empty one."
                            )
                    yield chunk
        except pd.errors.EmptyDataError:
            return
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise self._too_long(int(line[1])) from error
            start = re.search(r"starting at row (\d+)", str(error))
            where = f" in row {int(start[1]) + 1}" if start else ""
            raise DataError(
                f"it is truncated, or a quotation mark{where} is not closed."
            ) from error

    def _cell_counts(self) -> Iterator[tuple[int, int]]:
        with self.opener() as file, contextlib.suppress(csv.Error):
            rows = csv.reader(
                map(str.rstrip, file) if self.delimiter == " " else file,
                delimiter=self.delimiter,
                skipinitialspace=True,
            )
            yield from enumerate(map(len, rows), 1)

    def _too_long(self, row: int) -> DataError:
        return DataError(
            f"row {row} has more cells than the header's {len(self.names)}. Put quotation marks "
            f"around any cell that holds {self.delimiter!r}."
        )

    def _check_quotes(self, chunk: pd.DataFrame) -> None:
        """Two stray quotation marks make one valid cell of all the rows between them."""
        known = {
            at: set(cells.dropna()) for at, cells in chunk.select_dtypes(exclude="number").items()
        }

        def is_row(line: str, first: int, end: int, own: int) -> bool:
            cells = [cell.strip() for cell in line.split(self.delimiter)]
            fitting = [
                cell in known.get(at, ()) or bool(_NUMBER.fullmatch(cell) and at not in known)
                for at, cell in enumerate(cells, first)
                if at != own and cell
            ]
            return len(cells) == end - first and 2 * sum(fitting) >= len(fitting) > 0

        for at, cells in known.items():
            for cell in (cell for cell in cells if isinstance(cell, str) and "\n" in cell):
                head, *middle, tail = cell.split("\n")
                width = len(self.names)
                spans = [(head, at, width), (tail, 0, at + 1), *((m, 0, width) for m in middle)]
                if any(is_row(*span, at) for span in spans):
                    raise DataError(
                        f"row {(chunk[at] == cell).idxmax()}, column {self.names[at]!r} opens a "
                        f"quotation that swallows the next {len(middle) + 1:,} rows. Remove that "
                        "quotation mark, or double it."
                    )


def _header_row(table: list[list[str]], expected: Sequence[str]) -> int:
    """The first row that names what is expected, or else that is about as full as the data."""
    filled = [sum(map(bool, row)) for row in table]
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    full = [at for at, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2))]
    return next((at for at in full if _holds(table[at], expected)), full[0])


def _holds(row: list[str], expected: Sequence[str]) -> bool:
    """A small whole number may be a column's position, and so is no sign of a header."""
    named = {name.casefold() for name in expected if not _is_position(name, row)}
    return bool(named) and named <= {cell.casefold() for cell in row}


def _is_position(name: str, row: list[str]) -> bool:
    return name.isdecimal() and len(name) < 7 and int(name) < len(row)


def _is_data(row: list[str], expected: Sequence[str]) -> bool:
    """Whether a first row is mostly numbers, or has some and is asked for by position."""
    numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
    counting = any(numbers == [str(i + first) for i in range(len(numbers))] for first in (0, 1))
    by_position = expected and all(_is_position(name, row) for name in expected)
    is_header = counting or _holds(row, expected) or (len(row) > 2 and {*row} == {*expected})
    return bool(2 * len(numbers) >= len(row) or by_position) and not is_header


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R writes a name for each row, and no heading above them."""
    rows = [row for row in rows if any(row)]
    longer = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return longer and len({row[0] for row in rows}) == len(rows) > 1
