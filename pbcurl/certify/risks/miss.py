"""miss@k: how often a search has nothing right among its first k results.

Where the law compares identities, the query and its target are two rows of a new one, and the
gallery's rows are distractors. Otherwise the right results are the gallery's rows of the query's
own class.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from pbcurl.certify.certificate import Claim
from pbcurl.certify.estimate import Losses
from pbcurl.certify.evidence import Evidence
from pbcurl.certify.risks.base import Curves, Named, Risk, Sampling
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer
from pbcurl.notes import Note

_CLASSES, _IDENTITIES = "known_classes", "new_identities"  # a claim's `law`


@dataclass(frozen=True)
class Miss(Risk):
    k: int

    labels: ClassVar[Mapping[str, str]] = {"miss1": "miss@1", "miss10": "miss@10"}  # and any other
    uses_gallery = True
    defined_by = ("gallery.size",)

    @classmethod
    def label_of(cls, name: str) -> str | None:
        return f"miss@{name[4:]}" if re.fullmatch(r"miss[1-9][0-9]{0,8}", name) else None

    @classmethod
    def of(cls, record: Named) -> Self:
        return cls(int(record.risk.removeprefix("miss")))

    @classmethod
    def variants(cls, sample: Sample, transfer: Transfer | None) -> list[Self]:
        ks = sorted({int(name.removeprefix("miss")) for name in cls.named_in(sample)})
        return [cls(k) for k in ks]

    @property
    def name(self) -> str:
        return f"miss{self.k}"

    def obstacle(self, sample: Sample) -> Note | None:
        if not sample.law.on_identities and len(sample.class_names) == 1:
            reason = "a search needs labels, or groups under tuples=group, to say what is right"
        elif self.k > sample.uses.gallery:
            reason = f"the gallery has only {sample.uses.gallery:,} rows"
        else:
            return None
        return Note(f"No miss@{self.k} claim: {reason}.", "no-search")

    def t(self, sample: Sample) -> int:
        return 1

    def chance(self, sample: Sample) -> float | None:
        """Of results in a random order."""
        if sample.law.on_identities:
            return 1 - self.k / (sample.uses.gallery + 1)
        return None if sample.mix is None else float(sample.mix @ (1 - sample.mix) ** self.k)

    def is_coin(self, sample: Sample) -> bool:
        return sample.single_rows

    def described(self, sample: Sample) -> dict[str, Any]:
        law = _IDENTITIES if sample.law.on_identities else _CLASSES
        return {"law": law, "gallery": sample.uses.gallery}

    def losses(self, evidence: Evidence, sampling: Sampling, seed: int) -> Losses:
        if evidence.sample.law.on_identities:
            by_unit = evidence.pairs.unit_means(evidence.target_rivals >= self.k)
        else:
            by_unit = evidence.part.examples.units.unit_means(evidence.class_rivals >= self.k)
        return Losses(by_unit[:, None], evidence.unit_weights)

    def figures(self, evidence: Evidence, n: int, rng: np.random.Generator) -> dict[str, float]:
        if not self._measurable(evidence):
            return {}
        return {self.name: self.exact(evidence)}

    def curves(self, evidence: Evidence) -> Curves:
        """Recall against k."""
        if not self._measurable(evidence):
            return {}
        most = min(evidence.sample.uses.gallery, max(100, self.k))
        ks = np.unique(np.geomspace(1, most, 20).round().astype(int)).tolist()
        return {"recall": [(k, 1 - Miss(k).exact(evidence)) for k in ks]}

    def marks(self, claim: Claim) -> Curves:
        return {"recall": [(self.k, 1 - claim.shown)]}

    def promise(self, claim: Claim) -> str:
        place = "as the first result" if self.k == 1 else f"among the first {self.k} results"
        limit = f"at most {claim.shown:.1%} of the time"
        if claim.law == _IDENTITIES:
            return (
                f"a search for another row of the query's own group, among the {claim.gallery:,} "
                f"stored distractors, fails to have it {place} {limit}"
            )
        return (
            f"a search of the {claim.gallery:,} stored rows fails to have one of the query's own "
            f"class {place} {limit}"
        )

    def _measurable(self, evidence: Evidence) -> bool:
        sample, sizes = evidence.sample, evidence.part.examples.units.sizes
        return not self.obstacle(sample) and (sizes.min() > 1 or not sample.law.on_identities)
