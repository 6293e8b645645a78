"""The study of the positive-pair chain."""

import jax
import numpy as np
import pytest
from scipy import linalg, optimize

from experiments.kernels.chain import diagonalise, discrepancy, positive_pairs
from experiments.kernels.methods import LOSSES, METHODS, estimate, expected_loss


@pytest.mark.parametrize("name", LOSSES)
def test_the_minimiser_is_the_positive_pair_kernel(name, rng):
    examples, augment = rng.dirichlet([3] * 3), rng.dirichlet([1] * 4, 3)
    joint = np.einsum("z,za,zb->ab", examples, augment, augment)
    p = examples @ augment
    with jax.enable_x64():
        slope = jax.value_and_grad(lambda s: expected_loss(LOSSES[name], s.reshape(4, 4), joint))
        best = optimize.minimize(jax.jit(slope), rng.standard_normal(16), jac=True, tol=1e-9)
    kernel = (best.x if name == "spectral" else np.exp(best.x)).reshape(4, 4)
    if name == "nt_xent":  # it leaves one factor free for each anchor
        kernel /= (kernel @ p)[:, None]
    np.testing.assert_allclose(kernel, joint / np.outer(p, p), rtol=1e-4)


def test_the_chain_is_diagonalised_exactly(rng):
    joint = positive_pairs(1.0)
    p, (values, functions) = joint.sum(1), diagonalise(joint)
    chain, weights = joint / p[:, None], rng.standard_normal(len(p))
    np.testing.assert_allclose(values, np.sort(linalg.eigvals(chain).real)[::-1], atol=1e-12)
    np.testing.assert_allclose(chain @ functions, functions * values, atol=1e-12)
    np.testing.assert_allclose(functions.T @ np.diag(p) @ functions, np.eye(len(p)), atol=1e-12)
    np.testing.assert_allclose(np.abs(functions[:, 0]), 1)
    mixture = discrepancy(functions @ weights[:, None], joint)[0]
    assert mixture == pytest.approx((2 - 2 * values) @ weights**2)


@pytest.mark.parametrize("method", METHODS)
def test_training_recovers_the_leading_eigenfunctions(method, rng):
    joint = positive_pairs(1.0, views=6)
    (values, functions), (true_values, truth) = estimate(method, joint, rng), diagonalise(joint)
    np.testing.assert_allclose(values[:3], true_values[:3], atol=5e-3)
    assert (np.abs(joint.sum(1) @ (functions[:, :3] * truth[:, :3])) > 0.999).all()
