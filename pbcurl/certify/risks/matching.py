"""What the two errors of matching share. Two rows match if their score is above a threshold."""

from typing import Self

from pbcurl.certify.risks.base import Risk
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer
from pbcurl.notes import Note


class MatchingRisk(Risk):
    """A score at the threshold, or a NaN, counts as both errors."""

    uses_threshold = True
    defined_by = ("match.rate",)

    @classmethod
    def variants(cls, sample: Sample, transfer: Transfer | None) -> list[Self]:
        return [cls()] if cls.named_in(sample) else []

    def obstacle(self, sample: Sample) -> Note | None:
        if not sample.law.on_identities:
            reason = "it speaks of new identities, so give each one as a group, under tuples=group"
        elif sample.counts.min() < self.t(sample):
            reason = "the bound split needs two groups of each class"
        else:
            return None
        return Note(f"No {self.labels[self.name]} claim: {reason}.", "no-matching")
