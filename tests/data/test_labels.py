import numpy as np
import pytest

from pbcurl.data.readers.arrays import from_arrays
from pbcurl.errors import DataError
from tests.helpers import blobs

X, Y = blobs(classes=3, each=10)


@pytest.mark.parametrize(
    "y",
    [
        Y * 10 - 5,
        Y + 0.0,
        Y.astype(">i4"),
        list(map(np.array, Y)),
        Y[:, None],
        np.array([b"a", b"b", b"c"])[Y],
    ],
)
def test_labels_of_any_kind_become_the_same_classes(y):
    np.testing.assert_array_equal(from_arrays(X, y).train.y, Y)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": [["a"], ["a", "b"], ["b"]] * 10}, "a list for some rows"),
        ({"y": [["a", "b"]] * 30}, "2 values for each row"),
        ({"y": ["a", "b", np.nan] * 10}, "y has no value at row 2"),
        ({"groups": ["a", None, "b"] * 10}, "groups has no value at row 1"),
        ({"y": ["a", "b" * 2000] * 15}, "limit of 1,000 characters"),
    ],
)
def test_labels_that_are_not_one_value_are_refused(given, message):
    with pytest.raises(DataError, match=message):
        from_arrays(X, **given)
