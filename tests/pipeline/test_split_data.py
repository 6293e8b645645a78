"""The validation data by which a sweep's runs may be ranked."""

import numpy as np
import pytest

from pbcurl.data.readers.arrays import from_arrays
from pbcurl.errors import DataError
from tests.helpers import blobs, divided


def test_validation_data_is_in_neither_split_nor_the_pool():
    dataset = from_arrays(*blobs())
    plain, split = (divided(dataset, {"posterior.validation": share}).split for share in (0, 0.1))
    np.testing.assert_array_equal(split.bound.rows, plain.bound.rows)
    assert sorted([*split.validation.rows, *split.prior.rows]) == sorted(plain.prior.rows)
    pooled = divided(dataset, {"posterior.validation": 0.1, "scope": "pool"})
    assert pooled.sample.tuples == len(pooled.split.bound.rows) == 324
    assert not np.isin(pooled.split.bound.rows, pooled.split.validation.rows).any()
    with pytest.raises(DataError, match=r"posterior\.validation=0\.5 leaves the prior no"):
        divided(dataset, {"posterior.validation": 0.5})
