"""Optax optimisers, and the schedules of their rates.

An optimiser here gives only a direction. The loop passes each step's rate in as data, so that
runs which differ only in their rates share one compiled step.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pbcurl.settings import StageConfig

_MUON_ADAM_RATE = 0.2  # Adam's rate as a share of Muon's, for the weights that Muon leaves
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 4
_WARM_UP = 20  # steps


def optimizer(name: str, weight_decay: float = 0.0) -> optax.GradientTransformation:
    direction = {
        "adam": optax.scale_by_adam,
        # PyTorch's variant, as in the paper.
        "rmsprop": lambda: optax.scale_by_rms(decay=0.99, eps=1e-8, eps_in_sqrt=False),
        "sgd": lambda: optax.trace(decay=0.9),
        "muon": _muon,
    }[name]()
    if not weight_decay:
        return direction
    return optax.chain(direction, optax.add_decayed_weights(weight_decay, _is_inner_matrix))


def _is_inner_matrix(params: optax.Params) -> optax.Params:
    """Mark the kernels that lie between the stem and the head."""

    def inner(path: jax.tree_util.KeyPath, leaf: jax.Array) -> bool:
        name = jax.tree_util.keystr(path)
        return leaf.ndim > 1 and "head." not in name and "stem." not in name

    return jax.tree.map_with_path(inner, params)


def _muon() -> optax.GradientTransformation:
    def as_matrices(params: optax.Params) -> optax.Params:
        axes = optax.contrib.MuonDimensionNumbers
        return jax.tree.map(lambda w: axes(tuple(range(w.ndim - 1)), w.ndim - 1), params)

    # With no steps of its own, this gives the momentum, scaled to a norm of 1.
    momentum = optax.contrib.scale_by_muon(
        ns_steps=0, beta=0.9, weight_dimension_numbers=as_matrices
    )

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        directions, state = momentum.update(gradients, state, params)
        return jax.tree.map(orthogonalised, directions), state

    muon = optax.GradientTransformation(momentum.init, update)
    adam = optax.chain(optax.scale_by_adam(b2=0.99), optax.scale(_MUON_ADAM_RATE))
    return optax.partition({True: muon, False: adam}, _is_inner_matrix)


def orthogonalised(kernel: jax.Array) -> jax.Array:
    """Muon's Newton-Schulz steps, for a kernel of norm at most 1 whose last axis is the outputs.

    Each step multiplies the matrix M by a polynomial of MᵀM. Following that small square alone
    leaves two products with M itself. Optax has two in every step, and takes twice as long.
    """
    matrix = kernel.reshape(-1, kernel.shape[-1])
    a, b, c = _NEWTON_SCHULZ
    with jax.default_matmul_precision("highest"):  # squaring also squares the condition number
        gram = matrix.T @ matrix
        identity = jnp.eye(matrix.shape[1])
        product = factor = a * identity + b * gram + c * gram @ gram
        for _ in range(_NEWTON_SCHULZ_STEPS - 1):
            gram = factor @ gram @ factor
            factor = a * identity + b * gram + c * gram @ gram
            product = product @ factor
        return (matrix @ product).reshape(kernel.shape)


def learning_rates(config: StageConfig, steps: int) -> np.ndarray:
    """Return the rate of each step. It uses NumPy, since Optax's schedules would be compiled."""
    step = np.arange(steps)
    rise = np.interp(step, [0, _WARM_UP], [1 / _WARM_UP, 1])
    shares = {
        # A short warm-up, a plateau, then a fall over the last 70%.
        "linear": rise * np.interp(step, [steps * 3 // 10, steps], [1, 0]),
        "cosine": (1 + np.cos(np.pi * step / max(steps, 1))) / 2,
        "step": np.where(step < steps * 3 // 4, 1, 0.1),
        "constant": np.ones(steps),
    }
    return (config.lr * shares[config.schedule]).astype(np.float32)
