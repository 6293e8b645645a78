import numpy as np
import pytest

from pbcurl.data.copies import shared_row_warnings
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.split import Shares, deal
from tests.data.helpers import data_warnings
from tests.helpers import blobs, divided

X, Y = blobs(classes=3, each=20)


def test_leaks_are_warned_of():
    def found(x, y=Y, groups=None):
        dataset = from_arrays(x, y, groups)
        return " ".join(data_warnings(dataset, deal(dataset, Shares(0.5))))

    assert found(X) == ""
    assert "Column 8 of x repeats the label" in found(np.column_stack([X, 7 - 2 * Y]))
    assert "Column 0 of x numbers the rows" in found(np.column_stack([np.arange(1, 61), X]))
    twice = np.tile(X, (2, 1)), np.tile(Y, 2)
    assert "60 of the bound split's rows are exact duplicates" in found(*twice)
    assert found(*twice, groups=np.arange(120) % 60) == ""


def test_few_duplicates_are_many_in_a_small_bound_split():
    dataset = from_arrays(*blobs(each=200))
    split = deal(dataset, Shares(0.95))
    dataset.train.x[split.bound.rows[:5]] = dataset.train.x[split.prior.rows[:5]]
    assert "5 of the bound split's rows" in data_warnings(dataset, split)[0]


@pytest.mark.parametrize("rho", ["shares", "uniform"])
def test_duplicates_weigh_as_a_claim_weighs_them(rng, rho):
    x, y = rng.normal(size=(8040, 3)), np.repeat([0, 1], [8000, 40])
    x[8000:] = x[8000]  # half a percent of the rows, and all of the rare class
    division = divided(dataset := from_arrays(x, y), {"rho": rho})
    found = shared_row_warnings(dataset, division.split, division.sample.law.classes.rho)
    expected = "50% of a claim's weight"
    assert [expected in warning for warning in found] == ([True] if rho == "uniform" else [])
