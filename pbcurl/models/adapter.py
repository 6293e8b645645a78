"""For examples that are good embeddings already: a network that starts as the identity."""

from collections.abc import Sequence
from itertools import pairwise

import jax
import jax.numpy as jnp
from flax import nnx

from pbcurl.models import operations
from pbcurl.models.layers import Encoder
from pbcurl.models.mlp import DenseTrunk


class Residual(nnx.Module):
    """The input, plus corrections that start at zero. Weight decay draws them back there.

    One is linear, which carries over to classes that training never saw. Any `hidden` layers make
    another, which fits the classes that it did see more closely.
    """

    def __init__(self, features: int, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        widths, zeros = [features, *hidden], nnx.initializers.zeros
        self.linear = nnx.Linear(features, features, kernel_init=zeros, rngs=rngs)
        self.hidden = DenseTrunk([nnx.Linear(*pair, rngs=rngs) for pair in pairwise(widths)])
        self.out = (
            nnx.Linear(widths[-1], features, kernel_init=zeros, rngs=rngs) if hidden else None
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        x, dense = x.reshape(len(x), -1), operations.current().dense
        z = x + dense(self.linear, x)
        return z if self.out is None else z + dense(self.out, self.hidden(x))


class Gain(nnx.Module):
    """One weight for each feature, which makes a posterior over the head cheap to draw."""

    def __init__(self, features: int) -> None:
        self.gain = nnx.Param(jnp.ones(features, jnp.float32))

    def __call__(self, x: jax.Array) -> jax.Array:
        return x * self.gain[...][None]


def adapter(features: int, hidden: Sequence[int], rngs: nnx.Rngs) -> Encoder:
    return Encoder(Residual(features, hidden, rngs), Gain(features))
