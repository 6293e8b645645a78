"""The class weights ρ, and the number m of independent comparisons that a split is worth."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class ClassWeights:
    """ρ, as whole numbers in proportion, so that `m` can be computed exactly."""

    weights: tuple[int, ...]

    @classmethod
    def of(cls, counts: np.ndarray, rho: str) -> "ClassWeights":
        """Equal weights if `rho` is "uniform", and else the classes' shares of these counts."""
        weights = np.ones_like(counts) if rho == "uniform" else counts
        return cls(tuple((weights // np.gcd.reduce(weights)).tolist()))

    @cached_property
    def rho(self) -> np.ndarray:
        return np.array(self.weights) / sum(self.weights)

    @property
    def tau(self) -> float:
        """The probability that two independent draws are the same class."""
        return sum(w * w for w in self.weights) / sum(self.weights) ** 2

    def draw(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        edges = np.cumsum(self.weights)
        return np.searchsorted(edges, rng.integers(edges[-1], size=shape), side="right")

    def whole_m(self, counts: np.ndarray, t: int) -> int:
        """min over c of ⌊⌊n_c/t⌋/ρ_c⌋, for comparisons that use `t` units: the kl form's m."""
        total = sum(self.weights)
        return min(n // t * total // w for n, w in zip(counts.tolist(), self.weights, strict=True))

    def real_m(self, counts: np.ndarray, t: int) -> float:
        """min over c of n_c/(t·ρ_c), rounded down: the m of Catoni's form and of a hold-out."""
        total = sum(self.weights)
        pairs = zip(counts.tolist(), self.weights, strict=True)
        exact = min(Fraction(n * total, t * w) for n, w in pairs)
        return float(exact) if float(exact) <= exact else math.nextafter(float(exact), 0)


ONE_CLASS = ClassWeights((1,))
