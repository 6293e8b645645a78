"""TOP-k: how often k or more other classes score at least as high as the true one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from pbcurl.certify.certificate import Claim
from pbcurl.certify.risks.base import Named
from pbcurl.certify.risks.classifier import ClassifierRisk
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer
from pbcurl.notes import Note

_MISTAKES = {1: "picks the wrong class", 5: "leaves the true class out of its top five"}
_DOMINATED = 0.45  # with a lower chance level, one class outweighs all the others


@dataclass(frozen=True)
class TopK(ClassifierRisk):
    k: int

    labels: ClassVar[Mapping[str, str]] = {f"top{k}": f"TOP-{k}" for k in _MISTAKES}

    @classmethod
    def of(cls, record: Named) -> Self:
        return cls(int(record.risk.removeprefix("top")))

    @classmethod
    def variants(cls, sample: Sample, transfer: Transfer | None) -> list[Self]:
        return [cls(k) for k in _MISTAKES] if len(sample.class_names) > 1 else []

    @property
    def name(self) -> str:
        return f"top{self.k}"

    @property
    def mistake(self) -> str:
        return _MISTAKES[self.k]

    def obstacle(self, sample: Sample) -> Note | None:
        if len(sample.class_names) > self.k:
            return None
        text = f"No TOP-{self.k} claim: it needs at least {self.k + 1} classes."
        return Note(text, "too-few-classes")

    def advice(self, claim: Claim) -> str | None:
        if self.k > 1 or not claim.verdict or claim.chance > _DOMINATED:
            return None
        return (
            f"Always naming the commonest class has a TOP-1 risk of {claim.chance:.3f}, so the "
            "overall risk says little. claims=[class_top1] bounds each class, and rho=uniform "
            "fits the classifier to them equally."
        )

    def is_coin(self, sample: Sample) -> bool:
        return sample.single_rows

    def loss(self, rivals: np.ndarray, classes: int) -> np.ndarray:
        return (rivals >= self.k).astype(np.float64)
