import math

import pytest

from pbcurl import bounds


def test_bernstein_beats_chernoff_on_draws_that_vary_little():
    bound = bounds.bernstein_mean_bound(0.3, 0.001, 5000, 0.01)
    log = math.log(200)
    assert bound == pytest.approx(0.3 + math.sqrt(0.002 * log / 5000) + 7 * log / (3 * 4999))
    assert bound < bounds.kl_mean_bound(0.3, 5000, 0.01) - 0.01
