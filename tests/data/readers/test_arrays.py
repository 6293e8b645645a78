import zipfile

import numpy as np
import pytest

from pbcurl.data.readers.arrays import from_arrays, read_arrays
from pbcurl.errors import DataError
from tests.data.helpers import read
from tests.helpers import blobs

X, Y = blobs(classes=3, each=10)


def edited(array, index, value):
    array = array.astype(np.result_type(array, np.array(value)))
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.zeros(30)}, "only the class '0'"),
        ({"y": np.arange(30)}, "labels in y are distinct"),
        ({"y": Y[:-1]}, "one value for each of 30 rows"),
        ({"y": edited(Y, 4, np.nan)}, "y has no value at row 4"),
        ({"y": np.array(["cat", "Cat ", "dog"])[Y]}, "'Cat ', 'cat', which differ only by"),
        ({"y": Y.astype(object)}, "object array"),
        ({"y": np.ones((30, 3))}, "not one-hot: row 0 .* marks 3"),
        ({"labels": Y}, "holds labels, but"),
        ({"x": None}, "lacks x"),
        ({"x": edited(X, (3, 5), np.inf)}, "inf at row 3, column 5"),
        ({"x": edited(X, (3, 5), 1e60)}, "row 3, column 5"),
        ({"x": edited(X, (2, 1), "n/a")}, "'n/a' at row 2, column 1"),
        ({"x": edited(X, (2, 1), "")}, "'' at row 2, column 1"),
        ({"x": X[:, 0]}, "should be .examples, features"),
        ({"group": Y}, "holds group, but"),
        ({"x_test": X}, "together"),
        ({"x_test": X[:, :3], "y_test": Y}, "x_test's examples have shape"),
    ],
)
def test_bad_arrays_are_refused_by_name(tmp_path, changes, message):
    arrays = {
        key: value for key, value in ({"x": X, "y": Y} | changes).items() if value is not None
    }
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(DataError, match=rf"bad\.npz.*{message}"):
        read_arrays(tmp_path / "bad.npz")


def test_a_truncated_or_absent_file_is_named(tmp_path):
    np.savez(tmp_path / "whole.npz", x=X, y=Y)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "whole.npz").read_bytes()[:500])
    for name in "cut.npz", "absent.npz":
        with pytest.raises(DataError, match=name):
            read_arrays(tmp_path / name)


def test_other_libraries_keys_and_labels_are_understood(tmp_path):
    parts = {"train_images": X, "train_labels": np.eye(3)[Y], "val_images": X[:3]}
    np.savez(tmp_path / "a.npz", **parts, val_labels=Y[:3, None])
    dataset = read_arrays(tmp_path / "a.npz")
    assert dataset.fingerprint == from_arrays(X, Y, None, X[:3], Y[:3]).fingerprint


def test_a_test_set_can_have_groups():
    assert from_arrays(X, Y, None, X, Y, np.arange(30) % 6).test.units.counts.tolist() == [2, 2, 2]


def test_an_archive_past_the_limit_is_refused_before_it_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive, archive.open("x.npy", "w") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**4)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(DataError, match=r"40,000\.0 GB .* folder of \.npy"):
        read("arrays", path=str(tmp_path / "huge.npz"))
