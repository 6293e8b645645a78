"""A network that starts as the identity, for examples that are good embeddings already."""

import math
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
from flax import nnx

from pbcurl.architectures.base import Architecture
from pbcurl.architectures.mlp import DenseTrunk
from pbcurl.data.laws import LAWS
from pbcurl.models import operations
from pbcurl.models.layers import Encoder
from pbcurl.settings import DataProfile, Settings

# With fewer classes, a hidden layer would learn those alone, and spoil the embedding for others.
_MANY_CLASSES = 50


class Residual(nnx.Module):
    """The input, plus corrections that start at zero. Weight decay draws them back there.

    One is linear, which carries over to classes that training never saw. Any `hidden` layers make
    another, which fits the classes that it did see more closely.
    """

    def __init__(self, features: int, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        zeros = nnx.initializers.zeros
        self.linear = nnx.Linear(features, features, kernel_init=zeros, rngs=rngs)
        self.hidden = DenseTrunk([features, *hidden], rngs)
        self.out = (
            nnx.Linear(hidden[-1], features, kernel_init=zeros, rngs=rngs) if hidden else None
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        dense = operations.current().dense
        x = x.reshape(len(x), -1)
        z = x + dense(self.linear, x)
        return z if self.out is None else z + dense(self.out, self.hidden(x))


class Gain(nnx.Module):
    """One weight for each feature, which makes a posterior over the head cheap to draw."""

    def __init__(self, features: int) -> None:
        self.gain = nnx.Param(jnp.ones(features, jnp.float32))

    def __call__(self, x: jax.Array) -> jax.Array:
        return x * self.gain[...][None]


class Adapter(Architecture):
    adapts_inputs = True

    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        found: dict[str, object] = {
            "model.hidden": (),
            "model.dim": None,
            "augment.noise": 0.3,
            "temperature": 0.02,
            "prior.lr": 1e-3,
            "prior.weight_decay": 1.0,
            "prior.batch": 384,
            "prior.steps": 500,
        }
        if LAWS[settings["tuples"]].on_labels:
            found["prior.positives"] = 7
            if data.classes >= _MANY_CLASSES:
                found |= {"model.hidden": (512,), "temperature": 0.03, "prior.weight_decay": 0.3}
        return found

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if self.dim is not None:
            yield "model=adapter keeps the width of its input. For model.dim, set model=mlp."

    def build(self, shape: tuple[int, ...], classes: int, rngs: nnx.Rngs) -> nnx.Module:
        features = math.prod(shape)
        return Encoder(Residual(features, self.hidden, rngs), Gain(features))
