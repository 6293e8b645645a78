"""The encoder for CIFAR-100: `cnn`'s stem, under layers that learn more in a few epochs.

Its batch statistics come from training the prior, so it suits a learned prior and much data.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from pbcurl.architectures.cnn import Cnn, ImageTrunk, Stem
from pbcurl.models import operations
from pbcurl.models.layers import Conv, Encoder, Head
from pbcurl.models.operations import Maps
from pbcurl.settings import DataProfile, Settings

_MOMENTUM = 0.8  # of the batch statistics
_PROTOTYPE_TEMPERATURE = 0.1


class BatchNorm(nnx.Module):
    """Its moments are matrix products, which XLA runs far faster on a CPU than a reduction."""

    def __init__(self, width: int) -> None:
        self.scale, self.bias = nnx.Param(jnp.ones(width)), nnx.Param(jnp.zeros(width))
        self.mean, self.variance = nnx.BatchStat(jnp.zeros(width)), nnx.BatchStat(jnp.ones(width))
        self.use_running_average = False  # `nnx.Module.eval` sets it

    def __call__(self, x: Maps) -> Maps:
        rows = x.reshape(-1, x.shape[-1]).astype(jnp.float32)
        mean, variance = self.mean[...][None], self.variance[...][None]
        if not self.use_running_average:
            average = jnp.full((1, len(rows)), 1 / len(rows))
            mean = average @ rows
            variance = jnp.maximum(0, average @ rows**2 - mean**2)
            for running, latest in (self.mean, mean), (self.variance, variance):
                running[...] = _MOMENTUM * running[...] + (1 - _MOMENTUM) * latest[0]
        gain = jax.lax.rsqrt(variance + 1e-5) * self.scale[...][None]
        return ((rows - mean) * gain + self.bias[...][None]).reshape(x.shape).astype(x.dtype)


class ResidualTrunk(ImageTrunk):
    """The stem, and a convolution for each later width. Pooling follows the stem and the second."""

    def __init__(self, channels: int, widths: Sequence[int], mirror: bool, rngs: nnx.Rngs) -> None:
        super().__init__(Stem(channels, widths[0], rngs), mirror)
        self.convs = nnx.List([Conv(3, *pair, _as_identity, rngs) for pair in pairwise(widths)])
        self.norms = nnx.List([BatchNorm(width) for width in widths[1:]])

    def _features(self, x: jax.Array) -> jax.Array:
        max_pool = operations.current().max_pool
        x = max_pool(self.stem(x.transpose(1, 2, 0, 3)), 2)
        x = jax.nn.silu(x + self.stem.linear.bias[...].reshape(1, 1, 1, -1))  # type: ignore
        for depth, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            y = max_pool(conv(x), 2) if depth == 1 else conv(x)
            y = jax.nn.silu(norm(y))
            x = x + y if x.shape == y.shape else y
        return x.mean((0, 1)) + x.max((0, 1))


class Resnet(Cnn):
    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        return {**super().defaults(settings, data), "model.hidden": (96, 128, 128, 320, 320)}

    def build(self, shape: tuple[int, ...], classes: int, rngs: nnx.Rngs) -> nnx.Module:
        trunk = ResidualTrunk(shape[2], self.hidden, self.mirror, rngs)
        last = nnx.Linear(self.hidden[-1], self.width, rngs=rngs)
        prototypes = classes if self.prototypes else 0
        return Encoder(trunk, Head(last, prototypes, rngs, _PROTOTYPE_TEMPERATURE))


def _as_identity(key: jax.Array, shape: Any, dtype: Any = jnp.float32, *_: Any, **__: Any) -> Any:
    """A kernel that passes each input channel on. Any further outputs start at random.

    Flax has no such initialiser: its `delta_orthogonal` mixes the channels.
    """
    passed = min(shape[2:])
    kernel = nnx.initializers.variance_scaling(1 / 3, "fan_in", "normal")(key, shape, dtype)
    return kernel.at[..., :passed].set(0).at[1, 1, :passed, :passed].set(jnp.eye(passed))
