import numpy as np
import pytest

from pbcurl.data.checks import duplicate_warnings
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.split import Shares, deal
from tests.data.helpers import data_warnings
from tests.helpers import blobs, divided

X, Y = blobs(classes=3, each=10)


def test_leaks_are_warned_of():
    def found(x, y=Y, groups=None):
        dataset = from_arrays(x, y, groups)
        return " ".join(data_warnings(dataset, deal(dataset, Shares(0.5))))

    assert found(X) == ""
    assert "Column 8 of x repeats the label" in found(np.column_stack([X, 7 - 2 * Y]))
    assert "Column 0 of x numbers the rows" in found(np.column_stack([np.arange(1, 31), X]))
    twice = np.tile(X, (2, 1)), np.tile(Y, 2)
    assert "30 of the bound split's 30 rows are exact duplicates" in found(*twice)
    assert "are also in the prior split" in found(*twice)
    assert found(*twice, groups=np.arange(60) % 30) == ""


def test_few_duplicates_are_many_in_a_small_bound_split():
    dataset = from_arrays(*blobs(each=200))
    split = deal(dataset, Shares(0.95))
    dataset.train.x[split.bound.rows[:5]] = dataset.train.x[split.prior.rows[:5]]
    assert "5 are also in the prior split" in data_warnings(dataset, split)[0]


@pytest.mark.parametrize("rho", ["shares", "uniform"])
def test_duplicates_weigh_as_a_claim_weighs_them(rng, rho):
    x, y = rng.normal(size=(8040, 3)), np.repeat([0, 1], [8000, 40])
    x[8000:] = x[8000]  # half a percent of the rows, and all of the rare class
    division = divided(dataset := from_arrays(x, y), {"rho": rho})
    found = duplicate_warnings(dataset, division.split, division.sample.law.classes.rho)
    expected = "50% of a claim's weight, most of all in class '1'"
    assert [expected in warning for warning in found] == ([True] if rho == "uniform" else [])
