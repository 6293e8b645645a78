"""The kl form (Seeger 2002; Maurer 2004), which needs nothing fixed in advance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pbcurl.bounds import kl_bound
from pbcurl.certify.sample import Sample
from pbcurl.certify.theorems.base import Theorem, TrainingBound


@dataclass(frozen=True)
class KlForm(Theorem):
    name = "kl"
    formula = "the kl form, kl⁻¹(r, (D + ln(2√m/δ))/m)"
    family = ("kl", "holdout")

    @classmethod
    def m(cls, sample: Sample, t: int) -> int:
        return sample.whole_m(t)

    def bound(self, means: Sequence[float], divergence: float, m: float, delta: float) -> float:
        return kl_bound(means[0], divergence, int(m), delta)

    def aim(self, m: float, delta: float) -> TrainingBound:
        return TrainingBound(m, math.log(2 * math.sqrt(m)) - math.log(delta))
