"""The false match rate: how often rows of two new identities are taken for one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pbcurl.certify.certificate import Claim
from pbcurl.certify.estimate import Losses
from pbcurl.certify.evidence import Evidence
from pbcurl.certify.risks.base import Curves, Sampling
from pbcurl.certify.risks.matching import MatchingRisk
from pbcurl.certify.sample import Sample
from pbcurl.settings import MonteCarloConfig
from pbcurl.streams import Stream
from pbcurl.uses.pairs import stranger_scores, threshold_for

_REPEATS = 16  # picks of rows for each draw of two units
_DRAWS_AT_ONCE = 10_000
_CURVE_PAIRS, _CURVE_RATES = 200_000, np.geomspace(1e-4, 0.5, 30)


@dataclass(frozen=True)
class FalseMatch(MatchingRisk):
    labels: ClassVar[Mapping[str, str]] = {"false_match": "false match"}

    def t(self, sample: Sample) -> int:
        return 2

    def chance(self, sample: Sample) -> float:
        return 0.5

    def described(self, sample: Sample) -> dict[str, Any]:
        return {"law": "two_identities"}

    def sampling(self, sample: Sample, sizes: MonteCarloConfig, averaged: bool) -> Sampling:
        """A pair costs a quarter of a tuple, so there are four times as many."""
        repeats = _REPEATS if averaged else 1
        return Sampling(max(1, 4 * sizes.tuples // repeats), 1, repeats)

    def losses(self, evidence: Evidence, sampling: Sampling, seed: int) -> Losses:
        assert sampling.draws
        rng, threshold, values = Stream.STRANGERS.generator(seed), evidence.tools.threshold, []
        for start in range(0, sampling.draws, _DRAWS_AT_ONCE):
            n = min(_DRAWS_AT_ONCE, sampling.draws - start)
            values.append((~(_scores(evidence, n, rng, sampling.repeats) < threshold)).mean(1))
        return Losses(np.concatenate(values)[:, None], threshold=threshold)

    def figures(self, evidence: Evidence, n: int, rng: np.random.Generator) -> dict[str, float]:
        if not self._measurable(evidence):
            return {}
        return {self.name: float((~(_scores(evidence, n, rng) < evidence.tools.threshold)).mean())}

    def curves(self, evidence: Evidence) -> Curves:
        """The two errors, as the threshold moves."""
        if not self._measurable(evidence):
            return {}
        scores, points = _scores(evidence, _CURVE_PAIRS, Stream.EVALUATION.generator(0, 5)), []
        for threshold in (threshold_for(scores, rate) for rate in _CURVE_RATES):
            missed = evidence.pairs.unit_means(~(evidence.pair_scores > threshold))
            false_non_match = np.average(missed, weights=evidence.unit_weights)
            points.append((float((~(scores < threshold)).mean()), float(false_non_match)))
        return {"matching": points}

    def promise(self, claim: Claim) -> str:
        return (
            f"rows of two different groups match, at the threshold {claim.threshold:g}, at most "
            f"{claim.shown:.1%} of the time"
        )

    def _measurable(self, evidence: Evidence) -> bool:
        units = evidence.part.examples.units
        return not self.obstacle(evidence.sample) and min(*units.counts, units.sizes.min()) > 1


def _scores(evidence: Evidence, n: int, rng: np.random.Generator, repeats: int = 1) -> np.ndarray:
    units, classes = evidence.part.examples.units, evidence.sample.law.classes
    return stranger_scores(evidence.z, units, classes, n, rng, repeats)
