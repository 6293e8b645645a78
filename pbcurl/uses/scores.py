"""The score of two examples is the dot product of their embeddings, in float64."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int

from pbcurl.certify.embedded import Embeddings

_AT_ONCE = 2**21  # a matrix of scores is never held whole


def pieces(rows: int, width: int) -> Iterator[slice]:
    """Cut the rows into slices, each short enough to hold `width` numbers for every row."""
    size = max(1, _AT_ONCE // width)
    return (slice(start, start + size) for start in range(0, rows, size))


def pair_scores(
    z: Embeddings, first: Int[np.ndarray, " pairs"], second: Int[np.ndarray, " pairs"]
) -> Float[np.ndarray, " pairs"]:
    """Score `z[first]` against `z[second]`, pair by pair."""
    parts = (row_scores(z[first[at]], z[second[at]]) for at in pieces(len(first), 16 * z.shape[1]))
    return np.concatenate([np.empty(0), *parts])


def row_scores(a: Embeddings, b: Embeddings) -> Float[np.ndarray, " rows"]:
    """Score each row of `a` against the same row of `b`."""
    with np.errstate(invalid="ignore"):
        return known(np.einsum("nd,nd->n", a.astype(np.float64), b.astype(np.float64)))


def all_scores(a: Embeddings, b: Embeddings) -> Float[np.ndarray, "rows others"]:
    """Score every row of `a` against every row of `b`."""
    with np.errstate(invalid="ignore"):
        return known(a.astype(np.float64) @ b.astype(np.float64, copy=False).T)


def lengths(z: Embeddings) -> Float[np.ndarray, " rows"]:
    """Return the embeddings' norms, with 0 for one that overflowed."""
    return np.nan_to_num(np.linalg.norm(z.astype(np.float64), axis=1), posinf=0)


def largest_usual_score(z: Embeddings) -> float:
    """Return the scale of their scores, which a few outliers do not move. It is never 0."""
    return max(float(np.quantile(lengths(z), 0.9)) ** 2, 1e-30)


def known(scores: np.ndarray) -> np.ndarray:
    """Replace each infinite score, which comes from an embedding that overflowed, by NaN."""
    return np.where(np.isfinite(scores), scores, np.nan)
