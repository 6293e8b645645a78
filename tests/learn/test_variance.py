import math

import numpy as np
import pytest

from pbcurl.learn.variance import calibrate
from tests.learn.helpers import prior_training


def test_calibrated_noise_moves_the_embeddings_by_the_jitter(rng):
    _, examples, network = prior_training({})
    weights, x = network.initial, examples.x
    log_std = calibrate(network, weights, x, 0.05, rng)
    z, moved = network.embed(weights, x), []
    for _ in range(30):
        draw = {
            n: weights[n] + np.exp(s) * rng.normal(size=weights[n].shape)
            for n, s in log_std.items()
        }
        moved.append(((network.embed(weights | draw, x) - z) ** 2).mean())
    assert math.sqrt(np.mean(moved) / z.var(0).mean()) == pytest.approx(0.05, rel=0.2)
