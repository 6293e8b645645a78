import math

import numpy as np
import pytest
from scipy import integrate, stats

from pbcurl import bounds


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
