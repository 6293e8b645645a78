"""New sequences, if the user is right that tuples more than T apart in a list are independent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pbcurl.certify.certificate import Claim, Population
from pbcurl.certify.scopes.base import UNTUNED, Independence, Scope
from pbcurl.data.laws import Law, SequenceLaw
from pbcurl.data.layouts import disjoint_layout, paper_layout
from pbcurl.data.tuples import Tuples
from pbcurl.data.units import Units
from pbcurl.errors import DataError
from pbcurl.notes import Note
from pbcurl.settings import Settings, setting
from pbcurl.settings.values import Count

_AUSLAN_FRAMES = 45  # in a recording
_LAGS = 10
_NOTABLE_CORRELATION = 0.02
_ASSERTIONS = {
    Independence.DRAWS: "any tuples {apart} are jointly independent, negatives included",
    Independence.UNCORRELATED: "the losses of tuples {apart} are uncorrelated, for every network",
}


@dataclass(frozen=True)
class Dependent(Scope):
    name = "dependent"
    provides = tuple(_ASSERTIONS)
    measures_list = True

    asserted: Count | None = setting(None, "dependence.T")
    laid_out: Literal["disjoint", "paper"] = setting("disjoint", "dependence.layout")

    @classmethod
    def implied(cls, given: Settings) -> Settings:
        return {"tuples": SequenceLaw.name}

    @property
    def keeps_bound_split(self) -> bool:
        return self.layout != "paper"

    @property
    def dependence(self) -> int:
        return self.asserted or 0

    @property
    def layout(self) -> str:
        return self.laid_out

    def conflicts(self, settings: Settings) -> Iterator[str]:
        if settings["tuples"] != SequenceLaw.name:
            yield "scope=dependent needs tuples=sequence."
        if not self.dependence:
            yield (
                "scope=dependent needs dependence.T, your assertion that tuples more than T apart "
                "are independent. If frames more than M apart are, that is M + b. scope=unseen "
                "needs no T."
            )
        if (b := settings["b"]) > self.dependence:
            yield f"dependence.T must be at least b={b}: tuples that far apart share a frame."

    def defining_settings(self, sets_aside: bool) -> tuple[str, ...]:
        """Its claims are about the bound split's own lengths, classes and layout."""
        return "split_seed", "prior.share", "posterior.validation", "k"

    def rho(self, law: Law) -> np.ndarray:
        return law.classes.rho if self.layout == "paper" else np.ones(1)  # which reads no labels

    def list_tuples(self, law: Law, units: Units, rng: np.random.Generator) -> Tuples:
        tuples = self._laid_out(law, units, rng)
        if self.independent(len(tuples)) < 1:
            raise DataError(
                f"the bound split's {len(units.rows):,} frames make {len(tuples):,} tuples, and "
                f"dependence.T={self.dependence} needs more than that many. Add longer sequences."
            )
        return tuples

    def test_tuples(self, law: Law, units: Units, rng: np.random.Generator) -> Tuples:
        if units.counts.min() == 0 or units.sizes.min() < law.fewest_rows:
            return Tuples(np.empty((0, 0), np.int64), np.empty((0, 0), bool))
        return self._laid_out(law, units, rng)

    def _laid_out(self, law: Law, units: Units, rng: np.random.Generator) -> Tuples:
        if self.layout == "paper":
            return paper_layout(units, law, self.k or 1, rng)
        return disjoint_layout(units, law.b, self.k or 1, self.dependence)

    def independent(self, tuples: int) -> int:
        """The tuples fall into T + 1 sets of independent ones (Ralaivola et al. 2010)."""
        return tuples // (self.dependence + 1)

    def mistake(self, law: type[Law]) -> str | None:
        if self.layout == "paper":
            return law.mistake
        return "a frame's successors above far later frames of the same sequence"

    def assumptions(self, data: Population, needs: Independence) -> list[Note]:
        apart = f"more than T = {self.dependence} places apart in their list"
        text = (
            f"You assert that {_ASSERTIONS[needs].format(apart=apart)}, that none depends on what "
            "the prior saw, and that new sequences are like these."
        )
        return [Note(text, "asserted-dependence"), UNTUNED]

    def warnings(self, data_name: str) -> list[Note]:
        found = []
        if data_name == "auslan" and self.dependence < _AUSLAN_FRAMES:
            text = (
                f"T = {self.dependence} is false for AUSLAN, where all the frames of a recording "
                "are alike, so these bounds are not guarantees. For one that is, use data=auslan "
                "tuples=sequence."
            )
            found.append(Note(text, "false-dependence"))
        if self.layout == "paper":
            text = (
                "With dependence.layout=paper, negatives are frames of other tuples and the "
                "preprocessing has seen them all, so the assertion is strictly true of no data."
            )
            found.append(Note(text, "paper-layout"))
        return found

    def warnings_from(self, listed_losses: Callable[[], np.ndarray]) -> list[Note]:
        """Warn if the losses, in their order, are correlated just beyond T."""
        losses = listed_losses()
        dependence = self.dependence
        centred = losses - losses.mean()
        if len(losses) <= 2 * (dependence + _LAGS) or not centred.any():
            return []
        lags = range(dependence + 1, dependence + 1 + _LAGS)
        covariance = np.mean([centred[lag:] @ centred[:-lag] for lag in lags])
        correlation = covariance / (centred @ centred)
        error = (1 + 2 * dependence) / np.sqrt(_LAGS * len(losses))  # at most, if T is true
        if correlation < max(_NOTABLE_CORRELATION, 4 * error):
            return []
        text = (
            f"The exported network's losses {lags[0]} to {lags[-1]} places apart have a "
            f"correlation of {correlation:.2f}, which suggests that T = {dependence} is false."
        )
        return [Note(text, "correlated-losses")]

    def about(self, claim: Claim, data: Population) -> str:
        return (
            f"if T = {self.dependence} is true, on new sequences like those of {data.name}, "
            "with the bound split's lengths and classes, and laid out in the same way"
        )
