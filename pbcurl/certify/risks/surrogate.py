"""The contrastive losses that `transfer=true` certifies, each scaled into [0, 1]."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Float

from pbcurl.certify.certificate import Claim, SurrogateLoss
from pbcurl.certify.evidence import Evidence, Part
from pbcurl.certify.risks import supervised
from pbcurl.certify.risks.base import Named, Sampling
from pbcurl.certify.risks.tuples import TupleRisk, margins
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Transfer
from pbcurl.data.laws import ClassLaw
from pbcurl.data.tuples import Tuples
from pbcurl.notes import Note
from pbcurl.settings import MonteCarloConfig
from pbcurl.streams import Stream
from pbcurl.uses.scores import Embeddings

Margins = Float[np.ndarray, "tuples k"]


@dataclass(frozen=True)
class Surrogate(SurrogateLoss, TupleRisk):
    """A claim on the `lower` side bounds the rest of the loss's range from above."""

    labels: ClassVar[Mapping[str, str]] = {
        f"{loss}_loss": label for loss, label in supervised.LOSS_LABELS.items()
    }
    primary = False

    def __post_init__(self) -> None:
        if self.b != 1 if self.loss == "infonce" else (self.k, self.side) != (1, "upper"):
            raise ValueError(f"no transfer theorem takes {self}")

    @classmethod
    def of(cls, record: Named) -> Self:
        assert record.surrogate is not None
        return cls(**asdict(record.surrogate))

    @classmethod
    def variants(cls, sample: Sample, transfer: Transfer | None) -> list[Self]:
        if not transfer or not transfer.norm_bound or _why_none(sample, transfer):
            return []
        k = transfer.k or max(1, min(len(sample.counts), int(sample.counts.min()) - 2))
        pair = cls(transfer.loss, sample.law.b, 1, transfer.norm_bound, "upper")
        return [pair, *(cls("infonce", 1, k, pair.norm_bound, side) for side in ("upper", "lower"))]

    @classmethod
    def remarks(cls, sample: Sample, transfer: Transfer | None) -> list[Note]:
        if not transfer:
            return []
        if reason := _why_none(sample, transfer):
            return [Note(f"No transfer claims: {reason}.", "no-transfer")]
        infonce = cls.variants(sample, transfer)[-1]
        reason = supervised.why_no_coverage(tuple(sample.law.classes.rho), infonce.k)
        if not reason or infonce.obstacle(sample):
            return []
        text = f"No cross-entropy claim by Arora et al. or by Nozawa and Sato: {reason}."
        return [Note(text, "no-coverage")]

    @property
    def name(self) -> str:
        return f"{self.loss}_loss"

    @property
    def top(self) -> float:
        """The loss when every margin is the lowest possible."""
        return self.at(-2 * self.norm_bound**2)

    def at(self, margin: float) -> float:
        """The loss when every margin is this."""
        return float(self.of_margins(np.full((1, self.k), margin))[0])

    def of_margins(self, margins: Margins) -> Float[np.ndarray, " tuples"]:
        """The logistic loss is in bits, and InfoNCE in nats."""
        if self.loss == "hinge":
            return np.maximum(0, 1 - margins.min(1))
        with np.errstate(invalid="ignore"):
            nats = np.logaddexp.reduce(-margins, 1, initial=0)
        return nats / math.log(2) if self.loss == "logistic" else nats

    def scaled(self, margins: Margins) -> Float[np.ndarray, " tuples"]:
        """What is bounded from above. A NaN counts against either side."""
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

    def figures(self, evidence: Evidence, n: int, rng: np.random.Generator) -> dict[str, float]:
        """Of the loss, and of the supervised loss that it bounds."""
        sample, fewest = evidence.sample, evidence.part.examples.units.counts.min()
        if self.side == "lower" or self.obstacle(sample) or not fewest:
            return {}
        found = {}
        if self.t(sample) <= fewest:
            rows = self.draw(sample, evidence.part, max(1, n // (4 * self.k)), rng).rows
            found[self.name] = float(self.of_margins(margins(evidence.z, rows, self.b)).mean())
        key = supervised.test_key(self)
        found[key] = supervised.losses(evidence, replace(self, k=1).of_margins)[key]
        return {name: value for name, value in found.items() if np.isfinite(value)}

    def corollaries(self, claim: Claim) -> Iterator[Claim]:
        return supervised.transferred(claim, self)

    def label(self, claim: Claim) -> str:
        return supervised.with_side(self.labels[self.name], claim)

    def promise(self, claim: Claim) -> str:
        loss = f"{self.labels[self.name]} (k = {self.k}, b = {self.b})"
        return f"the exported network's {loss} is {supervised.limit(claim, self)}"


def _why_none(sample: Sample, transfer: Transfer) -> str | None:
    if sample.scope.measures_list or not isinstance(sample.law, ClassLaw):
        return "they need scope=unseen and the class law"
    return None if transfer.norm_bound else "they need model.norm_bound, which bounds the loss"
