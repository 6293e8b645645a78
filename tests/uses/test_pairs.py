"""Pairs of rows of one unit."""

import numpy as np

from pbcurl.uses.pairs import pairs_within
from tests.helpers import units_of


def test_a_large_unit_gives_an_unbiased_few_of_its_pairs(rng):
    units, seen = units_of([2], size=60), np.zeros((120, 120))
    for _ in range(400):
        pairs = pairs_within(units, rng)
        np.add.at(seen, (pairs.first, pairs.second), 1)
    assert not seen[:60, 60:].any() and not seen.trace() and len(pairs.unit) == 2 * 24 * 23
    counts = seen[:60, :60][~np.eye(60, dtype=bool)]
    assert counts.std() < 1.2 * counts.mean() ** 0.5
