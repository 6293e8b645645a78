"""The χ² divergence, its bound and its training objective."""

import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from pbcurl import bounds
from pbcurl.certify.theorems.chi2 import Chi2
from pbcurl.learn.objectives import chi2_objective, log_chi2


@given(st.floats(-1.5, 1.5), st.floats(-1.5, 0.25))
def test_chi2_matches_quadrature(shift, log_ratio):
    q, p = stats.norm(0.3 + shift, math.exp(log_ratio)), stats.norm(0.3, 1)
    w = np.linspace(-40, 40, 40_001)
    truth = math.log(integrate.simpson(np.exp(2 * q.logpdf(w) - p.logpdf(w)), x=w))
    assert bounds.gaussian_log_chi2(0.3 + shift, log_ratio, 0.3, 0) == pytest.approx(
        truth, abs=1e-8
    )
    assert log_chi2(np.float32(shift), np.float32(log_ratio)) == pytest.approx(truth, abs=1e-4)


def test_chi2_is_infinite_from_twice_the_variance_and_its_bound_is_then_vacuous():
    assert bounds.gaussian_log_chi2([0, 0], [0, 0.35], 0, 0) == math.inf
    assert bounds.chi2_bound(0.1, math.inf, 10**9, 0.05, 2) == 1
    assert bounds.chi2_bound(0.1, 1e6, 10**9, 0.05, 2) == 1


def test_the_chi2_bound_holds_for_blocks_of_equal_losses_and_is_within_a_factor_of_the_truth():
    dependence, blocks, delta = 3, 500, 0.2
    gap = bounds.chi2_bound(0, 0, blocks * (dependence + 1), delta, dependence)
    least_true_gap = 0.5 - stats.binom.ppf(delta, blocks, 0.5) / blocks
    assert least_true_gap < gap < 4 * least_true_gap


def test_the_chi2_objective_points_along_the_bound():
    target = Chi2(2).aim(1e4, 0.05)
    by_loss, by_nat = jax.grad(chi2_objective, (0, 1))(0.2, 1.0, target)
    slope = bounds.chi2_bound(0.2, 1.001, 10**4, 0.05, 2) - bounds.chi2_bound(
        0.2, 1, 10**4, 0.05, 2
    )
    assert by_nat / by_loss == pytest.approx(slope / 0.001, rel=1e-2)
