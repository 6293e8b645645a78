import jax
import numpy as np
import pytest
from scipy import stats

from pbcurl.models.gaussian import Gaussian
from pbcurl.models.keys import sample
from pbcurl.models.network import CENTRE, SCALE
from tests.models.helpers import SMALL_CNN, network_of


def test_every_weight_counts_in_the_kl(rng):
    network = network_of(SMALL_CNN, rng.normal(size=(4, 16, 16, 3)))
    mean = {name: network.initial[name] for name in network.parameters}
    assert network.initial.keys() - mean.keys() == {CENTRE, SCALE, "trunk.stem.whitening"}
    prior = Gaussian(mean, dict.fromkeys(mean, np.array(-3.0)))
    assert prior.kl(prior) == 0
    for name, w in mean.items():
        assert prior._replace(mean=mean | {name: w + 0.01}).kl(prior) > 0
    with pytest.raises(ValueError, match=r"head.linear.bias is \(3,\).*\(128,\)"):
        prior._replace(mean=mean | {"head.linear.bias": np.zeros(3)}).kl(prior)


def test_both_samplers_follow_the_gaussian(rng):
    mean = {"a": np.full((50, 40), 2, np.float32), "b": np.zeros(2000, np.float32)}
    gaussian = Gaussian(mean, {"a": np.array(-1.0), "b": np.zeros(2000)})
    for draw in gaussian.draw(rng), sample(gaussian, jax.random.key(0)):
        a, b = (np.ravel(draw["a"]) - 2) * np.e, np.asarray(draw["b"])
        assert min(stats.kstest(noise, "norm").pvalue for noise in (a, b)) > 1e-3
        assert abs(np.corrcoef(a, b)[0, 1]) < 0.08
