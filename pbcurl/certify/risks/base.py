"""What every risk knows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from pbcurl.certify.certificate import Claim, SurrogateLoss
from pbcurl.certify.estimate import Losses
from pbcurl.certify.evidence import Evidence
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer
from pbcurl.notes import Note
from pbcurl.settings import MonteCarloConfig

Curves = dict[str, list[tuple[float, float]]]  # points for the report to draw, by the chart's name


class Named(Protocol):
    """A claim, or an entry of a stored plan."""

    @property
    def risk(self) -> str: ...

    @property
    def surrogate(self) -> SurrogateLoss | None: ...

    @property
    def class_(self) -> str | None: ...


class Sampling(NamedTuple):
    """How a risk is measured. It is fixed before the bound split is read."""

    draws: int | None  # independent ones, or None for an exact mean
    per_draw: int = 1  # comparisons under each draw of the weights
    # A comparison's loss is its mean over so many picks of its units' rows, and of the anchor.
    repeats: int = 1
    anchors: int = 1


class Statement(ABC):
    """What a claim may be about, and how to say it."""

    labels: ClassVar[Mapping[str, str]]  # for display, by the names of this kind's risks
    # A primary risk lies in [0, 1], is forecast on the prior split and has a hold-out comparison.
    primary: ClassVar[bool] = True

    @classmethod
    def label_of(cls, name: str) -> str | None:
        """None unless that is the name of one of this kind's risks."""
        return cls.labels.get(name)

    @classmethod
    def of(cls, record: Named) -> Self:
        return cls()

    @property
    def name(self) -> str:
        (only,) = self.labels
        return only

    @property
    def key(self) -> str:
        """The name of its figures, and of its entries in the ledger."""
        return self.name

    def label(self, claim: Claim) -> str:
        """A few words that tell a claim from the others of its certificate."""
        return str(self.label_of(self.name))

    def advice(self, claim: Claim) -> str | None:
        """What to ask for instead, if a claim says little."""
        return None

    def test_key(self, claim: Claim) -> str:
        """The name of the test figure for what a claim bounds."""
        return self.key

    def marks(self, claim: Claim) -> Curves:
        """The points that a claim certifies, on the charts of `Risk.curves`."""
        return {}

    @abstractmethod
    def promise(self, claim: Claim) -> str:
        """A claim in plain words."""


class Risk(Statement):
    """The mean of a loss in [0, 1] that is measured on the bound split."""

    side: str = "upper"
    uses_classifier: ClassVar[bool] = False
    tested_with_means: ClassVar[bool] = False  # whether mean classifiers get test figures too
    uses_gallery: ClassVar[bool] = False
    uses_threshold: ClassVar[bool] = False
    defined_by: ClassVar[tuple[str, ...]] = ()  # settings that runs must share, to compete on it
    of_posterior: ClassVar[bool] = False  # whether the posterior's is claimed too: see `TupleRisk`

    @classmethod
    @abstractmethod
    def variants(cls, sample: Sample, transfer: Transfer | None) -> list[Self]:
        """The risks of this kind that make sense for a run."""

    @classmethod
    def remarks(cls, sample: Sample, transfer: Transfer | None) -> list[Note]:
        """Why some that were asked for do not."""
        return []

    @classmethod
    def named_in(cls, sample: Sample) -> list[str]:
        """This kind's names, among those that the user asked for."""
        return [name for name in sample.uses.risks if cls.label_of(name)]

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
        """From the scale that is measured to the one that is claimed."""
        return value

    @abstractmethod
    def described(self, sample: Sample) -> dict[str, Any]:
        """A claim's `law`, and any of its other fields that this risk sets."""

    def sampling(self, sample: Sample, sizes: MonteCarloConfig, averaged: bool) -> Sampling:
        """How it is measured for one network. If `averaged`, a loss may be a mean over rows."""
        return Sampling(None)

    @abstractmethod
    def losses(self, evidence: Evidence, sampling: Sampling, seed: int) -> Losses:
        """One network's losses on the bound split."""

    @abstractmethod
    def figures(self, evidence: Evidence, n: int, rng: np.random.Generator) -> dict[str, float]:
        """Uncertified estimates by name, from about `n` tuples, if the data allows any."""

    def exact(self, evidence: Evidence) -> float:
        """The mean loss, for a risk that needs no sampling."""
        return self.losses(evidence, Sampling(None), 0).estimate("exact").mean

    def curves(self, evidence: Evidence) -> Curves:
        """Uncertified estimates that put it in context."""
        return {}

    def corollaries(self, claim: Claim) -> Iterator[Claim]:
        """Claims that follow from one on this risk, and spend no more δ."""
        yield from ()
