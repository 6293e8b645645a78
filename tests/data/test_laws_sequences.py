"""The sequence law."""

import itertools

import numpy as np
import pytest

from pbcurl.data.laws import SequenceLaw
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.units import Units
from pbcurl.data.weights import ClassWeights
from pbcurl.errors import DataError
from pbcurl.uses.embed import tuple_losses
from tests.helpers import blobs, divided


def test_the_sequence_law_matches_enumeration(rng):
    sizes, b = np.array([3, 5, 4, 3, 4, 6, 3]), 2
    unit = np.repeat(np.arange(7), sizes)
    units = Units.index((unit >= 3).astype(int), unit, 2)
    law = SequenceLaw(b, ClassWeights.of(units.counts, "shares"))
    z, rows = rng.normal(size=(len(unit), 2)), np.split(np.arange(len(unit)), np.cumsum(sizes))
    classes, truth = [{0, 1, 2}, {3, 4, 5, 6}], 0
    for c, d in itertools.product(range(2), repeat=2):
        losses = [
            np.mean(
                [
                    z[i] @ (z[i + 1] + z[i + 2] - z[j] - z[k]) <= 0
                    for i, j, k in itertools.product(rows[own][:-b], rows[u], rows[v])
                ]
            )
            for own in classes[c]
            for u, v in itertools.combinations(classes[d] - {own}, 2)
        ]
        truth += law.classes.rho[c] * law.classes.rho[d] * np.mean(losses)
    sampled = tuple_losses(z, law.sample(units, 300_000, rng), b).mean()
    assert sampled == pytest.approx(truth, abs=0.003)
    assert (law.t, law.floor) == (3, 0)


def test_a_sequence_too_short_for_b_is_named_with_the_b_that_fits():
    x, y = blobs(classes=2, each=10)
    groups = np.array(["long a", "long b"])[y]
    groups[[0, 2]] = "short"
    with pytest.raises(DataError, match=r"'short' \(2\).*b=1"):
        divided(from_arrays(x, y, groups), {"tuples": "sequence"})
