import jax.numpy as jnp
import numpy as np
import optax
import pytest

from pbcurl.learn.optimizers import learning_rates, optimizer, orthogonalised
from pbcurl.settings import StageConfig


def test_schedules():
    def rates(schedule):
        return learning_rates(StageConfig(lr=2.0, schedule=schedule), 500)

    np.testing.assert_allclose(rates("step")[[0, 374, 375, 499]], [2, 2, 0.2, 0.2], rtol=1e-6)
    np.testing.assert_allclose(rates("cosine")[[0, 250]], [2, 1], rtol=1e-5)
    np.testing.assert_allclose(rates("linear")[[0, 100, 325]], [0.1, 2, 1], rtol=1e-5)
    assert (rates("constant") == 2).all()


def test_rmsprop_is_pytorchs():
    direction, gradient = optimizer("rmsprop"), jnp.array([1e-7, 1.0])
    update, _ = direction.update(gradient, direction.init(gradient))
    np.testing.assert_allclose(update, gradient / (0.1 * gradient + 1e-8), rtol=1e-4)


@pytest.mark.parametrize("shape", [(3, 3, 8, 16), (5, 12)])
def test_muons_direction_is_optaxs(rng, shape):
    kernel = np.float32(rng.normal(size=shape) * np.logspace(0, -2, shape[-1]))
    matrix, muon = kernel.reshape(-1, shape[-1]), optax.contrib.scale_by_muon(ns_steps=4)
    expected = muon.update(matrix, muon.init(matrix))[0].reshape(shape)
    np.testing.assert_allclose(orthogonalised(kernel / np.linalg.norm(kernel)), expected, atol=1e-3)
