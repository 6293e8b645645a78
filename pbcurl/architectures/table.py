"""An encoder for tables: the features themselves, beside a network's score for each class.

The scores start at zero. So untrained, the linear classifier on this embedding is logistic
regression on the table, and training can only be kept if it adds to that.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from pbcurl.architectures.base import Architecture
from pbcurl.architectures.mlp import DenseTrunk
from pbcurl.data.rows import Rows
from pbcurl.models import operations
from pbcurl.models.layers import Encoder, Fitted, FittedTrunk, spread_sample
from pbcurl.settings import DataProfile, Settings, clipped

_RAMPS = 12  # the most for one feature
_SPARE_RAMPS = 128  # the most in all, beyond one for each feature
_INSET = 0.25  # of a knot, as a share of the gap between the two values around it
_SPIKES_PER_FEATURE, _MOST_SPIKES = 32, 256
_FITTED_VALUES = 2**24
_FEWEST_REPEATS = 3  # of a value, for it to get a spike


class Basis(nnx.Module):
    """Bounded functions of single features, so that a network can cut a column as a tree does.

    Ramps rise between a feature's quantiles (Gorishniy et al. 2022). Spikes mark the values that
    repeat, such as a round sum or a code. A rare category is one ramp, and so looms no larger than
    a common one.
    """

    def __init__(self, features: int) -> None:
        self.ramps = min(features * _RAMPS, features + _SPARE_RAMPS)
        self.size = self.ramps + min(features * _SPIKES_PER_FEATURE, _MOST_SPIKES)
        self.feature = Fitted(np.zeros(self.size, np.int32))
        self.middle, self.slope, self.height = (
            Fitted(np.zeros(self.size, np.float32)) for _ in range(3)
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        along = (x[:, self.feature[...]] - self.middle[...][None]) * self.slope[...][None]
        ramps, spikes = jnp.split(jnp.clip(along, -1, 1), [self.ramps], 1)
        shapes = jnp.concatenate([ramps, 1 - jnp.abs(spikes)], 1)
        return (shapes * self.height[...][None]).astype(x.dtype)

    def fit(self, x: np.ndarray) -> None:
        columns = [np.unique(column, return_counts=True) for column in x.T]
        table = np.zeros((self.size, 4))  # a function that is not needed keeps the height 0
        ramps = _ramps([values for values, _ in columns], self.ramps)
        spikes = _spikes(columns)[: self.size - self.ramps]
        for at, row in *enumerate(ramps), *enumerate(spikes, self.ramps):
            table[at] = row
        fitted = self.feature, self.middle, self.slope, self.height
        for variable, array in zip(fitted, table.T, strict=True):
            variable.set_value(array.astype(variable.dtype))


Function = tuple[int, float, float, float]  # its feature, middle, slope and height


def _ramps(columns: list[np.ndarray], room: int) -> list[Function]:
    """Return at most `room` ramps, given each feature's distinct values.

    A ramp's ends are moved inwards from two of those values, so that no knot is a cell. It is still
    at its bottom and its top on the same rows.
    """
    found = []
    gaps = np.array([len(values) - 1 for values in columns])
    each = max(n for n in range(1, _RAMPS + 1) if gaps.clip(0, n).sum() <= room)
    for feature, count in enumerate(gaps.clip(0, each)):
        values = columns[feature].tolist()
        ranks = np.linspace(0, len(values) - 1, count + 1).round().astype(int)
        for first, last in pairwise(ranks.tolist()):
            low = values[first] + _INSET * (values[first + 1] - values[first])
            high = values[last] - _INSET * (values[last] - values[last - 1])
            found.append((feature, (low + high) / 2, 2 / max(high - low, 1e-6), count**-0.5))
    return found


def _spikes(columns: list[tuple[np.ndarray, np.ndarray]]) -> list[Function]:
    """Return spikes, the commonest first, given each feature's distinct values and their counts.

    A feature gets none unless most of its rows hold a value that repeats.
    """
    found = []
    for feature, (values, counts) in enumerate(columns):
        if len(values) > 2 and counts[counts >= _FEWEST_REPEATS].sum() > counts.sum() / 2:
            gaps = np.diff(values, prepend=-np.inf, append=np.inf)
            slopes = 1 / np.minimum(gaps[1:], gaps[:-1]).clip(1e-6)
            found += [
                (n, (feature, v, s, 1.0)) for n, v, s in zip(counts, values, slopes, strict=True)
            ]
    return [spike for n, spike in sorted(found, reverse=True) if n >= _FEWEST_REPEATS]


class TableTrunk(FittedTrunk):
    def __init__(self, features: int, hidden: Sequence[int], rngs: nnx.Rngs) -> None:
        self.basis = Basis(features)
        widths = [self.basis.size, *hidden]
        self.hidden = DenseTrunk(widths, rngs)
        self.width = widths[-1]

    def __call__(self, x: jax.Array) -> jax.Array:
        x = x.reshape(len(x), -1)
        return jnp.concatenate([x, self.hidden(self.basis(x))], 1)

    def fit(self, x: Rows) -> None:
        sample = spread_sample(x, _FITTED_VALUES)
        self.basis.fit(sample.reshape(len(sample), -1))


class Scores(nnx.Module):
    """A head that passes the first `features` inputs on, and scores the classes by the rest."""

    def __init__(self, features: int, width: int, classes: int, rngs: nnx.Rngs) -> None:
        self.features = features
        self.linear = nnx.Linear(width, classes, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, both: jax.Array) -> jax.Array:
        scores = operations.current().dense(self.linear, both[:, self.features :])
        return jnp.concatenate([both[:, : self.features], scores], 1)


class Table(Architecture):
    @classmethod
    def implied(cls, given: Settings) -> Settings:
        return {"prior.name": "supervised"}

    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        return {
            "model.hidden": (64,),
            "model.dim": None,
            "model.norm_bound": None,
            "prior.batch": 384,
            "prior.lr": 0.01,
            "prior.weight_decay": 1.0,
            "prior.steps": clipped(data.rows // 30, 600, 3000),
        }

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if settings["prior.name"] != "supervised":
            yield "prior=supervised trains model=table, and no other prior does."

    def build(self, shape: tuple[int, ...], classes: int, rngs: nnx.Rngs) -> nnx.Module:
        features = math.prod(shape)
        trunk = TableTrunk(features, self.hidden, rngs)
        return Encoder(trunk, Scores(features, trunk.width, classes, rngs))
