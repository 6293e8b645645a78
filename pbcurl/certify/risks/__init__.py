"""What may be bounded. Claims are made in the order of the table."""

from pbcurl.certify.certificate import Claim
from pbcurl.certify.risks.avg2 import Avg2
from pbcurl.certify.risks.base import Risk, Statement
from pbcurl.certify.risks.contrastive import Contrastive
from pbcurl.certify.risks.supervised import SupervisedLoss
from pbcurl.certify.risks.surrogate import Surrogate
from pbcurl.certify.risks.top_k import TopK
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer
from pbcurl.kinds import Kinds

_KINDS: tuple[type[Statement], ...] = (Contrastive, Avg2, TopK, Surrogate, SupervisedLoss)
RISKS = Kinds("risk", {name: kind for kind in _KINDS for name in kind.labels})
MEASURED = tuple(kind for kind in _KINDS if issubclass(kind, Risk))
# The labels of the risks that a user may name, by their names.
PRIMARY = {name: kind.labels[name] for name, kind in RISKS.items() if kind.primary}


def risk_of(claim: Claim) -> Statement:
    return RISKS[claim.risk].of(claim)


def risks_for(sample: Sample, transfer: Transfer | None = None) -> list[Risk]:
    """Every risk that makes sense for a run, whether or not it can be claimed."""
    return [risk for kind in MEASURED for risk in kind.variants(sample, transfer)]
