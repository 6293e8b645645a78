"""The exact binomial: its formula, and its proof by enumeration."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pbcurl import bounds
from tests.helpers import sample_of


@given(st.integers(1, 300), st.floats(0, 1), st.sampled_from([0.3, 0.05, 1e-6, 1e-40]))
def test_the_binomial_is_clopper_and_pearsons_limit(n, share, delta):
    errors = round(share * n)
    bound = bounds.binomial_bound(errors, n, n, delta)

    def tail(p):
        p = mpmath.mpf(p)
        return sum(math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(errors + 1))

    assert bound == 1 or tail(bound) <= delta < tail(bound - 1e-8)
    assert bound <= max(bounds.holdout_bound(errors / n, n, delta), (errors + 1) / n) + 1e-8
    assert bounds.binomial_bound(errors, n, n / 2, delta) == pytest.approx(min(1, 2 * bound))


@pytest.mark.parametrize("rho", [(3, 1), (1, 1), (1, 4)])
@pytest.mark.parametrize("delta", [0.05, 0.5, 0.9])
def test_the_binomial_holds_for_unequal_coins_and_uses_most_of_delta(rho, delta):
    counts, sample = (30, 10), sample_of([30, 10], rho=rho)
    limits = np.array([bounds.binomial_bound(k, 40, sample.real_m(1), delta) for k in range(41)])
    worst = 0
    for rates in itertools.product(np.linspace(0, 1, 41), repeat=2):
        each = (stats.binom.pmf(range(n + 1), n, p) for n, p in zip(counts, rates, strict=True))
        worst = max(worst, np.convolve(*each) @ (limits < sample.mix @ rates))
    assert min(delta, 0.5) / 2 < worst <= delta
