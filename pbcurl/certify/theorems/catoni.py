"""Catoni's form (2007), which saves the kl form's ln(2√m) nats by fixing λ in advance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pbcurl.bounds import best_catoni_lambda, catoni_bound
from pbcurl.certify.theorems.base import ClaimForecast, Theorem, TrainingBound


@dataclass(frozen=True)
class Catoni(Theorem):
    lam: float

    name = "catoni"
    formula = "Catoni's form, (1 − exp(−λr − (D + ln(1/δ))/m))/(1 − exp(−λ))"
    family = ("catoni", "kl", "holdout")

    @classmethod
    def suits(cls, forecast: ClaimForecast) -> bool:
        return forecast.risk.primary  # the others have no forecast to choose λ by

    @classmethod
    def prepare(cls, forecast: ClaimForecast) -> Self:
        m = cls.m(forecast.sample, forecast.risk.t(forecast.sample))
        return cls(best_catoni_lambda(forecast.guess(m), forecast.divergence, m, forecast.delta))

    def bound(self, means: Sequence[float], divergence: float, m: float, delta: float) -> float:
        return catoni_bound(means[0], divergence, m, delta, self.lam)

    def with_more_data(
        self, means: Sequence[float], divergence: float, m: float, delta: float, factor: float
    ) -> float:
        lam = best_catoni_lambda(means[0], divergence, m * factor, delta)
        return catoni_bound(means[0], divergence, m * factor, delta, lam)

    def aim(self, m: float, delta: float) -> TrainingBound:
        return TrainingBound(m, -math.log(delta), self.lam)
