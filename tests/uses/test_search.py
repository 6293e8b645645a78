"""Search, against brute force and in whole runs."""

from itertools import permutations

import numpy as np
import pytest
from matplotlib.figure import Figure

from pbcurl.data.laws import ClassLaw, GroupLaw
from pbcurl.uses.gallery import Gallery
from pbcurl.uses.search import Miss, Search
from tests.uses.helpers import Y, coarse, embedded_with, score, weighted


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("k", [1, 3])
def test_search_by_brute_force(seed, k):
    rng = np.random.default_rng(seed)
    z, stored, labels = coarse(rng, 16), coarse(rng, 9), rng.integers(1 + seed % 2, size=9)
    gallery = Gallery(stored, labels, np.arange(9))

    def misses_class(row):
        own = [s for g in stored[labels == Y[row]] if not np.isnan(s := score(z[row], g))]
        return (
            not own or sum(not score(z[row], g) < max(own) for g in stored[labels != Y[row]]) >= k
        )

    def misses_target(query, target):
        return sum(not score(z[query], g) < score(z[query], z[target]) for g in stored) >= k

    assert Miss(Search(), k).exact(
        embedded_with(z, ClassLaw, Search().fit, gallery)
    ) == pytest.approx(weighted(lambda rows: np.mean([misses_class(row) for row in rows])))
    assert Miss(Search(), k).exact(
        embedded_with(z, GroupLaw, Search().fit, gallery)
    ) == pytest.approx(
        weighted(lambda rows: np.mean([misses_target(*pair) for pair in permutations(rows, 2)]))
    )


@pytest.mark.parametrize("law", [ClassLaw, GroupLaw])
def test_a_constant_network_always_misses(law, rng):
    z = np.tile(np.float32(rng.normal(size=77)), (16, 1))
    gallery = Gallery(z[:9], np.arange(9) % 2, np.arange(9))
    assert Miss(Search(), 4).exact(embedded_with(z, law, Search().fit, gallery)) == 1


def test_the_recall_chart_marks_each_claim_on_search_at_or_below_its_bound(matcher):
    axes = Figure().subplots()
    Search().mark(axes, Search.own(matcher.certificate.claims))
    marks = dict(zip(*axes.lines[0].get_data(), strict=True))
    assert set(marks) == {1, 7}
    for k, recall in marks.items():
        assert 0 <= 1 - matcher.certificate.claim(f"miss{k}").bound - recall <= 0.001
