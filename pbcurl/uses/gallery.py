"""Search: the stored rows of the prior split that a query is scored against."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from pbcurl.certify.embedded import Embeddings
from pbcurl.data.units import ranks_within
from pbcurl.uses.scores import all_scores, lengths, pair_scores, pieces

_ROUNDING = 1e-10  # of the largest possible score. Scores this close are a tie


class Neighbours(NamedTuple):
    """The nearest rows of the gallery to each query, the best first."""

    rows: Int[np.ndarray, "queries k"]  # of the data that the run was given, counted from 0
    scores: Float[np.ndarray, "queries k"]


@dataclass(frozen=True)
class Gallery:
    embeddings: Embeddings
    labels: Int[np.ndarray, " rows"]
    rows: Int[np.ndarray, " rows"]  # where each came from

    def __len__(self) -> int:
        return len(self.rows)

    def nearest(self, z: Embeddings, k: int) -> Neighbours:
        found = Neighbours(np.empty((len(z), k), np.int64), np.empty((len(z), k)))
        for at in pieces(len(z), len(self)):
            scores = all_scores(z[at], self._exact)
            best = np.argsort(-scores, kind="stable")[:, :k]
            found.rows[at], found.scores[at] = self.rows[best], np.take_along_axis(scores, best, 1)
        return found

    def class_rivals(
        self, z: Embeddings, y: Int[np.ndarray, " rows"]
    ) -> Float[np.ndarray, " rows"]:
        """Count, for each query, the rows of other classes that its own class's best does not beat.

        It is infinite where the query's class has no row with a score.
        """
        counts = np.empty(len(z))
        for at in pieces(len(z), len(self)):
            scores = all_scores(z[at], self._exact)
            own = self.labels == y[at, None]
            best = np.fmax.reduce(np.where(own, scores, np.nan), 1)
            beaten = scores < (best - self._rounding(z[at]))[:, None]
            counts[at] = np.where(np.isnan(best), np.inf, (~own & ~beaten).sum(1))
        return counts

    def target_rivals(
        self, z: Embeddings, queries: Int[np.ndarray, " pairs"], targets: Int[np.ndarray, " pairs"]
    ) -> Int[np.ndarray, " pairs"]:
        """Count, for each pair of rows of `z`, the gallery's rows that the target does not beat.

        It is quickest if the pairs of one query come together.
        """
        bars = np.nan_to_num(pair_scores(z, queries, targets), nan=-np.inf)
        starts = np.flatnonzero(np.diff(queries, prepend=-1))
        ends = np.r_[starts[1:], len(queries)]
        counts = np.empty(len(queries), np.int64)
        for at in pieces(len(starts), len(self)):
            asking = z[queries[starts[at]]]
            ranked = np.sort(all_scores(asking, self._exact))  # NaN comes last, and is never beaten
            runs = zip(ranked, self._rounding(asking), starts[at], ends[at], strict=True)
            for scores, rounding, start, end in runs:
                counts[start:end] = len(self) - scores.searchsorted(bars[start:end] - rounding)
        return counts

    @cached_property
    def _exact(self) -> Embeddings:
        return self.embeddings.astype(np.float64)

    def _rounding(self, z: Embeddings) -> Float[np.ndarray, " rows"]:
        """Return the gap within which scores tie: a matrix product may round equal ones apart."""
        return _ROUNDING * lengths(z) * self._longest

    @cached_property
    def _longest(self) -> float:
        return float(lengths(self.embeddings).max())


def spread_over(kinds: Int[np.ndarray, " rows"], size: int, rng: np.random.Generator) -> np.ndarray:
    """Pick `size` random rows: first one of each kind, and then each kind in its proportion."""
    shuffled = np.lexsort((rng.random(len(kinds)), kinds))
    counts = np.bincount(kinds)
    turn = ranks_within(counts) / counts[kinds[shuffled]]
    return np.sort(shuffled[np.lexsort((rng.random(len(kinds)), turn))[:size]])
