"""Multilayer perceptrons."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jax
import numpy as np
from flax import nnx

from pbcurl.models import operations
from pbcurl.models.layers import Encoder, Head, uniform

_DRAWN = 2**16
_TRUNCATED_DEVIATION = np.float32(0.87962566103423978)  # of a standard normal cut at ±2


class DenseTrunk(nnx.Module):
    def __init__(self, layers: Sequence[nnx.Linear]) -> None:
        self.layers = nnx.List(layers)

    def __call__(self, x: jax.Array) -> jax.Array:
        x = x.reshape(len(x), -1)
        for layer in self.layers:
            x = jax.nn.relu(operations.current().dense(layer, x))
        return x


def mlp(features: int, hidden: Sequence[int], dim: int, prototypes: int, rngs: nnx.Rngs) -> Encoder:
    pairs = pairwise([features, *hidden, dim])
    *layers, last = (nnx.Linear(*pair, kernel_init=_lecun_normal, rngs=rngs) for pair in pairs)
    return Encoder(DenseTrunk(layers), Head(last, prototypes, rngs))


def _lecun_normal(key: jax.Array, shape: Sequence[int], *_: Any, **__: Any) -> jax.Array:
    """Flax's `lecun_normal`, cut from one longer draw, since Flax's compiles for every shape."""
    size = math.prod(shape)
    drawn = np.asarray(jax.random.truncated_normal(key, -2, 2, (max(size, _DRAWN),), np.float32))
    deviation = np.sqrt(np.float32(1 / shape[0])) / _TRUNCATED_DEVIATION
    return jax.device_put(drawn[:size].reshape(shape) * deviation)


def paper_mlp(features: int, hidden: int, dim: int, rngs: nnx.Rngs) -> Encoder:
    """The AUSLAN network of Nozawa, Germain and Guedj (2020), with their initial weights."""
    first = nnx.Linear(features, hidden, kernel_init=uniform(2 / features), rngs=rngs)
    last = nnx.Linear(hidden, dim, kernel_init=uniform(2 / hidden), rngs=rngs)
    return Encoder(DenseTrunk([first]), Head(last, 0, rngs))
