"""Multilayer perceptrons."""

from collections.abc import Sequence
from itertools import pairwise

import jax
from flax import nnx

from pbcurl.models import operations
from pbcurl.models.layers import Encoder, Head, uniform


class DenseTrunk(nnx.Module):
    def __init__(self, layers: Sequence[nnx.Linear]) -> None:
        self.layers = nnx.List(layers)

    def __call__(self, x: jax.Array) -> jax.Array:
        x = x.reshape(len(x), -1)
        for layer in self.layers:
            x = jax.nn.relu(operations.current().dense(layer, x))
        return x


def mlp(features: int, hidden: Sequence[int], dim: int, prototypes: int, rngs: nnx.Rngs) -> Encoder:
    widths = [features, *hidden]
    trunk = DenseTrunk([nnx.Linear(*pair, rngs=rngs) for pair in pairwise(widths)])
    return Encoder(trunk, Head(nnx.Linear(widths[-1], dim, rngs=rngs), prototypes, rngs))


def paper_mlp(features: int, hidden: int, dim: int, rngs: nnx.Rngs) -> Encoder:
    """The AUSLAN network of Nozawa, Germain and Guedj (2020), with their initial weights."""
    first = nnx.Linear(features, hidden, kernel_init=uniform(2 / features), rngs=rngs)
    last = nnx.Linear(hidden, dim, kernel_init=uniform(2 / hidden), rngs=rngs)
    return Encoder(DenseTrunk([first]), Head(last, 0, rngs))
