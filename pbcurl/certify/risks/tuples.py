"""What the risks of tuples share: margins, and sampling where tuples are too many to list."""

from abc import abstractmethod

import numpy as np
from jaxtyping import Float, Int

from pbcurl.certify.estimate import Losses
from pbcurl.certify.evidence import Embeddings, Evidence, Part
from pbcurl.certify.risks.base import Risk, Sampling
from pbcurl.certify.sample import Sample
from pbcurl.data.tuples import Tuples
from pbcurl.streams import Stream

_CHUNK_VALUES = 2**17  # gathered at a time, to stay in cache
_BLOCKS_AT_ONCE = 100_000


class TupleRisk(Risk):
    k: int = 1  # negative blocks in a tuple

    @abstractmethod
    def draw(self, sample: Sample, part: Part, n: int, rng: np.random.Generator) -> Tuples:
        """`n` independent comparisons, whose mean loss is the empirical risk."""

    @abstractmethod
    def score(self, sample: Sample, z: Embeddings, tuples: Tuples) -> Float[np.ndarray, " tuples"]:
        """Each tuple's loss."""

    def stream(self, seed: int) -> np.random.Generator:
        return Stream.NETWORK_ESTIMATE.generator(seed)

    def losses(self, evidence: Evidence, sampling: Sampling, seed: int) -> Losses:
        sample, part, z = evidence.sample, evidence.part, evidence.compared_z
        if sampling.draws is None:
            assert part.listed is not None
            return Losses(self.score(sample, z, part.listed)[:, None])
        rng, size, values = self.stream(seed), max(1, _BLOCKS_AT_ONCE // self.k), []
        for start in range(0, sampling.draws, size):
            tuples = self.draw(sample, part, min(size, sampling.draws - start), rng)
            values.append(self.score(sample, z, tuples))
        return Losses(np.concatenate(values)[:, None])


def margins(
    z: Embeddings, rows: Int[np.ndarray, "tuples members"], b: int
) -> Float[np.ndarray, "tuples k"]:
    """f(x)·(mean f(x⁺) − mean f(x⁻_i)) in float64, for tuples whose members are these rows."""
    result = np.empty((len(rows), (rows.shape[1] - 1) // b - 1))
    size = max(1, _CHUNK_VALUES // (rows.shape[1] * z.shape[1]))
    with np.errstate(invalid="ignore"):
        for start in range(0, len(rows), size):
            members = z.take(rows[start : start + size].T, 0).astype(np.float64)
            sums = members[1:].reshape(-1, b, *members.shape[1:]).sum(1)
            result[start : start + size] = np.einsum("nd,knd->nk", members[0], sums[0] - sums[1:])
    # An infinite margin comes from an embedding that overflowed, so it says nothing either.
    return np.where(np.isfinite(result), result / b, np.nan)
