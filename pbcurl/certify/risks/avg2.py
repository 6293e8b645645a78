"""AVG-2: the error against one random other class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from pbcurl.certify.risks.classifier import ClassifierRisk
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer


@dataclass(frozen=True)
class Avg2(ClassifierRisk):
    labels: ClassVar[Mapping[str, str]] = {"avg2": "AVG-2"}
    mistake = "fails to rank the true class above a random other"

    @classmethod
    def variants(cls, sample: Sample, transfer: Transfer | None) -> list[Self]:
        return [cls()] if len(sample.class_names) > 1 else []

    def is_coin(self, sample: Sample) -> bool:
        return sample.single_rows and len(sample.class_names) == 2

    def loss(self, rivals: np.ndarray, classes: int) -> np.ndarray:
        return rivals / (classes - 1)
