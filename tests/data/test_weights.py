import math
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pbcurl.data.weights import ClassWeights


@given(st.lists(st.tuples(st.integers(1, 500), st.integers(1, 99)), min_size=2), st.integers(1, 7))
def test_m_in_exact_arithmetic(classes, t):
    counts, weights = np.array(classes).T
    rho = [Fraction(int(w), int(weights.sum())) for w in weights]
    law = ClassWeights.of(weights, "shares")
    pairs = list(zip(counts.tolist(), rho, strict=True))
    assert law.whole_m(counts, t) == min(math.floor((n // t) / r) for n, r in pairs)
    exact = min(Fraction(n, t) / r for n, r in pairs)
    assert exact * (1 - Fraction(1, 10**12)) < Fraction(law.real_m(counts, t)) <= exact


def test_finners_moment_bound_holds_at_our_m_and_not_beyond():
    """E exp(−λmU) ≤ (1 − R + R·e^−λ)^m, for a loss that is 0 only if all its units are good."""
    n, t, lam, good = 7, 3, 40.0, 0.3
    risk, k = 1 - good**t, np.arange(n + 1)
    empirical = 1 - np.array([math.comb(i, t) for i in k]) / math.comb(n, t)

    def excess(m):
        moment = stats.binom.pmf(k, n, good) @ np.exp(-lam * m * empirical)
        return moment / (1 - risk + risk * math.exp(-lam)) ** m

    m = ClassWeights((1,)).real_m(np.array([n]), t)
    assert excess(m) <= 1 + 1e-9 < excess(1.05 * m)
