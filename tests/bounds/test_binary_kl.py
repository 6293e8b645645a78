import math

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pbcurl import bounds

risks = st.floats(0, 1)


def exact_kl(q, p):
    with mpmath.workdps(60):
        q, p = mpmath.mpf(q), mpmath.mpf(p)
        return sum(a * mpmath.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)


@given(risks, st.floats(1e-9, 1 - 1e-9))
def test_binary_kl_matches_mpmath(q, p):
    assert bounds.binary_kl(q, p) == pytest.approx(float(exact_kl(q, p)), rel=1e-9, abs=1e-18)


@given(risks, st.floats(1e-14, 30))
def test_kl_inverse_is_above_the_truth_and_near_it(q, epsilon):
    p = bounds.kl_inverse(q, epsilon)
    assert q <= p <= 1
    assert p == 1 or exact_kl(q, p) >= epsilon
    assert p - 1e-10 <= q or exact_kl(q, p - 1e-10) <= epsilon


def test_kl_inverse_at_the_edges():
    assert bounds.kl_inverse(0, 0.3) == pytest.approx(1 - math.exp(-0.3), abs=1e-11)
    assert 0.999995 <= bounds.kl_inverse(0.999995, 1e-7) <= 1
    assert bounds.kl_inverse(1, 0.1) == bounds.kl_inverse(0.5, math.inf) == 1
