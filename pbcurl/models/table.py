"""For classifying a table: the features themselves, beside a network's score for each class.

The scores start at zero. So untrained, the linear classifier on this embedding is logistic
regression on the table, and training can only be kept if it adds to that.
"""

from collections.abc import Sequence
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from pbcurl.models import operations
from pbcurl.models.layers import Encoder, Fitted
from pbcurl.models.mlp import DenseTrunk

_RAMPS, _CURVES = 24, 2  # for each feature
_MOST_CURVED = 256  # features. More are likely pixels or embeddings, which gain nothing from it


class Curves(nnx.Module):
    """Learned piecewise-linear functions of each feature alone (Gorishniy et al. 2022).

    They let a network use a sharp step in a skewed column, as a tree does.
    """

    def __init__(self, features: int) -> None:
        self.starts = Fitted(np.zeros((features, _RAMPS), np.float32))
        self.slopes = Fitted(np.zeros((features, _RAMPS), np.float32))
        self.heights = nnx.Param(np.zeros((features, _RAMPS, _CURVES), np.float32))

    def __call__(self, x: jax.Array) -> jax.Array:
        ramps = jnp.clip((x[:, :, None] - self.starts[...][None]) * self.slopes[...][None], 0, 1)
        curves = jnp.einsum("nfr,frc->nfc", ramps.astype(x.dtype) - 0.5, self.heights[...])
        return curves.reshape(len(x), -1)

    def fit(self, x: np.ndarray) -> None:
        """Put the ramps between quantiles of each feature's distinct values."""
        levels = np.linspace(0, 1, _RAMPS + 1)
        knots = np.array([np.quantile(np.unique(c), levels, method="nearest") for c in x.T])
        widths = np.diff(knots)
        self.starts.set_value(np.float32(knots[:, :-1]))
        self.slopes.set_value(np.float32(1 / np.where(widths > 1e-6, widths, np.inf)))


class TableTrunk(nnx.Module):
    def __init__(self, features: int, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        self.curves = Curves(features) if features <= _MOST_CURVED else None
        widths = [features * (1 + _CURVES if self.curves else 1), *hidden]
        self.hidden = DenseTrunk([nnx.Linear(*pair, rngs=rngs) for pair in pairwise(widths)])
        self.width = widths[-1]

    def __call__(self, x: jax.Array) -> jax.Array:
        x = x.reshape(len(x), -1)
        read = jnp.concatenate([x, self.curves(x)], 1) if self.curves else x
        return jnp.concatenate([x, self.hidden(read)], 1)


class Scores(nnx.Module):
    def __init__(self, features: int, width: int, classes: int, rngs: nnx.Rngs) -> None:
        self.features, zeros = features, nnx.initializers.zeros
        self.linear = nnx.Linear(features + width, classes, kernel_init=zeros, rngs=rngs)

    def __call__(self, both: jax.Array) -> jax.Array:
        scores = operations.current().dense(self.linear, both)
        return jnp.concatenate([both[:, : self.features], scores], 1)


def table(features: int, hidden: Sequence[int], classes: int, rngs: nnx.Rngs) -> Encoder:
    trunk = TableTrunk(features, hidden, rngs)
    return Encoder(trunk, Scores(features, trunk.width, classes, rngs))
