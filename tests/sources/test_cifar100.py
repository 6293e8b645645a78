import warnings

import numpy as np
import pytest

from pbcurl.data.split import Shares, deal
from pbcurl.errors import DataError
from pbcurl.sources import cifar100
from tests.data.helpers import archive, data_warnings, read, write


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PBCURL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_real_cifar100(real_data):
    dataset = read("cifar100", root=real_data)
    assert (dataset.train.x.shape, dataset.test.x.shape) == (
        (50_000, 32, 32, 3),
        (10_000, 32, 32, 3),
    )
    np.testing.assert_allclose(
        dataset.train.x.mean((0, 1, 2)) / 255, [0.5071, 0.4865, 0.4409], atol=1e-4
    )
    assert data_warnings(dataset, deal(dataset, Shares(0.75))) == []


def python2_pickle(content):
    """What Python 2 wrote for a dictionary of byte matrices and lists: its `str` is raw bytes."""

    def item(value):
        if isinstance(value, bytes):
            return b"T" + len(value).to_bytes(4, "little") + value
        if isinstance(value, int):
            return b"J" + value.to_bytes(4, "little", signed=True)
        if isinstance(value, list):
            return b"](" + b"".join(map(item, value)) + b"e"
        dtype = b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN" + item(-1) * 2 + b"K\x00tb"
        start = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01"
        shape = b"".join(map(item, value.shape)) + b"\x86"
        return start + shape + dtype + b"\x89" + item(value.tobytes()) + b"tb"

    return b"\x80\x02}(" + b"".join(item(k.encode()) + item(v) for k, v in content.items()) + b"u."


def test_cifar_in_every_layout(tmp_path, monkeypatch, rng):
    monkeypatch.setattr(cifar100, "SIZES", {"train": 200, "test": 100})
    names = [b"class%d" % c for c in range(100)]
    binary = {"fine_label_names.txt": b"\n".join(names)}
    python = {"meta": python2_pickle({"fine_label_names": names})}
    for part, size in cifar100.SIZES.items():
        pixels, labels = rng.integers(256, size=(size, 3072), dtype=np.uint8), np.arange(size) % 100
        binary[f"{part}.bin"] = np.uint8(np.column_stack([labels // 5, labels, pixels])).tobytes()
        python[part] = python2_pickle({"data": pixels, "fine_labels": labels.tolist()})
    found = []
    for kind, files in ("binary", binary), ("python", python):
        nested = {f"cifar-100-{kind}/{name}": content for name, content in files.items()}
        for layout in files, nested, {f"cifar-100-{kind}.tar.gz": archive(nested)}:
            with warnings.catch_warnings(action="error"):
                found.append(read("cifar100", root=write(tmp_path / str(len(found)), layout)))
    assert len({dataset.fingerprint for dataset in found}) == 1
    assert found[0].test.x[7, 1, 2, 1] == pixels[7, 1024 + 32 + 2]
    with pytest.raises(DataError, match=r"train\.bin ends in the middle"):
        read(
            "cifar100",
            root=write(tmp_path / "cut", binary | {"train.bin": binary["train.bin"][:-5]}),
        )
