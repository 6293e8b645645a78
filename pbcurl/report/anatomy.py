"""A bound taken apart, and what more data would make of it."""

from collections import defaultdict
from collections.abc import Iterable

from pbcurl.bounds import grid_penalty
from pbcurl.certify.certificate import Claim
from pbcurl.certify.theorems import THEOREMS
from pbcurl.certify.theorems.base import Theorem
from pbcurl.report.sentences import label

_ADVICE = {
    "empirical risk": "Only a better encoder lowers it, such as one trained on more data.",
    "Monte Carlo slack": "Larger monte_carlo settings would shrink it, at the cost of time.",
    "divergence": "A learned prior would shrink it, or a posterior that stays nearer its prior.",
    "confidence": "Only more independent units in the bound split, or a larger δ, shrink it.",
}
PARTS = tuple(_ADVICE)
FLOOR = "floor"  # the collisions, which are a part of the empirical risk


def parts(claim: Claim) -> dict[str, float]:
    """The terms that sum to the bound. The confidence term is the slack at zero divergence."""
    alone = _theorem(claim).bound(_means(claim), 0.0, claim.m, claim.theorem_delta)
    undiverged = min(claim.bound, _claimed(claim, alone))
    floor = min(claim.floor, claim.empirical)
    empirical = claim.empirical - floor
    slack = claim.empirical_bound - claim.empirical
    sizes = empirical, slack, claim.bound - undiverged, undiverged - claim.empirical_bound
    return {FLOOR: floor} | dict(zip(PARTS, sizes, strict=True))


def advice(claims: Iterable[Claim]) -> list[str]:
    """Which part is the largest of which bounds, and what would shrink it."""
    largest = defaultdict(list)
    for claim in claims:
        largest[max(PARTS, key=parts(claim).__getitem__)].append(label(claim))
    return [
        f"The largest part is the {part} for {', '.join(names)}. {_ADVICE[part]}"
        for part, names in largest.items()
    ]


def with_more_data(claim: Claim, factor: float) -> float:
    """The bound if m grew by that factor, and the empirical risk and the divergence stayed."""
    if factor == 1:
        return claim.bound
    nats = claim.divergence + (grid_penalty(claim.grid_index) if claim.grid_index else 0.0)
    bound = _theorem(claim).with_more_data(
        _means(claim), nats, claim.m, claim.theorem_delta, factor
    )
    return _claimed(claim, bound)


def formulas(claims: Iterable[Claim]) -> list[str]:
    """Which theorem gave which bounds."""
    users = defaultdict(list)
    for claim in claims:
        users[_theorem(claim).formula].append(label(claim))
    return [f"For {', '.join(names)}: {formula}." for formula, names in users.items()]


def _claimed(claim: Claim, bound: float) -> float:
    """A bound on the whole risk, from one on its measured part."""
    rare = claim.rare or 0.0
    return rare + (1 - rare) * min(1.0, claim.offset + bound)


def _theorem(claim: Claim) -> Theorem:
    return THEOREMS[claim.theorem](**claim.parameters)


def _means(claim: Claim) -> list[float]:
    return claim.measurement.upper(claim.estimate_delta)
