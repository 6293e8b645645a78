"""What every scope knows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, ClassVar

import numpy as np

from pbcurl.certify.certificate import Claim, Population
from pbcurl.data.laws import Law
from pbcurl.data.tuples import Tuples
from pbcurl.data.units import Units
from pbcurl.notes import Note
from pbcurl.settings import DependenceConfig

UNTUNED = Note(
    "No setting was chosen in the light of an earlier result on this bound split.", "untuned"
)


class Independence(Enum):
    """What a theorem needs of the data. A scope admits the theorems whose need it provides."""

    DRAWS = "independent draws"
    UNITS = "independent units"
    UNCORRELATED = "losses that are uncorrelated beyond a distance"


@dataclass(frozen=True)
class Scope(ABC):
    """Its fields are the settings that may shape its tuples."""

    k: int | None = None
    pool_size: int | None = None
    asserted: DependenceConfig = field(default_factory=DependenceConfig)

    name: ClassVar[str]
    provides: ClassVar[tuple[Independence, ...]]
    # Whether its risks are measured on one fixed list of tuples, and so only the contrastive one.
    measures_list: ClassVar[bool] = False
    reads: ClassVar[tuple[str, ...]] = ()  # the settings that only some scopes have a use for
    defaults: ClassVar[Mapping[str, Any]] = {}

    @property
    def keeps_bound_split(self) -> bool:
        """Whether the prior is kept from the examples that are measured."""
        return True

    @property
    def dependence(self) -> int | None:
        """The T that its claims rest on."""
        return None

    @property
    def layout(self) -> str | None:
        return None

    def conflicts(self, law: str, b: int, prior_reads_data: bool) -> Iterator[str]:
        """Why these settings do not go with it."""
        yield from ()

    def defining_settings(self, sets_aside: bool) -> tuple[str, ...]:
        """Settings that change what its claims are about, so that runs must share them to compete.

        `sets_aside` says whether any of the data goes to validation or to a test set.
        """
        return ()

    def measured_units(self, law: Law, bound: Units) -> Units:
        """The units that tuples are drawn from."""
        return bound

    def rho(self, law: Law) -> np.ndarray:
        """The class weights that its claims hold for."""
        return law.classes.rho

    def list_tuples(self, law: Law, units: Units, rng: np.random.Generator) -> Tuples:
        """A fixed list of the bound split's tuples, to measure or only to train on."""
        return law.sample_pool(units, self.pool_size or len(units.rows), self.k or 1, rng)

    def test_tuples(self, law: Law, units: Units, rng: np.random.Generator) -> Tuples | None:
        """The list that gives a test figure, or None to sample the law."""
        return None

    def independent(self, tuples: int) -> int:
        """The independent draws that a list of so many tuples is worth."""
        return tuples

    def mistake(self, law: type[Law]) -> str | None:
        """A contrastive mistake, in words."""
        return law.mistake

    @abstractmethod
    def assumptions(self, data: Population, needs: Independence) -> list[Note]:
        """What its claims take on trust, under a theorem with that need."""

    def warnings(self, data_name: str) -> list[Note]:
        """What is known beforehand to be false of those assumptions."""
        return []

    def warnings_from(self, listed_losses: Callable[[], np.ndarray]) -> list[Note]:
        """What the exported network's losses on the list say against those assumptions."""
        return []

    @abstractmethod
    def about(self, claim: Claim, data: Population) -> str:
        """The data that a claim speaks of, in words."""


def class_weights_in_words(claim: Claim, data: Population) -> str:
    if claim.class_ is not None:
        return ", class by class"
    if len(claim.rho) == 1:
        return ", in their own mix of classes" if len(data.classes) > 1 else ""
    if min(claim.rho) == max(claim.rho):
        return ", with classes weighing the same"
    return ", with classes in their training shares"
