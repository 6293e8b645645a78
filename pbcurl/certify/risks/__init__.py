"""What may be bounded. Claims are made in the order of the table."""

from collections.abc import Iterable

from pbcurl.certify.certificate import Claim
from pbcurl.certify.risks.avg2 import Avg2
from pbcurl.certify.risks.base import Risk, Statement
from pbcurl.certify.risks.class_top1 import ClassTop1
from pbcurl.certify.risks.contrastive import Contrastive
from pbcurl.certify.risks.false_match import FalseMatch
from pbcurl.certify.risks.false_non_match import FalseNonMatch
from pbcurl.certify.risks.miss import Miss
from pbcurl.certify.risks.supervised import SupervisedLoss
from pbcurl.certify.risks.surrogate import Surrogate
from pbcurl.certify.risks.top_k import TopK
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer
from pbcurl.kinds import Kinds

_KINDS: tuple[type[Statement], ...] = (
    Contrastive,
    Avg2,
    TopK,
    ClassTop1,
    Miss,
    FalseMatch,
    FalseNonMatch,
    Surrogate,
    SupervisedLoss,
)
RISKS = Kinds("risk", {name: kind for kind in _KINDS for name in kind.labels})
MEASURED = tuple(kind for kind in _KINDS if issubclass(kind, Risk))
# The risks that a user may name, in words.
CHOICES = ", ".join(name for name, kind in RISKS.items() if kind.primary) + " (or miss with any k)"


def kind_of(name: str) -> type[Statement]:
    return next((kind for kind in _KINDS if kind.label_of(name)), None) or RISKS[name]


def risk_of(claim: Claim) -> Statement:
    return kind_of(claim.risk).of(claim)


def primary_labels(names: Iterable[str]) -> dict[str, str]:
    """The labels of those names that a user may claim, in the order of the table."""
    names = sorted(names, key=lambda name: (len(name), name))
    labelled = ((name, kind.label_of(name)) for kind in _KINDS if kind.primary for name in names)
    return {name: label for name, label in labelled if label}


def named_kinds(names: Iterable[str]) -> list[type[Risk]]:
    """The kind of each name that is a measured risk's."""
    return [kind for name in names for kind in MEASURED if kind.label_of(name)]


def risks_for(sample: Sample, transfer: Transfer | None = None) -> list[Risk]:
    """The usual risks that make sense for a run, and those that it names, claimable or not."""
    return [risk for kind in MEASURED for risk in kind.variants(sample, transfer)]
