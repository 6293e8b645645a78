"""What every theorem knows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from pbcurl.bounds import holdout_bound
from pbcurl.certify.claim_settings import Subject
from pbcurl.certify.estimate import Estimate, Losses, Method
from pbcurl.certify.risk import Risk
from pbcurl.certify.sample import Sample
from pbcurl.certify.scopes.base import Independence
from pbcurl.models.gaussian import Gaussian


@dataclass(frozen=True)
class ClaimForecast:
    """What is expected of a claim, before the bound split is read."""

    risk: Risk
    sample: Sample
    value: float  # of the measured part of the risk
    blind: bool  # whether that is only a guess, with no validation share behind it
    divergence: float  # the nats to expect
    delta: float

    def guess(self, m: float) -> float:
        """The forecast, kept off 0, where a wrong one would cost most."""
        return min(max(self.value, 0) + 2 / (m + 4), 0.99)


class TrainingBound(NamedTuple):
    """The constants of the bound that a posterior is trained to minimise."""

    m: float
    confidence: float  # the nats that the theorem adds to the divergence
    lam: float = 0.0  # Catoni's λ, or 0 for the best one
    spread: float = 1.0  # the variance of a loss, as a share of a coin's


@dataclass(frozen=True)
class Theorem(ABC):
    """Its fields are what it fixes in advance. A claim stores them as its `parameters`."""

    name: ClassVar[str]
    formula: ClassVar[str]  # in words, for a report
    subjects: ClassVar[tuple[Subject, ...]] = (Subject.POSTERIOR, Subject.DRAW)
    needs: ClassVar[Independence] = Independence.DRAWS
    # Under `theorem=NAME`, each claim takes the first of these that suits it.
    # A theorem with no family is not offered by name.
    family: ClassVar[tuple[str, ...]] = ()
    # Whether it gains if each draw's loss is averaged over its units' rows, and over its anchors.
    averages: ClassVar[bool] = False
    divergence_name: ClassVar[str] = "kl"  # a method of `Gaussian`

    @classmethod
    def suits(cls, forecast: ClaimForecast) -> bool:
        """Whether to use it. That may cost tightness and never truth, unlike `applies`."""
        return True

    @classmethod
    def prepare(cls, forecast: ClaimForecast) -> Self:
        """The theorem, with its fields fixed."""
        return cls()

    def applies(self, risk: Risk, subject: Subject, sample: Sample) -> bool:
        """Whether it is true of such a claim."""
        return subject in self.subjects and self.needs in sample.scope.provides

    @classmethod
    def m(cls, sample: Sample, t: int) -> float:
        """For comparisons of `t` units."""
        return sample.real_m(t)

    def divergence(self, posterior: Gaussian, prior: Gaussian) -> float:
        """What a claim on the posterior pays, in nats."""
        nats: float = getattr(posterior, self.divergence_name)(prior)
        return nats

    def statistics(self, losses: Losses, method: Method) -> tuple[Estimate, ...]:
        """The means that it reads, if the mean loss is not enough."""
        return ()

    @abstractmethod
    def bound(self, means: Sequence[float], divergence: float, m: float, delta: float) -> float:
        """From upper bounds on the mean loss, and then on each of its statistics."""

    def foresee(self, risk: float, divergence: float, m: float, delta: float) -> float:
        """About what it would give for that empirical risk. This certifies nothing."""
        return self.bound([risk], divergence, m, delta)

    def lowest(self, m: float, delta: float) -> float:
        """What no bound of this kind can be below, even with no mistake and no divergence."""
        return holdout_bound(0.0, m, delta)

    def with_more_data(
        self, means: Sequence[float], divergence: float, m: float, delta: float, factor: float
    ) -> float:
        """The bound if m grew by that factor. This certifies nothing."""
        return self.bound(means, divergence, m * factor, delta)

    def price(self, forecast: ClaimForecast, m: float) -> float:
        """About how much one more nat adds to the bound."""
        return price_of_a_nat(forecast.guess(m), m)

    def aim(self, m: float, delta: float) -> TrainingBound:
        return TrainingBound(m, -math.log(delta))


def price_of_a_nat(risk: float, m: float) -> float:
    """For a bound on the mean of `m` coins that already pays four."""
    return math.sqrt(risk * (1 - risk) / (8 * m)) + 1 / m
