"""A user's arrays: `x`, optionally `y` and `groups`, and the same three for testing."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from pbcurl.data.dataset import UNLABELLED, Dataset, Examples
from pbcurl.data.readers.numpy_files import load_numpy
from pbcurl.errors import DataError, first_few

_KEYS = ("x", "y", "groups", "x_test", "y_test", "groups_test")


def read_arrays(path: Path) -> Dataset:
    arrays = load_numpy(path)
    if unknown := sorted(arrays.keys() - set(_KEYS)):
        raise DataError(
            f"{path} holds {first_few(unknown)}, but the only keys are {', '.join(_KEYS)}. "
            "For other names, use data=table with data.label."
        )
    if "x" not in arrays:
        raise DataError(f"{path} lacks x: save it with numpy.savez(F, x=…, y=…).")
    try:
        return from_arrays(**arrays, name=path.name, titles=("y", "groups"))
    except DataError as error:
        raise DataError(f"{path}: {error}") from error


def from_arrays(
    x: np.ndarray,
    y: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    x_test: np.ndarray | None = None,
    y_test: np.ndarray | None = None,
    groups_test: np.ndarray | None = None,
    name: str = "arrays",
    titles: tuple[str, str] = ("y", "groups"),
) -> Dataset:
    """`titles` is what the messages call the labels and the groups."""
    x = numeric("x", x)
    names, labels, given = UNLABELLED, np.zeros(len(x), np.int64), None
    if y is not None:
        names, labels, first = _classes(titles[0], _column(titles[0], y, len(x)))
        given = tuple(np.asarray(y).ravel()[first].tolist())
        given = given if all(type(label) in (bool, int, float) for label in given) else None
    unit, unit_names = _units(titles[1], groups, len(x))
    train, test = Examples(x, labels, unit, len(names), unit_names), None
    if any(array is not None for array in (x_test, y_test, groups_test)):
        if x_test is None or (y is None) != (y_test is None):
            raise DataError("a test set needs x_test and y_test together, or x_test alone if no y.")
        test = _test_set(x_test, y_test, groups_test, x, names)
    unit_name = "example" if groups is None else "group"
    dataset = Dataset(name, train, test, names, unit_name, labels=given)
    if test and test.spanning and not train.spanning:
        raise DataError("some test groups span several classes, and no training group does.")
    return dataset.pooled() if train.spanning else dataset


def numeric(name: str, x: np.ndarray, first_row: int = 0) -> np.ndarray:
    """Examples as bytes or float32, all finite."""
    x = np.asarray(x)
    if x.ndim < 2 or x.size == 0:
        raise DataError(f"{name} has shape {x.shape}, but should be (examples, features, …).")
    if x.dtype == np.uint8:
        return x
    if x.dtype.kind not in "biufUSO":
        raise DataError(f"{name} holds {x.dtype} values, but should hold real numbers.")
    with np.errstate(over="ignore"):
        try:
            converted = x.astype(np.float32, copy=False)
        except (ValueError, TypeError):
            converted = np.vectorize(_number_or_nan, otypes=[np.float32])(x)
    if not (np.isfinite(converted.min()) and np.isfinite(converted.max())):
        row, *column = np.argwhere(~np.isfinite(converted))[0].tolist()
        raise DataError(
            f"{name} has {x.item(row, *column)!r} at row {first_row + row}, column "
            f"{first_few(column)} (counted from 0), which is not a finite float32 number. Fill it "
            "in or drop the row."
        )
    return converted


def _number_or_nan(text: str) -> float:
    try:
        return float(text)
    except (ValueError, TypeError):
        return np.nan


def _column(name: str, values: np.ndarray, rows: int) -> np.ndarray:
    """Labels or groups as whole numbers or text, one for each row."""
    values = np.asarray(values)
    if values.shape not in ((rows,), (rows, 1)):
        raise DataError(
            f"{name} has shape {values.shape}, but needs one value for each of {rows} rows."
        )
    values = values.reshape(rows)
    if values.dtype.kind == "O":
        values = pd.Series(values).infer_objects().to_numpy()
    if values.dtype.kind in "iu":
        return values
    if values.dtype.kind == "f":
        missing = ~np.isfinite(values)
        if not missing.any() and (values == np.round(values)).all() and abs(values).max() < 2**63:
            return values.astype(np.int64)
    else:
        if values.dtype.kind == "S":
            values = np.char.decode(values, "utf-8", "replace")
        missing = pd.isna(values) | (np.char.strip(values.astype(str)) == "")
    if missing.any():
        raise DataError(f"{name} has no value at row {missing.argmax()} (counted from 0).")
    values = values.astype(str)
    spellings = defaultdict(list)
    for text in np.unique(values).tolist():
        spellings[" ".join(text.split()).casefold()].append(text)
    if clash := next((texts for texts in spellings.values() if len(texts) > 1), None):
        raise DataError(
            f"{name} has {first_few(map(repr, clash))}, which differ only by spaces or case. "
            "Spell them alike, or rename one."
        )
    return values


def _classes(name: str, y: np.ndarray) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The classes' names, each row's class, and each class's first row."""
    values, first, labels = np.unique(y, return_index=True, return_inverse=True)
    names = tuple(str(value) for value in values.tolist())
    if len(names) == 1:
        raise DataError(
            f"{name} has only the class {names[0]!r}, and at least 2 are needed. To train "
            "without labels, leave it out."
        )
    if len(names) == len(y):
        raise DataError(
            f"all {len(y):,} labels in {name} are distinct ({first_few(names, 3)}), and each class "
            "needs at least 2 examples. Give classes, not identifiers or measurements."
        )
    return names, labels, first


def _units(name: str, groups: np.ndarray | None, rows: int) -> tuple[np.ndarray, np.ndarray | None]:
    if groups is None:
        return np.arange(rows), None
    values, unit = np.unique(_column(name, groups, rows), return_inverse=True)
    return unit, values


def _test_set(
    x: np.ndarray,
    y: np.ndarray | None,
    groups: np.ndarray | None,
    like: np.ndarray,
    names: tuple[str, ...],
) -> Examples:
    x = numeric("x_test", x)
    if x.shape[1:] != like.shape[1:]:
        raise DataError(f"x_test's examples have shape {x.shape[1:]}, but x's {like.shape[1:]}.")
    labels = np.zeros(len(x), np.int64)
    if y is not None:
        values, inverse = np.unique(_column("y_test", y, len(x)), return_inverse=True)
        index = {name: label for label, name in enumerate(names)}
        texts = [str(value) for value in values.tolist()]
        if unknown := [repr(text) for text in texts if text not in index]:
            raise DataError(
                f"the test set has classes that the training set lacks: {first_few(unknown)}."
            )
        labels = np.array([index[text] for text in texts])[inverse]
    return Examples(x, labels, _units("groups_test", groups, len(x))[0], len(names))
