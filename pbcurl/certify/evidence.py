"""What one network makes of one part of the data. A `Risk` reads its losses from this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from pbcurl.certify.sample import Sample
from pbcurl.data.dataset import Examples
from pbcurl.data.tuples import Tuples
from pbcurl.streams import Stream
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.pairs import Pairs, pairs_within
from pbcurl.uses.scores import Embeddings, pair_scores
from pbcurl.uses.tools import Tools


@dataclass(frozen=True)
class Part:
    """A split, a validation share or a test set."""

    examples: Examples
    compared: Examples  # what tuples are drawn from: those same examples, or views of them
    listed: Tuples | None = None  # a fixed list of tuples of `compared`
    forecasts: bool = False  # whether it informs the plan, and so needs randomness of its own


@dataclass(frozen=True)
class Evidence:
    """Each array is computed when a risk first asks for it."""

    sample: Sample
    part: Part
    tools: Tools  # the network, and what was fitted to it on the prior split

    @cached_property
    def z(self) -> Embeddings:
        return self.tools.embed(self.part.examples.x)

    @cached_property
    def compared_z(self) -> Embeddings:
        part = self.part
        return self.z if part.compared is part.examples else self.tools.embed(part.compared.x)

    @cached_property
    def rivals(self) -> Int[np.ndarray, " rows"]:
        """The other classes that the classifier scores at least as high as a row's own."""
        return self.tools.classifier.rivals(self.z, self.part.examples.y)

    @cached_property
    def class_rivals(self) -> Float[np.ndarray, " rows"]:
        """The gallery's rows that score at least as high as the best of a row's own class."""
        return self.tools.gallery.class_rivals(self.z, self.part.examples.y)

    @cached_property
    def pairs(self) -> Pairs:
        rng = Stream.PAIRS.generator(self.sample.uses.seed, int(self.part.forecasts))
        return pairs_within(self.part.examples.units, rng)

    @cached_property
    def pair_scores(self) -> Float[np.ndarray, " pairs"]:
        return pair_scores(self.z, self.pairs.first, self.pairs.second)

    @cached_property
    def target_rivals(self) -> Int[np.ndarray, " pairs"]:
        """The gallery's rows that a pair's first scores at least as high as its second."""
        return self.tools.gallery.target_rivals(self.z, self.pairs.first, self.pairs.second)

    @property
    def unit_weights(self) -> Float[np.ndarray, " units"]:
        return self.part.examples.units.weights(self.sample.law.classes.rho)

    def with_classifier(self, classifier: Classifier) -> "Evidence":
        """The same embeddings, scored by another."""
        tools = replace(self.tools, embed=lambda _: self.z)
        tools.classifier = classifier
        return replace(self, tools=tools)
