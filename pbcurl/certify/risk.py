"""What every risk knows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pbcurl.certify.certificate import Claim
from pbcurl.certify.embedded import EmbeddedPart
from pbcurl.certify.estimate import Losses
from pbcurl.certify.sample import Sample
from pbcurl.notes import Note
from pbcurl.settings import MonteCarloConfig

Figures = dict[str, float]  # uncertified estimates, by the keys of their risks


class Sampling(NamedTuple):
    """How a risk is measured. It is fixed before the bound split is read."""

    draws: int | None  # independent ones, or None for an exact mean
    per_draw: int = 1  # comparisons under each draw of the weights
    # A comparison's loss is its mean over so many picks of its units' rows, and of the anchor.
    repeats: int = 1
    anchors: int = 1


class Statement(ABC):
    """How the claims on one kind of risk are put into words. It needs only the claim."""

    labels: ClassVar[Mapping[str, str]]  # for display, by the names of this kind's risks
    # A primary risk lies in [0, 1], is forecast on the prior split and has a hold-out comparison.
    primary: ClassVar[bool] = True

    @classmethod
    def label_of(cls, name: str) -> str | None:
        """The label of the risk with that name, or None if it is not of this kind."""
        return cls.labels.get(name)

    @classmethod
    def label(cls, claim: Claim) -> str:
        """A few words that tell a claim from the others of its certificate."""
        return str(cls.label_of(claim.risk))

    @classmethod
    def test_key(cls, claim: Claim) -> str:
        """The name of the test figure for what a claim bounds."""
        return claim.risk

    @classmethod
    def advice(cls, claim: Claim) -> str | None:
        """What to ask for instead, if a claim says little."""
        return None

    @classmethod
    @abstractmethod
    def promise(cls, claim: Claim) -> str:
        """A claim in plain words."""


class Risk(Statement):
    """The mean of a loss in [0, 1] that is measured on the bound split."""

    side: str = "upper"
    of_posterior: ClassVar[bool] = False  # whether the posterior's is claimed too: see `TupleRisk`

    @property
    def name(self) -> str:
        (only,) = self.labels
        return only

    @property
    def key(self) -> str:
        """The name of its figures, and of its entries in the ledger."""
        return self.name

    def narrowed(self, sample: Sample) -> Sample:
        """The part of the bound split that it is measured on."""
        return sample

    def in_scope(self, sample: Sample) -> bool:
        return not sample.scope.measures_list

    def obstacle(self, sample: Sample) -> Note | None:
        """Why this data cannot carry a claim on it."""
        return None

    @abstractmethod
    def t(self, sample: Sample) -> int:
        """The distinct units in one comparison, from which m follows."""

    @abstractmethod
    def chance(self, sample: Sample) -> float | None:
        """The risk of the best guess that ignores the example, if the sample says enough."""

    def is_coin(self, sample: Sample) -> bool:
        """Whether a unit's loss is always 0 or 1, however it is averaged."""
        return False

    def blind_guess(self, chance: float) -> float:
        """A forecast, where there is no validation share to give one."""
        return chance / 2

    def offset(self, sample: Sample) -> float:
        """The part of the risk that is accounted for exactly, and not measured."""
        return 0.0

    def unscaled(self, value: float) -> float:
        """Convert from the scale that is measured to the one that is claimed."""
        return value

    @abstractmethod
    def described(self, sample: Sample) -> dict[str, Any]:
        """A claim's `law`, and any of its other fields that this risk sets."""

    def sampling(self, sample: Sample, sizes: MonteCarloConfig, averaged: bool) -> Sampling:
        """How it is measured for one network. If `averaged`, a loss may be a mean over rows."""
        return Sampling(None)

    @abstractmethod
    def losses(self, embedded: EmbeddedPart, sampling: Sampling, seed: int) -> Losses:
        """One network's losses on the bound split."""

    def exact(self, embedded: EmbeddedPart) -> float:
        """The mean loss, for a risk that needs no sampling."""
        return self.losses(embedded, Sampling(None), 0).estimate("exact").mean

    def measurable(self, embedded: EmbeddedPart) -> bool:
        """Whether a test set or a validation share can give a figure."""
        return not self.obstacle(embedded.sample)

    def figures(self, embedded: EmbeddedPart, n: int, rng: np.random.Generator) -> Figures:
        """Uncertified estimates, from about `n` tuples if it is sampled."""
        return {self.key: self.exact(embedded)} if self.measurable(embedded) else {}

    def corollaries(self, claim: Claim) -> Iterator[Claim]:
        """Claims that follow from one on this risk, and spend no more δ."""
        yield from ()
