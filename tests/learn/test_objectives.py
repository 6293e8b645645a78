import math

import jax
import pytest

from pbcurl import bounds
from pbcurl.certify.theorems.base import TrainingBound
from pbcurl.learn.objectives import bound_objective, kl_divergence


def test_the_training_kl_matches_the_certified_one(rng):
    shift, log_ratio = rng.normal(size=(2, 100))
    expected = bounds.gaussian_kl(shift * math.exp(-2), log_ratio - 2, 0, -2)
    assert kl_divergence(shift, log_ratio) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("risk", "kl", "m"), [(0.3, 2000, 100_000), (0.02, 1, 150), (0.4, 40, 300)]
)
@pytest.mark.parametrize("lam", [0.0, 0.4])
def test_the_bound_objective_has_the_bounds_gradient(risk, kl, m, lam):
    def bound(risk, kl):
        return (
            bounds.catoni_bound(risk, kl, m, 0.05, lam)
            if lam
            else bounds.kl_bound(risk, kl, m, 0.05)
        )

    by_risk = (bound(risk + 1e-5, kl) - bound(risk - 1e-5, kl)) / 2e-5
    by_kl = (bound(risk, kl + 1e-2) - bound(risk, kl - 1e-2)) / 2e-2
    target = TrainingBound(m, math.log(2 * math.sqrt(m) / 0.05), lam)
    gradient = jax.grad(bound_objective, (0, 1))(risk, float(kl), target)
    assert gradient == pytest.approx((by_risk / by_kl, 1), rel=2e-3)
