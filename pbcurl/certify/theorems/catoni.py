"""Catoni's form (2007), which saves the kl form's ln(2√m) nats by fixing λ in advance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pbcurl.bounds import best_catoni_lambda, catoni_bound
from pbcurl.certify.theorems.base import Aim, Outlook, Theorem


@dataclass(frozen=True)
class Catoni(Theorem):
    lam: float

    name = "catoni"
    formula = "Catoni's form, (1 − exp(−λr − (D + ln(1/δ))/m))/(1 − exp(−λ))"
    family = ("catoni", "kl", "holdout")

    @classmethod
    def suits(cls, outlook: Outlook) -> bool:
        return outlook.risk.primary  # the others have no forecast to choose λ by

    @classmethod
    def prepare(cls, outlook: Outlook) -> Self:
        m = cls.m(outlook.sample, outlook.risk.t(outlook.sample))
        return cls(best_catoni_lambda(outlook.guess(m), outlook.divergence, m, outlook.delta))

    def bound(self, means: Sequence[float], divergence: float, m: float, delta: float) -> float:
        return catoni_bound(means[0], divergence, m, delta, self.lam)

    def with_more_data(
        self, means: Sequence[float], divergence: float, m: float, delta: float, factor: float
    ) -> float:
        lam = best_catoni_lambda(means[0], divergence, m * factor, delta)
        return catoni_bound(means[0], divergence, m * factor, delta, lam)

    def aim(self, m: float, delta: float) -> Aim:
        return Aim(m, -math.log(delta), self.lam)
