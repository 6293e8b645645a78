"""How the tuples of sequences are laid out in a list."""

import itertools

import numpy as np
import pytest

from pbcurl.data.laws import SequenceLaw
from pbcurl.data.layouts import disjoint_layout, paper_layout
from pbcurl.data.weights import ClassWeights
from tests.helpers import units_of


@pytest.mark.parametrize(("b", "k", "memory"), [(1, 1, 0), (2, 1, 3), (2, 3, 1)])
def test_tuples_more_than_t_apart_hold_no_frames_that_depend_on_each_other(rng, b, k, memory):
    units = units_of([3, 2], size=40)
    rows = disjoint_layout(units, b, k, memory + b).rows
    assert len(rows) == 5 * ((40 - b - k * b * (memory + b)) // (1 + k * b)) > 0
    np.testing.assert_array_equal(np.diff(rows[:, : 1 + b]), 1)
    assert np.ptp(np.bincount(rows[:, 0] // 40)) == 0  # every sequence has its share of anchors
    assert not np.ptp(rows // 40, axis=1).any()
    for i, j in itertools.combinations(range(len(rows)), 2):
        related = (rows[i, :, None] // 40 == rows[j] // 40) & (
            abs(rows[i, :, None] - rows[j]) <= memory
        )
        assert j - i <= memory + b or not related.any()


def test_the_papers_layout_has_43_tuples_in_a_recording(rng):
    law = SequenceLaw(2, ClassWeights((1, 1)))
    tuples = paper_layout(units_of([2, 2], size=45), law, 4, rng)
    assert tuples.rows.shape == (4 * 43, 11)
    np.testing.assert_array_equal(tuples.rows[:, 0] // 45, tuples.rows[:, 2] // 45)
