"""From a pandas frame to examples: choosing columns by name, and refusing each bad cell."""

import difflib
import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pbcurl.errors import DataError, first_few
from pbcurl.settings import DataConfig

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Layout:
    """Which columns of a table, by position, hold what."""

    source: str
    names: Sequence[str]
    features: list[int]
    label: int | None
    group: int | None

    @classmethod
    def of(cls, source: str, names: Sequence[str], config: DataConfig) -> "Layout":
        """With no `config.columns`, the features are all the named columns that are left."""
        label, group = (
            None if name is None else _find(source, names, name)[0]
            for name in (config.label, config.group)
        )
        if label is not None and label == group:
            raise DataError("data.label and data.group name one column. Keep one of the two.")
        places = {name: [at] for at, name in enumerate(names)}
        chosen, dropped = (
            [at for n in wanted for at in places.get(n) or _find(source, names, n, patterns=True)]
            for wanted in (config.columns, config.drop)
        )
        chosen = chosen or [at for at, name in enumerate(names) if not _UNNAMED.fullmatch(name)]
        others = {label, group, *dropped}
        features = [at for at in dict.fromkeys(chosen) if at not in others]
        if not features:
            raise DataError(f"{source} has no column of features left, among {first_few(names)}.")
        counts, used = Counter(names), {*features, label, group}
        if twice := {name for at, name in enumerate(names) if at in used and counts[name] > 1}:
            raise DataError(f"{source} has several columns named {first_few(twice)}. Rename them.")
        return cls(source, names, features, label, group)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.names[at] for at in self.features)

    def x(self, frame: pd.DataFrame, decimal: str = ".") -> np.ndarray:
        """The features, as float32. A cell that holds a list of numbers gives one for each."""
        cells = frame.iloc[:, self.features]
        with np.errstate(over="ignore"):
            blocks = [_numbers(column, decimal) for _, column in cells.items()]
        x = np.vstack(blocks).T
        if len(bad := np.argwhere(~np.isfinite(x))):
            at = np.repeat(self.features, [len(block) for block in blocks])[bad[0, 1]]
            if pd.isna(cell := frame.iat[bad[0, 0], at]) is True or not str(cell).strip():
                raise self._cell(frame, bad[0, 0], at, "is empty. Fill it in, or drop the row")
            advice = "Mend it, or name the column in data.drop, data.label or data.group"
            text = f"has {str(cell)[:40]!r}, which is not a finite number. {advice}"
            raise self._cell(frame, bad[0, 0], at, text)
        return np.ascontiguousarray(x)

    def values(self, frame: pd.DataFrame, at: int | None) -> np.ndarray | None:
        """The labels or the groups."""
        if at is None:
            return None
        column = frame.iloc[:, at]
        text = column.astype(str).str.strip()
        if (missing := column.isna() | text.isin(("", *_MISSING))).any():
            advice = "has no value. Fill it in, or drop the row. A class named NA needs a new name"
            raise self._cell(frame, int(missing.argmax()), at, advice)
        return column.to_numpy() if column.dtype.kind in "biuf" else text.to_numpy(str)

    def _cell(self, frame: pd.DataFrame, row: int, at: int, text: str) -> DataError:
        place = f"row {frame.index[row]}, column {self.names[at]!r}"
        return DataError(f"{self.source}: {place} {text}.")


def names_of(frame: pd.DataFrame) -> list[str]:
    return [str(name).strip() for name in frame.columns]


def _find(source: str, names: Sequence[str], name: str, patterns: bool = False) -> list[int]:
    """By its name; failing that, ignoring case; failing that, as a pattern such as emb_*."""
    found = [at for at, header in enumerate(names) if header == name]
    found = found or [at for at, header in enumerate(names) if header.casefold() == name.casefold()]
    if patterns:
        found = found or [
            at for at, header in enumerate(names) if fnmatch.fnmatchcase(header, name)
        ]
    if not found:
        close = difflib.get_close_matches(name, names[:5000], n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise DataError(f"{source} has no column {name!r}. {hint}It has {first_few(names, 8)}.")
    return found


def _numbers(column: pd.Series, decimal: str) -> np.ndarray:
    """(numbers in a cell, rows) float32, with NaN for what is not a number."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float32, na_value=np.nan)[None]
    if isinstance(first := column.iloc[0], np.ndarray | list):
        blank = np.full(len(first), np.nan)
        lists = [cell if np.shape(cell) == blank.shape else blank for cell in column]
        return pd.DataFrame(lists).apply(pd.to_numeric, errors="coerce").to_numpy(np.float32).T
    text = column.astype(str).str.strip().str.lower().str.replace("−", "-").replace(_TRUTH)
    if decimal == ",":  # a point then marks thousands, or a mistake
        text = text.str.replace(".", "?").str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(np.float32, na_value=np.nan)[None]
