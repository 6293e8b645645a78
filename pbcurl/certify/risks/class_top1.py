"""TOP-1 within one class. Each class has a claim of its own, so together they bound the worst."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from pbcurl.certify.certificate import Claim
from pbcurl.certify.estimate import Losses
from pbcurl.certify.evidence import Evidence
from pbcurl.certify.risks.base import Named, Risk, Sampling
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer
from pbcurl.data.weights import ONE_CLASS
from pbcurl.notes import Note

_MOST_CLASSES = 1000


@dataclass(frozen=True)
class ClassTop1(Risk):
    class_: str

    labels: ClassVar[Mapping[str, str]] = {"class_top1": "worst class"}
    uses_classifier = True

    @classmethod
    def of(cls, record: Named) -> Self:
        assert record.class_ is not None
        return cls(record.class_)

    @classmethod
    def variants(cls, sample: Sample, transfer: Transfer | None) -> list[Self]:
        if not cls.named_in(sample) or _why_none(sample):
            return []
        return [cls(name) for name in sample.class_names]

    @classmethod
    def remarks(cls, sample: Sample, transfer: Transfer | None) -> list[Note]:
        reason = cls.named_in(sample) and _why_none(sample)
        return [Note(f"No claim on each class: {reason}.", "no-class-claims")] if reason else []

    @property
    def key(self) -> str:
        return f"{self.name}/{self.class_}"

    def narrowed(self, sample: Sample) -> Sample:
        """Its class alone, so m is that class's number of units."""
        counts = sample.counts[[sample.class_names.index(self.class_)]]
        return replace(sample, law=replace(sample.law, classes=ONE_CLASS), counts=counts)

    def t(self, sample: Sample) -> int:
        return 1

    def chance(self, sample: Sample) -> float:
        """No blind guess does better than a uniform one on its worst class."""
        return 1 - 1 / len(sample.class_names)

    def is_coin(self, sample: Sample) -> bool:
        return sample.single_rows

    def described(self, sample: Sample) -> dict[str, Any]:
        kind = sample.uses.classifier
        return {"law": f"{kind}_classifier", "classifier": kind, "class_": self.class_}

    def losses(self, evidence: Evidence, sampling: Sampling, seed: int) -> Losses:
        units, label = evidence.part.examples.units, evidence.sample.class_names.index(self.class_)
        own = units.select(units.first_unit[label] + np.arange(units.counts[label]))
        return Losses(own.unit_means(evidence.rivals >= 1)[:, None])

    def figures(self, evidence: Evidence, n: int, rng: np.random.Generator) -> dict[str, float]:
        """The first class gives them all, and the worst."""
        names, units = evidence.sample.class_names, evidence.part.examples.units
        if self.class_ != names[0]:
            return {}
        errors = zip(names, units.class_means(evidence.rivals >= 1).tolist(), strict=True)
        found = {ClassTop1(name).key: error for name, error in errors if not np.isnan(error)}
        return {self.name: max(found.values())} | found

    def label(self, claim: Claim) -> str:
        return f"TOP-1 in {self.class_}"

    def promise(self, claim: Claim) -> str:
        return (
            f"the exported network's {claim.classifier} classifier mislabels examples of class "
            f"{self.class_!r} at most {claim.shown:.1%} of the time"
        )


def _why_none(sample: Sample) -> str | None:
    if len(sample.class_names) == 1:
        return "the data has no labels"
    if len(sample.counts) == 1:
        return "it needs each group to lie in one class, and a rho other than population"
    if len(sample.class_names) > _MOST_CLASSES:
        return f"the limit is {_MOST_CLASSES:,} classes"
    return None
