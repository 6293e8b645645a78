"""The encoder for CIFAR-100: `cnn`'s stem, under layers that learn more in a few epochs.

Its batch statistics come from training the prior, so it suits a learned prior and much data.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike

from pbcurl.architectures.cnn import Cnn, ConvTrunk
from pbcurl.models.operations import Maps
from pbcurl.settings import DataProfile, Settings

_MOMENTUM = 0.8  # of the batch statistics


class BatchNorm(nnx.Module):
    """Batch normalisation by matrix products, which a CPU runs far faster than Flax's means."""

    def __init__(self, width: int) -> None:
        self.scale = nnx.Param(jnp.ones(width))
        self.bias = nnx.Param(jnp.zeros(width))
        self.mean = nnx.BatchStat(jnp.zeros(width))
        self.variance = nnx.BatchStat(jnp.ones(width))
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


def _identity_kernel(key: jax.Array, shape: Sequence[int], dtype: DTypeLike) -> jax.Array:
    """Return a kernel that passes each input channel on. Any further outputs start at random.

    Flax has no such initialiser: its `delta_orthogonal` mixes the channels.
    """
    passed = min(shape[2:])
    kernel = nnx.initializers.variance_scaling(1 / 3, "fan_in", "normal")(key, shape, dtype)
    return kernel.at[..., :passed].set(0).at[1, 1, :passed, :passed].set(jnp.eye(passed))


class ResidualTrunk(ConvTrunk):
    kernel_init = staticmethod(_identity_kernel)
    activation = staticmethod(jax.nn.silu)
    pooled_layer = 1

    def make_norm(self, width: int, rngs: nnx.Rngs) -> BatchNorm:
        return BatchNorm(width)

    def global_pool(self, x: Maps) -> jax.Array:
        return x.mean((0, 1)) + x.max((0, 1))


class Resnet(Cnn):
    trunk_type = ResidualTrunk
    prototype_temperature = 0.1

    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        return {**super().defaults(settings, data), "model.hidden": (96, 128, 128, 320, 320)}
