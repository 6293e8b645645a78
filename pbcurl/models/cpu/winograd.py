"""Convolution by Winograd's minimal filtering, written as matrix products.

A tile of 4×4 outputs from a k×k filter takes (k + 3)² multiplications for each pair of channels
in place of 16k²: a quarter as many for k = 3 and a sixth for k = 5. Cutting the tiles, padding
and reassembling are folded into the transforms, so the gradients are matrix products too. XLA
runs those well on a CPU, where its convolution gradients and its reshuffles are slow. The price
is a relative error near 1e-5, so this serves training only.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

_TILE = 4
_POINTS = (0.0, 1.0, -1.0, 2.0, -0.5, 0.5, -2.0)  # where the polynomials are evaluated, besides ∞
_SMALL_IMAGE = 64  # pixels; up to here, transforming both axes at once is faster


def _evaluation(points: int, coefficients: int) -> np.ndarray:
    finite = np.vander(_POINTS[: points - 1], coefficients, increasing=True)
    return np.vstack([finite, np.eye(coefficients)[-1]]).astype(np.float32)


@functools.cache
def _axis(size: int, k: int, padding: int) -> tuple[np.ndarray, np.ndarray]:
    """One axis's transforms: (point, tile, input pixel) and (output pixel, point, tile)."""
    n, outputs = _TILE + k - 1, size + 2 * padding - k + 1
    tiles = -(-outputs // _TILE)
    into = np.zeros((n, tiles, tiles * _TILE + k - 1), np.float32)
    back = np.zeros((tiles * _TILE, n, tiles), np.float32)
    for tile, start in enumerate(range(0, outputs, _TILE)):
        into[:, tile, start : start + n] = np.linalg.inv(_evaluation(n, n).astype(np.float64)).T
        back[start : start + _TILE, :, tile] = _evaluation(n, _TILE).T
    return into[..., padding : padding + size], back[:outputs]


def winograd_conv(x: jax.Array, kernel: jax.Array, padding: int) -> jax.Array:
    """Correlate (height, width, batch, in) images with a (k, k, in, out) kernel, for k ≤ 5."""
    height, width, batch, channels = x.shape
    k = len(kernel)
    (down, down_back), (across, across_back) = _axis(height, k, padding), _axis(width, k, padding)
    n, rows, _ = down.shape
    to_filter = _evaluation(n, k)

    def multiply(inputs: jax.Array, filter_down: np.ndarray) -> jax.Array:
        filters = jnp.dot(np.kron(filter_down, to_filter), kernel.reshape(k * k, -1))
        filters = filters.reshape(len(filters), channels, -1)
        return inputs.reshape(len(filters), -1, channels) @ filters

    if height * width <= _SMALL_IMAGE:
        both = np.einsum("ish,jtw->ijsthw", down, across).reshape(-1, height * width)
        products = multiply(both @ x.reshape(height * width, -1), to_filter)
        tile_back = np.kron(*[_evaluation(n, _TILE).T] * 2)
        y = jnp.dot(tile_back, products.reshape(n * n, -1)).reshape(
            _TILE, _TILE, rows, across.shape[1], -1
        )
        y = y.transpose(2, 0, 3, 1, 4).reshape(rows * _TILE, -1, batch, kernel.shape[-1])
        return y[: len(down_back), : len(across_back)]

    # The axes go (i, tile row, j, tile column), so a filter is repeated for each row of tiles.
    inputs = (down.reshape(-1, height) @ x.reshape(height, -1)).reshape(n * rows, width, -1)
    products = multiply(_each(across.reshape(-1, width), inputs), to_filter.repeat(rows, 0))
    across_back, down_back = (back.reshape(len(back), -1) for back in (across_back, down_back))
    y = _each(across_back, products.reshape(n * rows, across_back.shape[1], -1))
    return (down_back @ y.reshape(n * rows, -1)).reshape(
        len(down_back), len(across_back), batch, -1
    )


def _each(matrix: np.ndarray, stack: jax.Array) -> jax.Array:
    """The matrix times each matrix of the stack. Unless it is broadcast, JAX transposes."""
    return jnp.broadcast_to(matrix, (len(stack), *matrix.shape)) @ stack
