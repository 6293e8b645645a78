"""Choosing the rows of a gallery."""

import numpy as np

from pbcurl.uses.gallery import spread_over


def test_a_gallery_has_every_kind_before_it_follows_their_shares(rng):
    kinds = np.repeat([0, 1, 2], [900, 99, 1])
    assert np.bincount(kinds[spread_over(kinds, 3, rng)]).tolist() == [1, 1, 1]
    assert np.bincount(kinds[spread_over(kinds, 101, rng)]).tolist() == [90, 10, 1]
