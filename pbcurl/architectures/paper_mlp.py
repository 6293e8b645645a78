"""The AUSLAN network of Nozawa, Germain and Guedj (2020), with their initial weights."""

import math
from collections.abc import Iterator

from flax import nnx

from pbcurl.architectures.base import Architecture
from pbcurl.architectures.mlp import DenseTrunk
from pbcurl.models.layers import Encoder, Head, uniform
from pbcurl.settings import DataProfile, Settings


class PaperMlp(Architecture):
    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        return {"model.hidden": (50,), "model.dim": 50}

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if len(self.hidden) != 1:
            yield "model=paper_mlp has a fixed depth, so model.hidden needs one width."

    def build(self, shape: tuple[int, ...], classes: int, rngs: nnx.Rngs) -> nnx.Module:
        features = math.prod(shape)
        (hidden,) = self.hidden
        trunk = DenseTrunk([features, hidden], rngs, kernel_init=uniform(2 / features))
        last = nnx.Linear(hidden, self.width, kernel_init=uniform(2 / hidden), rngs=rngs)
        return Encoder(trunk, Head(last, 0, rngs))
