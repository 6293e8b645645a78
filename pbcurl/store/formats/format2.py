"""Format 2: the records of `run.json`, and reading `certificate.json` back into its own."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from pbcurl.certify.certificate import (
    NOTES,
    OPTIONAL,
    Certificate,
    Claim,
    HoldOut,
    Population,
    SurrogateLoss,
)
from pbcurl.certify.estimate import Estimate
from pbcurl.certify.ledger import Entry
from pbcurl.certify.plan import Plan, PlannedClaim
from pbcurl.certify.risks import kind_of
from pbcurl.certify.risks.base import Risk
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Subject, Terms
from pbcurl.certify.theorems import THEOREMS
from pbcurl.notes import Note

Json = Mapping[str, Any]


@dataclass(frozen=True)
class PlanEntry:
    """A planned claim. Only its choices are read back: `m`, `t` and the like are for the reader."""

    risk: str
    subject: str
    theorem: str
    parameters: dict[str, Any]
    m: float
    t: int
    chance: float
    offset: float
    dependence: int | None
    lam: float | None
    parts: int
    estimate_parts: int
    surrogate: SurrogateLoss | None
    yardstick: dict[str, Any] | None  # the hold-out comparison's `theorem` and `parameters`
    class_: str | None = None

    @classmethod
    def of(cls, claim: PlannedClaim) -> "PlanEntry":
        risk, sample, other = claim.risk, claim.sample, claim.yardstick
        return cls(
            risk.name,
            claim.subject.shown_as,
            claim.theorem.name,
            parameters := asdict(claim.theorem),
            claim.m,
            risk.t(sample),
            claim.chance,
            claim.offset,
            sample.scope.dependence,
            parameters.get("lam"),
            claim.parts,
            claim.estimate_parts,
            risk.described(sample).get("surrogate"),
            {"theorem": other.name, "parameters": asdict(other)} if other else None,
            risk.described(sample).get("class_"),
        )

    def planned(self, terms: Terms, sample: Sample) -> PlannedClaim:
        risk, other = kind_of(self.risk).of(self), self.yardstick
        if not isinstance(risk, Risk):
            raise ValueError(f"the {self.risk} is never measured")
        chance = risk.chance(sample)
        return PlannedClaim(
            terms,
            sample,
            risk,
            {"posterior": Subject.POSTERIOR, "network": terms.exported}[self.subject],
            THEOREMS[self.theorem](**self.parameters),
            self.chance if chance is None else chance,
            self.parts,
            self.estimate_parts,
            THEOREMS[other["theorem"]](**other["parameters"]) if other else None,
        )


@dataclass(frozen=True)
class PlanRecord:
    claims: tuple[PlanEntry, ...] = ()
    dropped: tuple[str, ...] = ()

    @classmethod
    def of(cls, plan: Plan) -> "PlanRecord":
        return cls(tuple(map(PlanEntry.of, plan.claims)), tuple(map(str, plan.dropped)))


@dataclass(frozen=True)
class RunRecord:
    """`run.json`."""

    fingerprint: str  # of the data
    example_shape: tuple[int, ...]
    columns: tuple[str, ...] | None
    labels: tuple[Any, ...]
    versions: dict[str, str]
    devices: str
    own: str | None  # a digest of the user's starting weights, extra rows and source
    computation: str | None  # and of what their model and functions compute
    given: tuple[str, ...] | None  # the keys that the user set. Format 1 did not record them
    data_key: str | None  # for `streams.keyed`
    encoder: dict[str, Any] | None = None  # a pretrained one's name, revision, digest and probe
    sweep_stamp: str | None = None
    finished: bool = False
    plan: PlanRecord | None = None

    @classmethod
    def from_json(cls, stored: Json) -> "RunRecord":
        fields = _tuples(stored)
        if plan := stored["plan"]:
            claims = (PlanEntry(**_with_surrogate(entry)) for entry in plan["claims"])
            fields["plan"] = PlanRecord(tuple(claims), tuple(plan["dropped"]))
        return cls(**fields)


def certificate_from_json(stored: Json) -> Certificate:
    def claim(entry: Json) -> Claim:
        fields = _with_estimates(_with_surrogate(entry))
        del fields["verdict"]
        fields |= {field: fields.pop(key, None) for field, key in OPTIONAL.items()}
        fields["holdout"] = entry["holdout"] and HoldOut(**_with_estimates(entry["holdout"]))
        return Claim(**fields)

    notes = {
        key: tuple(Note(*pair) for pair in zip(stored[key], stored["ids"][key], strict=True))
        for key in NOTES
    }
    return Certificate(
        stored["delta"],
        tuple(map(claim, stored["claims"])),
        tuple(Entry(**entry) for entry in stored["ledger"]),
        Population(**_tuples(stored["data"])),
        **notes,
    )


def _with_surrogate(entry: Json) -> dict[str, Any]:
    return {**entry, "surrogate": entry["surrogate"] and SurrogateLoss(**entry["surrogate"])}


def _with_estimates(entry: Json) -> dict[str, Any]:
    return _tuples(entry) | {
        "estimate": Estimate(**entry["estimate"]),
        "statistics": tuple(Estimate(**statistic) for statistic in entry["statistics"]),
        "parameters": _tuples(entry["parameters"]),
    }


def _tuples(fields: Json) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
