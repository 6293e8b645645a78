"""The examples of each training step, as indices, and the tuples that they form.

A step's batch depends on the step's number alone, so a resumed run sees the same batches.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pbcurl import devices
from pbcurl.certify.embedded import Part
from pbcurl.data.laws import Law
from pbcurl.data.tuples import Tuples
from pbcurl.data.units import Units, ranks_within
from pbcurl.learn.losses import Comparisons
from pbcurl.models.gaussian import Weights
from pbcurl.models.network import Network
from pbcurl.settings import PosteriorConfig
from pbcurl.streams import Stream, key_data

Generators = Callable[[int], np.random.Generator]  # an independent generator for each round


class Batch(NamedTuple):
    """One step's draw, or several steps' along a first axis."""

    rows: Any  # (members, groups) in a batch, or (tuples, members) for fixed tuples
    labels: Any  # equal where the classes are equal
    key: Any  # for augmentation, dropout and weight noise


class Batches(ABC):
    """Batches made a round at a time, a round being about one pass over the data."""

    anchors: int  # tuples in a step

    def __init__(self, generators: Generators, steps_per_round: int) -> None:
        self._generators = generators
        self._steps_per_round = steps_per_round
        self._round = functools.lru_cache(maxsize=1)(self._make_round)

    def take(self, start: int, count: int) -> Batch:
        """The batches of `count` steps from step `start` on."""
        first, skip = divmod(start, self._steps_per_round)
        last = (start + count - 1) // self._steps_per_round
        rounds = [self._round(number) for number in range(first, last + 1)]
        if len(rounds) > 1:
            rounds = [Batch(*map(np.concatenate, zip(*rounds, strict=True)))]
        return Batch(*(part[skip : skip + count] for part in rounds[0]))

    def _make_round(self, number: int) -> Batch:
        rng = self._generators(number)
        rows, labels = self._draw(rng)
        return Batch(
            np.asarray(rows, np.int32), np.asarray(labels, np.int32), key_data(rng, len(rows))
        )

    @abstractmethod
    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return one round's rows and labels."""


class Shuffled(Batches):
    """Passes over so many rows, each pass in a new order. There are no labels."""

    def __init__(self, rows: int, size: int, generators: Generators) -> None:
        self._count = rows
        self.anchors = min(size, rows)
        super().__init__(generators, rows // self.anchors)

    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        order = rng.permutation(self._count)[: self._steps_per_round * self.anchors]
        return order.reshape(-1, self.anchors), np.zeros(self._steps_per_round)


class InBatch(Batches):
    """Batches in which each example is embedded once, as an anchor, a positive and a negative.

    A batch is groups of 1 + b rows that the law takes to be alike. An anchor's positives are the
    rest of its group, and its negative blocks come from the `k` following groups, or from all the
    others. The groups' classes are independent draws from ρ, so collisions have their true rate τ.
    A class's units are dealt from a shuffled deck, so they repeat only once it runs out.
    """

    def __init__(
        self, law: Law, units: Units, size: int, k: int | None, generators: Generators
    ) -> None:
        self._law = law
        self._units = units
        self._members = 1 + law.b
        self._groups, self._k = batch_groups(size, law.b, k)
        self.anchors = self._groups * self._members
        super().__init__(generators, max(1, len(units) // (self._groups * law.sides[0])))

    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        units = self._units
        labels = self._law.classes.draw(rng, self._steps_per_round * self._groups)
        turn = np.empty_like(labels)
        turn[np.argsort(labels, kind="stable")] = ranks_within(np.bincount(labels))
        place = turn[:, None] * self._law.sides[0] + np.arange(self._law.sides[0])
        deck = np.argsort(units.labels + rng.random(len(units)) / 2)
        dealt = deck[units.first_unit[labels, None] + place % units.counts[labels, None]]
        rows = self._law.positives(units, dealt, rng).reshape(-1, self._groups, self._members)
        return rows.transpose(0, 2, 1), labels.reshape(-1, self._groups)

    def embed(self, network: Network, weights: Weights, x: jax.Array, batch: Batch) -> Comparisons:
        z = network.fit(weights, devices.shard(x[batch.rows.ravel()]))
        return self.compare(z.reshape(*batch.rows.shape, -1), batch.labels)

    def compare(self, z: jax.Array, labels: jax.Array) -> Comparisons:
        """Form the tuples of one batch from its embeddings of shape (members, groups, dim)."""
        blocks = (z.sum(0, keepdims=True) - z) / self._law.b  # each member's group, less itself
        scores = _following(z @ blocks.transpose(0, 2, 1), self._k)
        margins = (scores[..., :1] - scores[..., 1:]).reshape(self.anchors, self._k)
        collision = _following(labels[:, None] == labels[None], self._k)[:, 1:]
        return Comparisons(
            margins,
            jnp.tile(collision, (self._members, 1)),
            z.reshape(self.anchors, -1),
            jnp.tile(labels, self._members),
            scores.reshape(self.anchors, -1),
        )


def batch_groups(size: int, b: int, k: int | None) -> tuple[int, int]:
    """The groups in a batch of about `size` anchors, and the negative blocks of each anchor."""
    groups = max(-(-size // (1 + b)), 1 + (k or 1))
    return groups, k or groups - 1


def _following(square: jax.Array, k: int) -> jax.Array:
    """out[…, i, s] = square[…, i, (i + s) mod n] for s ≤ k, by reshaping and with no gather."""
    *lead, n, _ = square.shape
    doubled = jnp.concatenate([square, square], -1).reshape(*lead, -1)
    padded = jnp.pad(doubled, [(0, 0)] * len(lead) + [(0, n)])
    return padded.reshape(*lead, n, 2 * n + 1)[..., : k + 1]


class FixedTuples(Shuffled):
    """The paper's way: passes over one list of tuples, each member embedded for its tuple."""

    def __init__(self, tuples: Tuples, b: int, size: int, generators: Generators) -> None:
        self._b = b
        self._rows = tuples.rows.astype(np.int32)
        self._labels = np.hstack([np.zeros((len(tuples), 1), np.int32), ~tuples.collision])
        super().__init__(len(tuples), size, generators)

    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        order, _ = super()._draw(rng)
        return self._rows.take(order, 0), self._labels.take(order, 0)

    def embed(self, network: Network, weights: Weights, x: jax.Array, batch: Batch) -> Comparisons:
        anchors, others = (devices.shard(x[r.ravel()]) for r in jnp.split(batch.rows, [1], 1))
        return self.compare(network.fit_products(weights, anchors, others), batch.labels)

    def compare(self, products: jax.Array, labels: jax.Array) -> Comparisons:
        """Form the tuples from each anchor's products with its tuple's other members."""
        scores = products.reshape(self.anchors, -1, self._b).mean(-1)
        return Comparisons(scores[:, :1] - scores[:, 1:], labels[:, 1:] == labels[:, :1])


TupleBatches = InBatch | FixedTuples  # their `embed` turns a batch of the data into tuples


def bound_batches(
    law: Law, part: Part, settings: PosteriorConfig, k: int | None, seed: int
) -> TupleBatches:
    """Return the batches for training on the bound split."""
    generators = functools.partial(Stream.POSTERIOR.generator, seed)
    if settings.batches == "fixed" and part.listed:
        return FixedTuples(part.listed, law.b, settings.batch, generators)
    return InBatch(
        *law.for_training(part.compared, part.compared.units), settings.batch, k, generators
    )
