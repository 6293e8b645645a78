"""Max-pooling of (height, width, batch, channels) maps, with a gradient that needs no scatter."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from pbcurl.models.operations import pooled_windows


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def max_pool(x: jax.Array, window: int, size: tuple[int, ...]) -> jax.Array:
    """Pooling whose gradient needs only each winner's position, and no scatter."""
    return functools.reduce(jnp.maximum, pooled_windows(x, window))


def _pool_forward(x: jax.Array, window: int, size: tuple[int, ...]) -> tuple[jax.Array, jax.Array]:
    return unfused(functools.partial(_contest, window), x)


def _pool_backward(
    window: int, size: tuple[int, ...], winner: jax.Array, gradient: jax.Array
) -> tuple[jax.Array]:
    return (unfused(functools.partial(_route, window, size), winner, gradient),)


def unfused(function: Callable[..., Any], *arrays: jax.Array) -> Any:
    """`function(*arrays)`, compiled apart from its neighbours.

    XLA fuses pooling or a bias with the reshape that follows, into a loop that it does not
    vectorise and that runs several times slower. It ignores optimisation barriers on a CPU, but it
    cannot fuse across a conditional, so this makes one whose branches are the same.
    """
    return jax.lax.cond(arrays[0][0, 0, 0, 0] > 0, function, function, *arrays)


def _contest(window: int, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each window's maximum, and the first position that has it."""
    best, *others = pooled_windows(x, window)
    winner = jnp.zeros(best.shape, jnp.int8)
    for position, other in enumerate(others, 1):
        winner = jnp.where(other > best, position, winner)
        best = jnp.maximum(best, other)
    return best, winner


def _route(window: int, size: tuple[int, ...], winner: jax.Array, gradient: jax.Array) -> jax.Array:
    """Send each window's gradient to the pixel that won it."""
    # Pixel (2s + i, 2t + j) is at (i, j) in window (s, t). With 3×3 windows and i = 0, it is
    # also at (2, j) in window (s − 1, t), and likewise across.
    halves = [-(-side // 2) for side in size]
    parity = jnp.arange(2, dtype=jnp.int8)
    i, j = parity.reshape(1, 2, 1, 1, 1, 1), parity.reshape(1, 1, 1, 2, 1, 1)
    total = jnp.zeros((), gradient.dtype)
    for up in range(window - 1):
        for left in range(window - 1):
            pads = [(up, halves[0] - len(winner) - up), (left, halves[1] - winner.shape[1] - left)]
            won, flow = (
                jnp.pad(a, [*pads, (0, 0), (0, 0)])[:, None, :, None] for a in (winner, gradient)
            )
            row, column = i + 2 * up, j + 2 * left
            position = jnp.where((row < window) & (column < window), row * window + column, -1)
            total = total + jnp.where(won == position, flow, 0)
    return total.reshape(2 * halves[0], 2 * halves[1], *winner.shape[2:])[: size[0], : size[1]]


max_pool.defvjp(_pool_forward, _pool_backward)
