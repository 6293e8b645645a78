"""Chernoff's bound, for a network that never saw the bound split. It needs no PAC-Bayes."""

from collections.abc import Sequence
from dataclasses import dataclass

from pbcurl.bounds import holdout_bound
from pbcurl.certify.claim_settings import Subject
from pbcurl.certify.theorems.base import Theorem


@dataclass(frozen=True)
class HoldOutForm(Theorem):
    name = "holdout"
    formula = "the hold-out bound, kl⁻¹(r, ln(1/δ)/m)"
    subjects = (Subject.PRIOR,)

    def bound(self, means: Sequence[float], divergence: float, m: float, delta: float) -> float:
        return holdout_bound(means[0], m, delta)
