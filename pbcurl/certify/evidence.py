"""What one network makes of one part of the data. A `Risk` reads its losses from this."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from pbcurl.certify.sample import Sample
from pbcurl.data.dataset import Examples
from pbcurl.data.rows import Rows
from pbcurl.data.tuples import Tuples

Embeddings = Float[np.ndarray, "rows dim"]
ClassMeans = Float[np.ndarray, "classes dim"]
_CHUNK_SCORES = 2**21  # the score matrix is never held whole


@dataclass(frozen=True)
class Part:
    """A split, a validation share or a test set."""

    examples: Examples
    compared: Examples  # what tuples are drawn from: those same examples, or views of them
    listed: Tuples | None = None  # a fixed list of tuples of `compared`


@dataclass(frozen=True)
class Evidence:
    """Each array is computed when a risk first asks for it."""

    sample: Sample
    part: Part
    embed: Callable[[Rows], Embeddings]
    class_means: Callable[[], ClassMeans]

    @cached_property
    def z(self) -> Embeddings:
        return self.embed(self.part.examples.x)

    @cached_property
    def compared_z(self) -> Embeddings:
        part = self.part
        return self.z if part.compared is part.examples else self.embed(part.compared.x)

    @cached_property
    def rivals(self) -> Int[np.ndarray, " rows"]:
        return count_rivals(self.z, self.part.examples.y, self.class_means())

    def with_means(self, means: ClassMeans) -> "Evidence":
        """The same embeddings, scored by another classifier."""
        return replace(self, embed=lambda _: self.z, class_means=lambda: means)


def count_rivals(
    z: Embeddings, y: Int[np.ndarray, " rows"], means: ClassMeans
) -> Int[np.ndarray, " rows"]:
    """For each row, the other classes that its own does not strictly beat by f(x)·μ_c."""
    # Equal means are scored once: a matrix product may round equal columns differently.
    distinct, column, copies = np.unique(means, axis=0, return_inverse=True, return_counts=True)
    true_column, repeated = column.ravel()[y], np.flatnonzero(copies > 1)
    counts, size = np.empty(len(z), np.int64), max(1, _CHUNK_SCORES // len(distinct))
    with np.errstate(invalid="ignore"):
        for start in range(0, len(z), size):
            rows = slice(start, start + size)
            scores = z[rows].astype(np.float64) @ distinct.T
            score = np.take_along_axis(scores, true_column[rows, None], 1)
            beaten = scores < np.where(np.isfinite(score), score, np.nan)
            total = beaten.sum(1) + beaten[:, repeated] @ (copies[repeated] - 1)
            counts[rows] = len(means) - 1 - total
    return counts
