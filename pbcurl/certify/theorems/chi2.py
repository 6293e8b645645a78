"""The χ² bound of Nozawa, Germain and Guedj (2020), for tuples that overlap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pbcurl.bounds import chi2_bound
from pbcurl.certify.claim_settings import Subject
from pbcurl.certify.risk import Risk
from pbcurl.certify.sample import Sample
from pbcurl.certify.scopes.base import Independence
from pbcurl.certify.theorems.base import ClaimForecast, Theorem, TrainingBound


@dataclass(frozen=True)
class Chi2(Theorem):
    dependence: int

    name = "chi2"
    formula = "the χ² bound, r + √((1 + 2T)(χ² + 1)/(4mδ))"
    subjects = (Subject.POSTERIOR,)
    needs = Independence.UNCORRELATED
    family = ("chi2",)
    divergence_name = "log_chi2"

    @classmethod
    def prepare(cls, forecast: ClaimForecast) -> Self:
        return cls(forecast.sample.scope.dependence or 0)

    def applies(self, risk: Risk, subject: Subject, sample: Sample) -> bool:
        return super().applies(risk, subject, sample) and self.dependence == sample.scope.dependence

    @classmethod
    def m(cls, sample: Sample, t: int) -> int:
        """Every listed tuple counts, since the formula pays for T by itself."""
        return sample.tuples or 0

    def bound(self, means: Sequence[float], divergence: float, m: float, delta: float) -> float:
        return chi2_bound(means[0], divergence, int(m), delta, self.dependence)

    def lowest(self, m: float, delta: float) -> float:
        return self.bound([0.0], 0.0, m, delta)

    def price(self, forecast: ClaimForecast, m: float) -> float:
        return self.lowest(m, forecast.delta) / 2  # its gap grows as δ^(−1/2)

    def aim(self, m: float, delta: float) -> TrainingBound:
        return TrainingBound(m, math.log((1 + 2 * self.dependence) / 4) - math.log(delta))
