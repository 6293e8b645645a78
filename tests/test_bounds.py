import math
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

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


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (bounds.kl_inverse, (0.1, 0.1)),
        (bounds.kl_bound, (0.1, 1, 100, 0.05)),
        (bounds.catoni_bound, (0.1, 1, 100, 0.05, 0.5)),
        (bounds.best_catoni_lambda, (0.1, 1, 100, 0.05)),
        (bounds.holdout_bound, (0.1, 100, 0.05)),
        (bounds.bernstein_mean_bound, (0.1, 0.01, 100, 0.05)),
        (bounds.gaussian_kl, (0, 0, 0, 0)),
        (bounds.gaussian_log_ratio, (0, 0, 0, 0, 0)),
    ],
)
def test_a_nan_ingredient_is_an_error(function, arguments):
    for position in range(len(arguments)):
        with pytest.raises(ValueError):
            function(*arguments[:position], math.nan, *arguments[position + 1 :])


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


def test_bernstein_beats_chernoff_on_draws_that_vary_little():
    bound = bounds.bernstein_mean_bound(0.3, 0.001, 5000, 0.01)
    log = math.log(200)
    assert bound == pytest.approx(0.3 + math.sqrt(0.002 * log / 5000) + 7 * log / (3 * 4999))
    assert bound < bounds.kl_mean_bound(0.3, 5000, 0.01) - 0.01


def test_gaussian_divergences_match_scipy():
    q, p = stats.norm(0.3, math.exp(-1.2)), stats.norm(-0.1, math.exp(-0.5))
    truth = integrate.quad(lambda w: q.pdf(w) * (q.logpdf(w) - p.logpdf(w)), -5, 5)[0]
    assert bounds.gaussian_kl([0.3] * 3, -1.2, -0.1, -0.5) == pytest.approx(3 * truth)
    w = np.array([0.1, 2.0])
    ratio = bounds.gaussian_log_ratio(w, 0.3, -1.2, -0.1, -0.5)
    assert ratio == pytest.approx((q.logpdf(w) - p.logpdf(w)).sum())


def test_kl_is_zero_for_equal_gaussians_and_finite_for_extreme_ones(rng):
    mean, log_std = rng.normal(size=(2, 1000)).astype(np.float32)
    assert bounds.gaussian_kl(mean, log_std, mean, log_std) == 0
    for q in -60, 50:
        for p in -60, -4, 50:
            assert 0 < bounds.gaussian_kl(mean, np.float32(q), 0, np.float32(p)) < math.inf


def test_the_variance_grid():
    assert bounds.grid_penalty(1) - math.log(0.05) == pytest.approx(math.log(math.pi**2 / 0.3))
    assert 0.999 < sum(math.exp(-bounds.grid_penalty(j)) for j in range(1, 5000)) < 1
    assert math.exp(2 * bounds.grid_log_std(300)) == pytest.approx(0.1 * math.exp(-3))
    assert bounds.grid_index(bounds.grid_log_std(7)) == pytest.approx(7)
    for off_grid in 0, 0.5, 2.5, math.nan:
        with pytest.raises(ValueError):
            bounds.grid_penalty(off_grid)


def test_bounds_and_stored_certificates_need_no_jax():
    code = "import sys, pbcurl.store.folder, pbcurl.certify.claims; print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@given(st.floats(0, 1), st.floats(0, 500), st.integers(1, 10**6), st.floats(1e-9, 0.5))
def test_mcallesters_bound_is_pinskers_relaxation_of_the_kl_form(risk, divergence, m, delta):
    gap = mpmath.sqrt((divergence + mpmath.log(2 * mpmath.sqrt(m) / delta)) / (2 * m))
    bound = bounds.mcallester_bound(risk, divergence, m, delta)
    assert bound == pytest.approx(float(min(1, risk + gap)), abs=1e-10)
    assert bound >= bounds.kl_bound(risk, divergence, m, delta) - 1e-10
