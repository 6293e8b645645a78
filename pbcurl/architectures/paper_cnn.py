"""The CIFAR-100 network of Nozawa, Germain and Guedj (2020), with their initial weights."""

import math
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
from flax import nnx

from pbcurl.architectures.base import Architecture
from pbcurl.models import operations
from pbcurl.models.layers import Conv, Encoder, Head, uniform
from pbcurl.settings import DataProfile, Settings


class Block(nnx.Module):
    """A 5×5 convolution, ReLU and 3×3 max-pooling.

    Pooling commutes with the bias and the ReLU, so it goes first and leaves them less to do.
    """

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.conv = Conv(5, inputs, outputs, uniform(0.1), rngs)
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, x: jax.Array) -> jax.Array:
        current = operations.current()
        return current.activate(current.max_pool(self.conv(x), 3), self.bias[...])


class PaperTrunk(nnx.Module):
    def __init__(self, channels: int, widths: Sequence[int], rngs: nnx.Rngs) -> None:
        self.first = Block(channels, widths[0], rngs)
        self.second = Block(widths[0], widths[1], rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        maps = self.second(self.first(x.transpose(1, 2, 0, 3)))
        return maps.transpose(2, 0, 1, 3).reshape(len(x), -1)


class PaperCnn(Architecture):
    smallest_image = 15

    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        return {"model.hidden": (64, 64), "model.dim": 100}

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if len(self.hidden) != 2:
            yield "model=paper_cnn has a fixed depth, so model.hidden needs two widths."

    def build(self, shape: tuple[int, ...], classes: int, rngs: nnx.Rngs) -> nnx.Module:
        pixels = math.prod(((side - 3) // 2 - 3) // 2 for side in shape[:2])
        features = pixels * self.hidden[-1]
        last = nnx.Linear(features, self.width, kernel_init=uniform(2 / features), rngs=rngs)
        return Encoder(PaperTrunk(shape[2], self.hidden, rngs), Head(last, 0, rngs))
