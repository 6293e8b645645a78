"""Pairs of rows of one identity, and of two. An identity is a unit."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from pbcurl.certify.embedded import EmbeddedPart, Embeddings
from pbcurl.data.laws import GroupLaw
from pbcurl.data.units import Units, ranks_within, starts
from pbcurl.data.weights import ClassWeights
from pbcurl.streams import Stream
from pbcurl.uses.scores import pair_scores

_MOST_ROWS = 24  # of one unit, since its pairs grow as the square


class Pairs(NamedTuple):
    """Ordered pairs of distinct rows of one unit."""

    first: Int[np.ndarray, " pairs"]
    second: Int[np.ndarray, " pairs"]
    unit: Int[np.ndarray, " pairs"]

    def unit_means(self, values: np.ndarray) -> Float[np.ndarray, " units"]:
        return np.bincount(self.unit, values) / np.bincount(self.unit)


def pairs_within(units: Units, rng: np.random.Generator) -> Pairs:
    """List each unit's pairs. A large unit gives those of a few rows, drawn independently."""
    owner = np.repeat(np.arange(len(units)), units.sizes)
    shuffled = units.rows[np.lexsort((rng.random(len(owner)), owner))]
    kept = ranks_within(units.sizes) < _MOST_ROWS
    rows, owner = shuffled[kept], owner[kept]
    sizes = np.minimum(units.sizes, _MOST_ROWS)
    first = np.repeat(np.arange(len(rows)), sizes[owner])
    second = starts(sizes)[owner[first]] + ranks_within(sizes[owner])
    first, second = first[first != second], second[first != second]
    return Pairs(rows[first], rows[second], owner[first])


def pairs_of(embedded: EmbeddedPart) -> Pairs:
    """Return the pairs that every risk of this part is measured on."""
    fitter = embedded.fitter
    rng = Stream.PAIRS.generator(fitter.seed, int(fitter.forecasts))
    return pairs_within(embedded.part.examples.units, rng)


def stranger_scores(
    z: Embeddings,
    units: Units,
    classes: ClassWeights,
    n: int,
    rng: np.random.Generator,
    repeats: int = 1,
) -> Float[np.ndarray, "n repeats"]:
    """Draw two distinct units `n` times, and score `repeats` picks of a row of each.

    They are the anchor and the negative of the group law, so their strata are independent.
    """
    rows = GroupLaw(1, classes).sample(units, n, rng, repeats).rows
    return pair_scores(z, rows[:, 0], rows[:, -1]).reshape(n, repeats)
