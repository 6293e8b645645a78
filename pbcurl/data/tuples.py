"""Tuples as positions in the data, never copies of it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tuples:
    rows: np.ndarray  # (n, 1 + b + k·b): the anchor, its positives, then the negative blocks
    collision: np.ndarray  # (n, k): whether a negative block has the anchor's class

    def __len__(self) -> int:
        return len(self.rows)

    def sample(self, n: int, rng: np.random.Generator) -> "Tuples":
        """`n` independent picks of a tuple, each with one of its negative blocks at random."""
        k = self.collision.shape[1]
        b = (self.rows.shape[1] - 1) // (1 + k)
        chosen = rng.integers(len(self), size=(n, 1))
        block = rng.integers(k, size=(n, 1))
        negatives = self.rows[chosen, 1 + b * (1 + block) + np.arange(b)]
        rows = np.hstack([self.rows[chosen[:, 0], : 1 + b], negatives])
        return Tuples(rows, self.collision[chosen, block])
