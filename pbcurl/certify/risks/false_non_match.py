"""The false non-match rate: how often two rows of one new identity are taken for strangers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pbcurl.certify.certificate import Claim
from pbcurl.certify.estimate import Losses
from pbcurl.certify.evidence import Evidence
from pbcurl.certify.risks.base import Curves, Sampling
from pbcurl.certify.risks.false_match import FalseMatch
from pbcurl.certify.risks.matching import MatchingRisk
from pbcurl.certify.sample import Sample


@dataclass(frozen=True)
class FalseNonMatch(MatchingRisk):
    labels: ClassVar[Mapping[str, str]] = {"false_non_match": "false non-match"}

    def t(self, sample: Sample) -> int:
        return 1

    def chance(self, sample: Sample) -> float:
        """A blind guess may say "match" only as often as strangers are allowed to."""
        return 1 - sample.uses.match_rate

    def described(self, sample: Sample) -> dict[str, Any]:
        return {"law": "one_identity"}

    def losses(self, evidence: Evidence, sampling: Sampling, seed: int) -> Losses:
        threshold = evidence.tools.threshold
        by_unit = evidence.pairs.unit_means(~(evidence.pair_scores > threshold))
        return Losses(by_unit[:, None], evidence.unit_weights, threshold)

    def figures(self, evidence: Evidence, n: int, rng: np.random.Generator) -> dict[str, float]:
        if self.obstacle(evidence.sample) or evidence.part.examples.units.sizes.min() < 2:
            return {}
        return {self.name: self.exact(evidence)}

    def curves(self, evidence: Evidence) -> Curves:
        return FalseMatch().curves(evidence)

    def promise(self, claim: Claim) -> str:
        return (
            f"two rows of one group fail to match, at the threshold {claim.threshold:g}, at most "
            f"{claim.shown:.1%} of the time"
        )
