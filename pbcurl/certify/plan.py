"""Which claims a run will make, and how: all fixed before the bound split is looked at.

The plan is made from counts and from forecasts, which are risks on a validation share of the
prior split. A poor forecast makes a bound looser, never false.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from pbcurl.certify.estimate import Method
from pbcurl.certify.ledger import WHOLE, apportion
from pbcurl.certify.risks import MEASURED, primary_labels, risks_for
from pbcurl.certify.risks.base import Risk, Sampling
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Subject, Terms
from pbcurl.certify.theorems import THEOREMS
from pbcurl.certify.theorems.base import Outlook, Theorem, price_of_a_nat
from pbcurl.errors import DataError
from pbcurl.notes import Note

_MINOR = 0.3  # the weight of other claims beside the exported network's primary risks
_YARDSTICK_ESTIMATE_PARTS = WHOLE // 50


@dataclass(frozen=True)
class PlannedClaim:
    """Only the theorem and the shares of δ are choices. The rest follows from them."""

    terms: Terms
    whole: Sample
    risk: Risk
    subject: Subject
    theorem: Theorem
    chance: float
    parts: int = 0  # of the ledger, for the theorem
    estimate_parts: int = 0  # and for the Monte Carlo correction, if the risk is sampled
    yardstick: Theorem | None = None  # for the hold-out bound that is shown beside it

    @cached_property
    def sample(self) -> Sample:
        return self.risk.narrowed(self.whole)

    @property
    def key(self) -> tuple[Subject, Risk]:
        """What its measurement is filed under."""
        return self.subject, self.risk

    @property
    def m(self) -> float:
        return self.theorem.m(self.sample, self.risk.t(self.sample))

    @property
    def offset(self) -> float:
        return self.risk.offset(self.sample)

    @property
    def theorem_delta(self) -> float:
        """About what the ledger will give it."""
        return self.terms.delta * self.parts / WHOLE

    @property
    def sampling(self) -> Sampling:
        sizes = self.terms.sizes
        sampling = self.risk.sampling(self.sample, sizes, self.theorem.averages)
        if self.subject is not Subject.POSTERIOR:
            return sampling
        repeats = min(sampling.repeats, sizes.tuples_per_draw)
        return Sampling(sizes.draws, sizes.tuples_per_draw // repeats, repeats, sampling.anchors)

    @property
    def method(self) -> Method:
        """Its Monte Carlo correction."""
        if self.sampling.draws is None:
            return "exact"
        averaged = self.subject is Subject.POSTERIOR or self.theorem.averages
        return "bernstein" if averaged and self.sampling.draws > 1 else "kl"

    @property
    def comparison(self) -> "PlannedClaim | None":
        """The same risk of the prior's mean network, with a whole δ to itself."""
        if self.yardstick is None:
            return None
        alone = replace(self, subject=Subject.PRIOR, theorem=self.yardstick, yardstick=None)
        spare = 0 if alone.method == "exact" else _YARDSTICK_ESTIMATE_PARTS
        return replace(alone, parts=WHOLE - spare, estimate_parts=spare)

    def claimed(self, bound: float) -> float:
        """From a bound on what is measured to one on the risk."""
        return self.risk.unscaled(min(1.0, math.nextafter(bound + self.offset, 2)))


@dataclass(frozen=True)
class Plan:
    claims: tuple[PlannedClaim, ...]
    dropped: tuple[Note, ...] = ()  # why a usual claim is not made

    @property
    def measured(self) -> list[PlannedClaim]:
        """The claims and their comparisons, each once."""
        everything = [*self.claims, *(claim.comparison for claim in self.claims)]
        return list({claim.key: claim for claim in everything if claim}.values())


def make_plan(terms: Terms, sample: Sample, forecast: Mapping[str, float]) -> Plan:
    """`forecast` holds the validation risks by name, and may be empty."""
    risks, dropped = claimable(terms, sample)
    wanted = [(risk, terms.exported) for risk in risks]
    if terms.exported is Subject.DRAW:
        wanted = [(risk, Subject.POSTERIOR) for risk in risks if risk.of_posterior] + wanted

    def outlook(risk: Risk, subject: Subject, delta: float) -> Outlook:
        measured, blind = risk.narrowed(sample), risk.key not in forecast
        expected = forecast.get(risk.key, risk.blind_guess(risk.chance(sample) or 0.0))
        nats = terms.nats + terms.nats_per_draw * sample.real_m(risk.t(sample))
        nats = 0.0 if subject is Subject.PRIOR else nats
        return Outlook(risk, measured, expected - risk.offset(sample), blind, nats, delta)

    claims, weights = [], []
    for risk, subject in wanted:
        foreseen = outlook(risk, subject, terms.delta)
        if not (theorem := _choose(terms.theorem, subject, foreseen)):
            text = f"No claim on the exported network: theorem={terms.theorem} has no such form."
            dropped.append(Note(text, "no-such-form"))
            continue
        claim = PlannedClaim(terms, sample, risk, subject, theorem, risk.chance(sample) or 0.0)
        if terms.yardstick and risk.primary and subject is not Subject.PRIOR:
            alone = outlook(risk, Subject.PRIOR, terms.delta)
            claim = replace(claim, yardstick=_choose(terms.theorem, Subject.PRIOR, alone))
        claims.append(claim)
        weights += _prices(claim, foreseen)

    # The sum of the bounds is least when each share is in proportion to its price of a nat.
    parts = iter(apportion(weights))
    for index, claim in enumerate(claims):
        claim = replace(claim, parts=next(parts))
        theorem = claim.theorem.prepare(outlook(claim.risk, claim.subject, claim.theorem_delta))
        estimate_parts = 0 if claim.method == "exact" else next(parts)
        claims[index] = replace(claim, theorem=theorem, estimate_parts=estimate_parts)
    return Plan(tuple(claims), tuple(dict.fromkeys(dropped)))


def claimable(terms: Terms, sample: Sample) -> tuple[list[Risk], list[Note]]:
    """The risks that these terms and this data allow claims on, and why others are absent."""
    risks = [risk for risk in risks_for(sample, terms.transfer) if risk.in_scope(sample)]
    remarks = {kind: kind.remarks(sample, terms.transfer) for kind in MEASURED}
    explained = {name for kind, notes in remarks.items() if notes for name in kind.labels}
    dropped = [
        Note(f"No {label} claim: this scope, law and data have no such risk.", "no-risk")
        for name, label in primary_labels(terms.claims).items()
        if name not in explained and all(risk.name != name for risk in risks)
    ]
    if terms.claims:
        risks = [risk for risk in risks if risk.name in terms.claims or not risk.primary]
    dropped += [note for risk in risks if (note := risk.obstacle(sample))]
    dropped += [note for notes in remarks.values() for note in notes]
    risks = [risk for risk in risks if not risk.obstacle(sample)]
    if not any(risk.primary for risk in risks):  # the others only add to those
        raise DataError(" ".join(["there is nothing to certify.", *dropped[:1]]))
    return risks, dropped


def _choose(asked: str, subject: Subject, outlook: Outlook) -> Theorem | None:
    """The first theorem of the family that suits this claim and is true of it."""
    kinds = (THEOREMS[name] for name in THEOREMS[asked].family)
    theorems = (kind.prepare(outlook) for kind in kinds)
    true = (t for t in theorems if t.applies(outlook.risk, subject, outlook.sample))
    return next((theorem for theorem in true if theorem.suits(outlook)), None)


def _prices(claim: PlannedClaim, outlook: Outlook) -> list[float]:
    """Of a nat in the theorem, and in the Monte Carlo correction if there is one."""
    prices = [claim.theorem.price(outlook, claim.m)]
    if draws := claim.sampling.draws:
        prices.append(price_of_a_nat(outlook.guess(claim.m), draws * claim.sampling.per_draw))
    major = claim.risk.primary and claim.subject is not Subject.POSTERIOR
    return prices if major else [_MINOR * price for price in prices]
