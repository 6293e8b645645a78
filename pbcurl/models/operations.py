"""The operations that some devices train by other means, on (height, width, batch, channels) maps.

Layers call `current()`. It gives XLA's own operations unless `Network` is tracing a training step,
so whatever is certified takes no other path.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

Maps = Float[Array, "_height _width batch _channels"]
Kernel = Float[Array, "k k inputs outputs"]


class Operations:
    """XLA's own operations."""

    def convolve(self, x: Maps, kernel: Kernel, stride: int, padding: int) -> Maps:
        layout = ("HWNC", "HWIO", "HWNC")
        pads = [(padding, padding)] * 2
        return jax.lax.conv_general_dilated(x, kernel, (stride, stride), pads, None, None, layout)

    def max_pool(self, x: Maps, window: int) -> Maps:
        """The maximum over windows of 2×2 or 3×3, with stride 2."""
        shape = (window, window, 1, 1)
        return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, shape, (2, 2, 1, 1), "VALID")

    def activate(self, x: Maps, bias: Float[Array, " channels"]) -> Maps:
        """ReLU of the maps plus a bias."""
        return jax.nn.relu(x + bias.reshape(1, 1, 1, -1))

    def dense(self, layer: nnx.Linear, x: Float[Array, "rows inputs"]) -> Float[Array, "rows _"]:
        return layer(x)


class GpuOperations(Operations):
    def max_pool(self, x: Maps, window: int) -> Maps:
        """The gradient of XLA's own is a select-and-scatter, which has no deterministic form."""
        return functools.reduce(jnp.maximum, pooled_windows(x, window))


def pooled_windows(x: Maps, window: int) -> list[Maps]:
    """For each position in a window, that pixel of every window. Their stride is 2."""
    height, width = (side - window + 1 for side in x.shape[:2])
    return [
        jax.lax.slice(x, (i, j, 0, 0), (i + height, j + width, *x.shape[2:]), (2, 2, 1, 1))
        for i in range(window)
        for j in range(window)
    ]


NATIVE = Operations()
_current = ContextVar("operations", default=NATIVE)


def current() -> Operations:
    return _current.get()


@contextmanager
def using(operations: Operations) -> Iterator[None]:
    token = _current.set(operations)
    try:
        yield
    finally:
        _current.reset(token)
