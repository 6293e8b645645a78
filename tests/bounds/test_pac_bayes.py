import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from pbcurl import bounds


def test_the_kl_form_refuses_a_fractional_m():
    with pytest.raises(ValueError, match="whole"):
        bounds.kl_bound(0.1, 0, 10.5, 0.05)


@pytest.mark.parametrize(
    ("risk", "kl", "m", "published"),
    [
        (0.172, 32_756, 47_500, 0.733),
        (0.170, 30_894, 47_500, 0.718),
        (0.323, 1_333, 50_000, 0.437),
        (0.199, 9_769, 89_775, 0.419),
        (0.195, 10_018, 89_775, 0.417),
        (0.267, 2_054, 102_600, 0.361),
    ],
)
def test_the_papers_bounds_follow_from_their_ingredients(risk, kl, m, published):
    bound = bounds.kl_bound(risk, kl + bounds.grid_penalty(300), m, 0.05)
    assert bound == pytest.approx(published, abs=0.002)


@given(st.floats(0.01, 0.7), st.floats(0, 50), st.integers(200, 10**5))
def test_catoni_at_its_best_lambda_is_the_kl_form(risk, kl, m):
    paid = kl + math.log(2 * math.sqrt(m))

    def catoni(lam):
        return bounds.catoni_bound(risk, paid, m, 0.05, lam)

    best = optimize.minimize_scalar(catoni, bounds=(1e-3, 6), options={"xatol": 1e-9}).fun
    assert best == pytest.approx(bounds.kl_bound(risk, kl, m, 0.05), abs=1e-8)
    assert catoni(bounds.best_catoni_lambda(risk, paid, m, 0.05)) == pytest.approx(best, abs=1e-8)


@pytest.mark.parametrize("truth", [0.02, 0.3, 0.8])
@pytest.mark.parametrize(
    "bound",
    [
        lambda r: bounds.holdout_bound(r, 400, 0.1),
        lambda r: bounds.kl_bound(r, 0, 400, 0.1),
        lambda r: bounds.catoni_bound(r, 0, 400, 0.1, 0.3),
        lambda r: bounds.bernstein_mean_bound(r, r * (1 - r) * 400 / 399, 400, 0.1),
    ],
)
def test_bounds_on_a_coin_fail_rarely_and_lie_near_the_truth(bound, truth):
    values = np.array([bound(heads / 400) for heads in range(401)])
    probability = stats.binom.pmf(np.arange(401), 400, truth)
    assert probability[values < truth].sum() <= 0.1
    assert probability @ values < truth + 0.09


@given(st.floats(0, 1), st.floats(0, 500), st.integers(1, 10**6), st.floats(1e-9, 0.5))
def test_mcallesters_bound_is_pinskers_relaxation_of_the_kl_form(risk, divergence, m, delta):
    gap = mpmath.sqrt((divergence + mpmath.log(2 * mpmath.sqrt(m) / delta)) / (2 * m))
    bound = bounds.mcallester_bound(risk, divergence, m, delta)
    assert bound == pytest.approx(float(min(1, risk + gap)), abs=1e-10)
    assert bound >= bounds.kl_bound(risk, divergence, m, delta) - 1e-10
