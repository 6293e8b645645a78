"""Four ways to learn a chain's eigenfunctions. A model is a table with one row for each view."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax

from experiments.kernels.chain import diagonalise, kernel_pca
from pbcurl.learn.losses import nt_logistic, nt_xent, spectral

LOSSES = {"nt_xent": nt_xent, "nt_logistic": nt_logistic, "spectral": spectral}
METHODS = [*LOSSES, "direct"]
DIM, STEPS = 8, 1500


def expected_loss(loss, scores, joint):
    """Over every triple of an anchor, a positive and one negative."""
    cube = (len(joint),) * 3
    positive = jnp.broadcast_to(scores[:, :, None], cube).reshape(-1, 1)
    negative = jnp.broadcast_to(scores[:, None, :], cube).reshape(-1, 1)
    return (joint[:, :, None] * joint.sum(1)[None, None]).ravel() @ loss(positive, negative)


def scores_of(method, table):
    """h(a)·h(a′). Where the kernel is exp(score), the last column is a log scale of each view."""
    if method == "spectral":
        return table @ table.T
    return table[:, :-1] @ table[:, :-1].T + table[:, -1:] + table[:, -1:].T


def direct_loss(table, joint):
    """Each unit function raises its own E f(a)·f(a′), and keeps clear of those before it."""
    functions = table * jax.lax.rsqrt(joint.sum(1)[None] @ table**2)
    cross = jax.lax.stop_gradient(functions).T @ joint @ functions
    overlap = jnp.triu(cross**2, 1) / jax.lax.stop_gradient(jnp.diag(cross))[:, None]
    return overlap.sum() - jnp.trace(functions.T @ joint @ functions)


@functools.partial(jax.jit, static_argnums=(0, 1))
def train(method, steps, table, joint):
    def objective(table):
        if method == "direct":
            return direct_loss(table, joint)
        return expected_loss(LOSSES[method], scores_of(method, table), joint)

    def step(_, state):
        updates, moments = adam.update(jax.grad(objective)(state[0]), state[1])
        return state[0] + updates, moments

    adam = optax.adam(optax.cosine_decay_schedule(0.1, steps), b2=0.99)
    return jax.lax.fori_loop(0, steps, step, (table, adam.init(table)))[0]


def estimate(method, joint, rng, steps=STEPS):
    """Eigenvalues and eigenfunctions, as this method learns them from this law of pairs.

    `counts` learns nothing: it diagonalises the law as it is given.
    """
    if method == "counts":
        return diagonalise(joint)
    p, start = joint.sum(1), 0.3 * rng.standard_normal((len(joint), DIM))
    table = np.asarray(train(method, steps, start, joint), float)
    if method == "direct":
        functions = table / np.sqrt(p @ table**2)
        return np.diag(functions.T @ joint @ functions), functions
    kernel = scores_of(method, table) if method == "spectral" else np.exp(scores_of(method, table))
    return kernel_pca(kernel / (p @ kernel @ p) if method == "nt_xent" else kernel, p)
