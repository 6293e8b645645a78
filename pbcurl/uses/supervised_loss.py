"""The supervised loss of the mean classifier with the true class means.

It is never measured for a claim. Each claim on it follows from one on a surrogate loss.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from pbcurl import bounds
from pbcurl.bounds.transfer import entropy
from pbcurl.certify.certificate import Claim, SurrogateLoss
from pbcurl.certify.embedded import EmbeddedPart
from pbcurl.certify.risk import Statement
from pbcurl.uses.scores import pieces

LOSS_LABELS = {"logistic": "logistic loss", "hinge": "hinge loss", "infonce": "InfoNCE"}
_UNITS = {"logistic": " bits", "hinge": "", "infonce": " nats"}
_AUTHORS = {
    "two_class": "Arora et al.",
    "arora": "Arora et al.",
    "nozawa_sato": "Nozawa and Sato",
    "bao_upper": "Bao et al.",
    "bao_lower": "Bao et al.",
}


class SupervisedLoss(Statement):
    """The cross-entropy if it follows from InfoNCE, and otherwise the same loss on two classes."""

    labels: ClassVar = {"supervised_loss": "supervised loss"}
    primary = False

    @classmethod
    def label(cls, claim: Claim) -> str:
        loss = "cross-entropy" if source_of(claim).loss == "infonce" else "two-class loss"
        return with_side(f"{loss} ({_AUTHORS[str(claim.transfer)].split()[0]})", claim)

    @classmethod
    def test_key(cls, claim: Claim) -> str:
        return test_key(source_of(claim))

    @classmethod
    def promise(cls, claim: Claim) -> str:
        source = source_of(claim).loss
        loss = "cross-entropy" if source == "infonce" else f"two-class {LOSS_LABELS[source]}"
        return (
            f"the {loss} of its mean classifier with the true class means is "
            f"{limit(claim)}, by the theorem of {_AUTHORS[str(claim.transfer)]}"
        )


def source_of(claim: Claim) -> SurrogateLoss:
    """Return the contrastive loss that was measured for a claim."""
    assert claim.surrogate is not None
    return claim.surrogate


def test_key(source: SurrogateLoss) -> str:
    return "cross_entropy" if source.loss == "infonce" else "two_class"


def limit(claim: Claim) -> str:
    side = "at most" if claim.side == "upper" else "at least"
    return f"{side} {claim.shown:.3f}{_UNITS[source_of(claim).loss]}"


def with_side(label: str, claim: Claim) -> str:
    return label if claim.side == "upper" else f"{label}, from below"


def why_no_coverage(rho: tuple[float, ...], k: int) -> str | None:
    """Return why the theorems that need the negatives to cover every class do not apply."""
    if min(rho) != max(rho):
        return "they need rho=uniform"
    return f"they need k to be at least {len(rho) - 1}, and it is {k}" if k + 1 < len(rho) else None


def transferred(claim: Claim, source: SurrogateLoss) -> Iterator[Claim]:
    """Yield the claims that follow from one on `source`."""
    rho, classes = claim.rho, len(claim.rho)
    k, norm = source.k, source.norm_bound
    theorems: dict[str, Callable[[float], float]]
    if source.loss == "infonce":
        chance = entropy(rho)
        top = float(np.logaddexp(0, math.log(classes - 1) + 2 * norm**2))
        bao = bounds.bao_upper if source.side == "upper" else bounds.bao_lower
        theorems = {f"bao_{source.side}": partial(bao, rho=rho, k=k, norm_bound=norm)}
        if source.side == "upper" and not why_no_coverage(rho, k):
            theorems["arora"] = partial(bounds.arora_upper, classes=classes, k=k)
            theorems["nozawa_sato"] = partial(bounds.nozawa_sato_upper, classes=classes, k=k)
    else:
        chance, top = 1.0, claim.top
        theorems = {"two_class": partial(bounds.two_class_bound, tau=float(np.dot(rho, rho)))}
    for name, theorem in theorems.items():
        fields: dict[str, Any] = {"delta": 0.0, "theorem_delta": 0.0, "estimate_delta": None}
        for key in "bound", "empirical", "empirical_bound":
            fields[key] = min(top, max(0.0, theorem(getattr(claim, key))))
        yield replace(
            claim, risk="supervised_loss", transfer=name, chance=chance, top=top, **fields
        )


def losses(
    embedded: EmbeddedPart, pair_loss: Callable[[np.ndarray], np.ndarray]
) -> dict[str, float]:
    """Return `cross_entropy` in nats, and `two_class`: `pair_loss` of the margin over one class.

    The two classes are drawn from ρ × ρ, given that they differ. Every class needs a unit, and the
    prior split's class means stand in for the true ones.
    """
    examples = embedded.part.examples
    rho = embedded.sample.law.classes.rho
    y = examples.y
    by_row = np.zeros((len(y), 2))
    for rows in pieces(len(y), len(rho)):
        scores = embedded.z[rows].astype(np.float64) @ embedded.fitter.class_means.T
        margins = np.take_along_axis(scores, y[rows, None], 1) - scores
        pairs = pair_loss(margins.reshape(-1, 1)).reshape(margins.shape)
        np.put_along_axis(pairs, y[rows, None], 0, 1)
        by_row[rows] = np.c_[np.logaddexp.reduce(-margins, 1), pairs @ rho / (1 - rho @ rho)]
    cross_entropy, two_class = (rho @ examples.units.class_means(by_row)).tolist()
    return {"cross_entropy": cross_entropy, "two_class": two_class}
