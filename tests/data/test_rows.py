"""Data that does not fit, shown by lowering what counts as fitting."""

import mmap

import numpy as np
import pandas as pd
import pytest

from pbcurl import devices
from pbcurl.data import rows
from pbcurl.data.readers.arrays import from_arrays
from tests.data.helpers import read
from tests.helpers import blobs, run

X, Y = blobs(classes=3, each=4000)


@pytest.fixture
def shrink(monkeypatch):
    return lambda: monkeypatch.setattr(rows, "RESIDENT_BYTES", 20_000)


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"posterior.layers": "all", "tuples": "augmentation"},
        {"prior.name": "autoencoder"},
    ],
)
def test_mapped_data_gives_the_same_run_and_is_never_held_whole(
    tmp_path, monkeypatch, shrink, settings
):
    np.save(tmp_path / "x.npy", X.astype(np.float64))
    np.save(tmp_path / "y.npy", Y)
    expected = run(from_arrays(X, Y), settings)
    shrink()
    sent, put = [], devices.put

    def watched(tree):
        sent.extend(len(a) for a in devices.jax.tree.leaves(tree) if np.ndim(a) == 2)
        return put(tree)

    monkeypatch.setattr(devices, "put", watched)
    dataset = read("arrays", path=str(tmp_path))
    result = run(dataset, settings)
    assert is_mapped(dataset.train.x) and is_mapped(result.exported.z) and max(sent) < 500
    assert result.certificate.data.fingerprint == expected.certificate.data.fingerprint
    for claim, other in zip(result.certificate.claims, expected.certificate.claims, strict=True):
        assert claim.bound == pytest.approx(other.bound, abs=1e-4)


def test_a_large_table_goes_through_a_mapped_file(tmp_path, monkeypatch, shrink):
    late = np.where(np.arange(len(Y)) < 3000, None, np.array(["a", "b", "007"])[Y])
    pd.DataFrame(X).assign(late=late, kind=Y).to_csv(tmp_path / "t.csv", index=False)
    settings = {"path": str(tmp_path / "t.csv"), "label": "kind"}
    whole = read("table", **settings)
    shrink()
    monkeypatch.setattr("pbcurl.data.readers.delimited.VALUES_AT_ONCE", 16_000)
    pieces = read("table", **settings)
    assert is_mapped(pieces.train.x) and not is_mapped(whole.train.x)
    assert pieces.fingerprint == whole.fingerprint and pieces.schema.columns == whole.schema.columns
