"""One network's classifier, gallery and threshold. They see the prior split, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from pbcurl.data.dataset import Examples
from pbcurl.data.laws import Law
from pbcurl.data.rows import Rows, Subset
from pbcurl.data.split import hold_out
from pbcurl.errors import DataError
from pbcurl.streams import Stream
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.gallery import Gallery, spread_over
from pbcurl.uses.logistic import Labelled, choose_penalty, fit_logistic
from pbcurl.uses.pairs import clear_of_rounding, stranger_scores, threshold_for
from pbcurl.uses.scores import Embeddings

_STRANGERS = 400_000  # pairs that set the threshold


@dataclass(frozen=True)
class Uses:
    """What a run is asked to build on its embeddings."""

    risks: tuple[str, ...] = ()  # those that the user named
    classifier: str = "mean"
    gallery: int = 0  # its rows
    match_rate: float = 0.01
    # The share of the prior split that training never saw, or None if it saw none of it.
    held_out: float | None = None
    seed: int = 0


@dataclass
class Tools:
    """Each is fitted when it is first asked for, unless it has been set."""

    uses: Uses
    law: Law
    prior: Examples
    embed: Callable[[Rows], Embeddings]
    # Another network's tools, to shorten the linear fit. That is for uncertified figures alone.
    like: "Tools | None" = None

    @cached_property
    def z(self) -> Embeddings:
        return self.embed(self.prior.x)

    @cached_property
    def class_means(self) -> Float[np.ndarray, "classes dim"]:
        return self.prior.by_class(self.prior.units).class_means(self.z)

    @cached_property
    def classifier(self) -> Classifier:
        if self.uses.classifier == "mean":
            return Classifier.of_means(self.class_means)
        start = self.like.classifier if self.like else None
        return fit_logistic(self._labelled(), self.penalty, start)

    @cached_property
    def penalty(self) -> float:
        return self.like.penalty if self.like else choose_penalty(self._labelled())

    @cached_property
    def gallery(self) -> Gallery:
        prior, rng = self.prior, Stream.GALLERY.generator(self.uses.seed)
        rows = spread_over(
            prior.unit if self.law.on_identities else prior.y, self.uses.gallery, rng
        )
        return Gallery(np.asarray(self.embed(Subset(prior.x, rows))), prior.y[rows], rows)

    @cached_property
    def untrained_on(self) -> Examples:
        """The identities that set the threshold. Those that were trained on match too easily."""
        if self.uses.held_out is None:
            return self.prior
        parts = hold_out(self.prior.units, self.uses.held_out, self.law.fewest_units)
        assert parts, "the settings were checked against the data"
        return self.prior.take(parts[0])

    @cached_property
    def threshold(self) -> float:
        examples, rng = self.untrained_on, Stream.THRESHOLD.generator(self.uses.seed)
        if examples.units.counts.min() < 2:
            raise DataError(
                "the threshold of matching needs two groups of each class in the prior split. "
                "Raise prior.share, or leave the labels out."
            )
        z = self.embed(examples.x)
        scores = stranger_scores(z, examples.units, self.law.classes, _STRANGERS, rng)
        return clear_of_rounding(threshold_for(scores, self.uses.match_rate), z)

    def _labelled(self) -> Labelled:
        rng = Stream.CLASSIFIER.generator(self.uses.seed)
        return Labelled.of(self.prior, self.z, self.law.classes.rho, rng)
