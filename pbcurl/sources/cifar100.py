"""CIFAR-100 (Krizhevsky 2009), in its binary or its Python layout."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from pbcurl.data.cache import Arrays, decoded
from pbcurl.data.dataset import Dataset, Examples
from pbcurl.data.readers.array_pickle import load_array_pickle
from pbcurl.data.readers.downloads import Download, read_files
from pbcurl.errors import DataError
from pbcurl.monitor import Monitor
from pbcurl.sources.base import Source

DOWNLOAD = Download(
    title="CIFAR-100",
    url="https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
    sha256="58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
    names=(
        "cifar-100-binary",
        "cifar-100-binary.tar.gz",
        "cifar-100-python",
        "cifar-100-python.tar.gz",
    ),
    markers=("train.bin", "meta"),
)
CLASSES = 100
PIXELS = 3 * 32 * 32
SIZES = {"train": 50_000, "test": 10_000}
_BINARY = {"train.bin", "test.bin", "fine_label_names.txt"}
_PYTHON = {"train", "test", "meta"}


class Cifar100(Source):
    tuned_on = 0.7

    def read(self, monitor: Monitor) -> Dataset:
        arrays = decoded("cifar100", DOWNLOAD.locate(self.root), _decode)
        train, test = (
            Examples(arrays[f"x_{part}"], arrays[f"y_{part}"], np.arange(size), CLASSES)
            for part, size in SIZES.items()
        )
        return Dataset("cifar100", train, test, tuple(arrays["names"].tolist()), "image", salt=0)


def _decode(source: Path) -> Arrays:
    found = read_files(source, lambda name: name.name in _BINARY | _PYTHON)
    files = {name.name: content for name, content in found}
    if files.keys() >= _BINARY:
        names = files["fine_label_names.txt"].decode("utf-8-sig", "replace").split()
        parts = {part: _records(source, f"{part}.bin", files) for part in SIZES}
    elif files.keys() >= _PYTHON:
        (names,) = _unpickle(source, "meta", files, "fine_label_names")
        parts = {part: _unpickle(source, part, files, "data", "fine_labels") for part in SIZES}
    else:
        raise DataError(
            f"{source} is not CIFAR-100: it should hold train.bin, test.bin and "
            "fine_label_names.txt, or train, test and meta."
        )
    arrays = {"names": np.array(names, dtype=str)}
    if arrays["names"].shape != (CLASSES,):
        raise DataError(f"{source} names {arrays['names'].size} classes, not {CLASSES}.")
    for part, size in SIZES.items():
        pixels, labels = (np.asarray(values) for values in parts[part])
        if pixels.shape != (size, PIXELS) or pixels.dtype != np.uint8:
            raise DataError(f"{source}: the {part} set is not {size:,} images of 32×32×3 bytes.")
        if not np.array_equal(np.sort(labels), np.arange(size) // (size // CLASSES)):
            raise DataError(f"{source}: the {part} labels are not 0 to 99 in equal numbers.")
        images = pixels.reshape(size, 3, 32, 32).transpose(0, 2, 3, 1)
        arrays[f"x_{part}"] = np.ascontiguousarray(images)
        arrays[f"y_{part}"] = labels.astype(np.int64)
    return arrays


def _records(source: Path, name: str, files: dict[str, bytes]) -> list[Any]:
    """The pixels and fine labels. A record is a coarse label, a fine one, then three planes."""
    if len(files[name]) % (2 + PIXELS):
        raise DataError(f"{source}: {name} ends in the middle of a record. Fetch it again.")
    records = np.frombuffer(files[name], np.uint8).reshape(-1, 2 + PIXELS)
    return [records[:, 2:], records[:, 1]]


def _unpickle(source: Path, name: str, files: dict[str, bytes], *keys: str) -> list[Any]:
    try:
        content = load_array_pickle(io.BytesIO(files.pop(name)))
    except pickle.UnpicklingError as error:
        raise DataError(f"{source}: {name} was refused: {error}.") from error
    if not isinstance(content, dict) or not content.keys() >= set(keys):
        raise DataError(f"{source}: {name} lacks the keys {', '.join(keys)}.")
    return [content[key] for key in keys]
