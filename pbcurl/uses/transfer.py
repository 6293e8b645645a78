"""`transfer=true`: claims on contrastive losses, which carry over to the supervised loss."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float

import pbcurl.uses.supervised_loss as supervised
from pbcurl.certify.certificate import Claim, SurrogateLoss
from pbcurl.certify.embedded import EmbeddedPart, Embeddings, Part
from pbcurl.certify.risk import Figures, Risk, Sampling
from pbcurl.certify.sample import Sample
from pbcurl.certify.tuple_risk import TupleRisk, margins
from pbcurl.data.laws import ClassLaw
from pbcurl.data.tuples import Tuples
from pbcurl.notes import Note
from pbcurl.settings import MonteCarloConfig, borrowed, setting
from pbcurl.settings.groups import Loss
from pbcurl.settings.values import Count, Positive
from pbcurl.streams import Stream
from pbcurl.uses.base import Use

Margins = Float[np.ndarray, "tuples k"]


@dataclass(frozen=True)
class Surrogate(SurrogateLoss, TupleRisk):
    """A loss, scaled into [0, 1]. A claim on the `lower` side bounds the rest of its range."""

    labels: ClassVar = {f"{loss}_loss": label for loss, label in supervised.LOSS_LABELS.items()}
    primary = False

    @property
    def name(self) -> str:
        return f"{self.loss}_loss"

    @property
    def top(self) -> float:
        """The loss when every margin is the lowest possible."""
        return self.at(-2 * self.norm_bound**2)

    def at(self, margin: float) -> float:
        """Return the loss when every margin has this value."""
        return float(self.of_margins(np.full((1, self.k), margin))[0])

    def of_margins(self, margins: Margins) -> Float[np.ndarray, " tuples"]:
        """Return each tuple's loss. The logistic loss is in bits, and InfoNCE in nats."""
        if self.loss == "hinge":
            return np.maximum(0, 1 - margins.min(1))
        with np.errstate(invalid="ignore"):
            nats = np.logaddexp.reduce(-margins, 1, initial=0)
        return nats / math.log(2) if self.loss == "logistic" else nats

    def scaled(self, margins: Margins) -> Float[np.ndarray, " tuples"]:
        """Scale the loss into [0, 1], flipped for the lower side. A NaN counts against either."""
        share = np.clip(self.of_margins(margins) / self.top, 0, 1)
        return np.nan_to_num(share if self.side == "upper" else 1 - share, nan=1)

    def unscaled(self, value: float) -> float:
        return self.top * (value if self.side == "upper" else 1 - value)

    def obstacle(self, sample: Sample) -> Note | None:
        if self.t(sample) <= sample.counts.min():
            return None
        return Note(
            f"No claim from the {self.loss} loss: it needs {self.t(sample)} units of each class in "
            f"the bound split, and one has {sample.counts.min()}.",
            "too-few-units",
        )

    def t(self, sample: Sample) -> int:
        return 1 + self.b + self.k * self.b

    def chance(self, sample: Sample) -> float:
        return self.at(0)

    def blind_guess(self, chance: float) -> float:
        return 0.5

    def described(self, sample: Sample) -> dict[str, Any]:
        record = SurrogateLoss(**asdict(self))
        return {"law": sample.law.name, "b": self.b, "top": self.top, "surrogate": record}

    def sampling(self, sample: Sample, sizes: MonteCarloConfig, averaged: bool) -> Sampling:
        """Its loss varies little as it is, so it is never averaged."""
        return Sampling(max(1, sizes.tuples // (4 * self.k)))

    def stream(self, seed: int) -> np.random.Generator:
        return Stream.NETWORK_ESTIMATE.generator(seed, 1 + self.b + self.k * self.b)

    def draw(
        self, sample: Sample, part: Part, n: int, rng: np.random.Generator, repeats: int = 1
    ) -> Tuples:
        return ClassLaw(self.b, sample.law.classes).sample_many(part.compared.units, n, self.k, rng)

    def score(
        self, sample: Sample, z: Embeddings, tuples: Tuples, anchors: int = 1
    ) -> Float[np.ndarray, " tuples"]:
        return self.scaled(margins(z, tuples.rows, self.b))

    def figures(self, embedded: EmbeddedPart, n: int, rng: np.random.Generator) -> Figures:
        """Estimate the loss, and the supervised loss that it bounds."""
        sample = embedded.sample
        fewest = embedded.part.examples.units.counts.min()
        if self.side == "lower" or self.obstacle(sample) or not fewest:
            return {}
        found = {}
        if self.t(sample) <= fewest:
            rows = self.draw(sample, embedded.part, max(1, n // (4 * self.k)), rng).rows
            found[self.name] = float(self.of_margins(margins(embedded.z, rows, self.b)).mean())
        key = supervised.test_key(self)
        found[key] = supervised.losses(embedded, replace(self, k=1).of_margins)[key]
        return {name: value for name, value in found.items() if np.isfinite(value)}

    def corollaries(self, claim: Claim) -> Iterator[Claim]:
        return supervised.transferred(claim, self)

    @classmethod
    def label(cls, claim: Claim) -> str:
        return supervised.with_side(cls.labels[claim.risk], claim)

    @classmethod
    def promise(cls, claim: Claim) -> str:
        source = supervised.source_of(claim)
        loss = f"{cls.labels[claim.risk]} (k = {source.k}, b = {source.b})"
        return f"the exported network's {loss} is {supervised.limit(claim)}"


@dataclass(frozen=True)
class Transfer(Use[None]):
    name = "transfer"
    statements = (Surrogate, supervised.SupervisedLoss)

    wanted: bool = setting(False, "transfer")
    loss: Loss = borrowed("logistic", "loss")
    k: Count | None = borrowed(None, "k")
    norm_bound: Positive | None = borrowed(None, "model.norm_bound")

    def risks(self, sample: Sample) -> list[Risk]:
        """Return the loss of one negative block, and InfoNCE from both sides."""
        if not (self.wanted and self.norm_bound) or self._why_none(sample):
            return []
        loss = "hinge" if self.loss == "hinge" else "logistic"
        k = self._negatives(sample)
        return [
            Surrogate(loss, sample.law.b, 1, self.norm_bound, "upper"),
            Surrogate("infonce", 1, k, self.norm_bound, "upper"),
            Surrogate("infonce", 1, k, self.norm_bound, "lower"),
        ]

    def remarks(self, sample: Sample) -> list[Note]:
        if not self.wanted:
            return []
        if reason := self._why_none(sample):
            return [Note(f"No transfer claims: {reason}.", "no-transfer")]
        reason = supervised.why_no_coverage(tuple(sample.law.classes.rho), self._negatives(sample))
        if not reason or self.risks(sample)[-1].obstacle(sample):
            return []
        text = f"No cross-entropy claim by Arora et al. or by Nozawa and Sato: {reason}."
        return [Note(text, "no-coverage")]

    def _negatives(self, sample: Sample) -> int:
        return self.k or max(1, min(len(sample.counts), int(sample.counts.min()) - 2))

    def _why_none(self, sample: Sample) -> str | None:
        if sample.scope.measures_list or sample.law.name != ClassLaw.name:
            return "they need scope=unseen and the class law"
        return None if self.norm_bound else "they need model.norm_bound, which bounds the loss"
