"""What the risks of a classifier over all its classes share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from pbcurl.certify.certificate import Claim
from pbcurl.certify.estimate import Losses
from pbcurl.certify.evidence import Evidence
from pbcurl.certify.risks.base import Risk, Sampling
from pbcurl.certify.sample import Sample


class ClassifierRisk(Risk):
    """Losses are averaged within each unit, then within each class, then by ρ."""

    uses_classifier = True
    tested_with_means = True

    @abstractmethod
    def loss(self, rivals: Int[np.ndarray, " rows"], classes: int) -> Float[np.ndarray, " rows"]:
        """From the number of other classes that the true one does not strictly beat."""

    @property
    @abstractmethod
    def mistake(self) -> str:
        """In words."""

    def t(self, sample: Sample) -> int:
        return 1

    def chance(self, sample: Sample) -> float | None:
        """The best blind guess ranks the classes by their weights."""
        if sample.mix is None:
            return None
        ranks = np.arange(len(sample.mix))
        return float(np.sort(sample.mix)[::-1] @ self.loss(ranks, len(ranks)))

    def described(self, sample: Sample) -> dict[str, Any]:
        kind = sample.uses.classifier
        return {"law": f"{kind}_classifier", "classifier": kind}

    def losses(self, evidence: Evidence, sampling: Sampling, seed: int) -> Losses:
        examples = evidence.part.examples
        by_unit = examples.units.unit_means(self.loss(evidence.rivals, examples.classes))
        return Losses(by_unit[:, None], evidence.unit_weights)

    def figures(self, evidence: Evidence, n: int, rng: np.random.Generator) -> dict[str, float]:
        """A class with no units is left out of the average, but still competes."""
        if self.obstacle(evidence.sample):
            return {}
        return {self.name: self.exact(evidence)}

    def promise(self, claim: Claim) -> str:
        limit = f"at most {claim.shown:.1%} of the time"
        return f"the exported network's {claim.classifier} classifier {self.mistake} {limit}"
