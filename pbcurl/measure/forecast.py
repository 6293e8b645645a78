"""Risks on the prior split's validation share, for early stopping and for the plan."""

from dataclasses import replace

import numpy as np

from pbcurl.certify.evidence import Part
from pbcurl.certify.risks import risks_for
from pbcurl.certify.sample import Sample
from pbcurl.certify.scopes.unseen import Unseen
from pbcurl.data.dataset import Examples
from pbcurl.data.laws import Viewer
from pbcurl.data.units import Units
from pbcurl.measure.embedding import Embedder
from pbcurl.measure.figures import Figures, figures_of
from pbcurl.measure.inputs import Inputs
from pbcurl.models.gaussian import Weights
from pbcurl.models.network import Network
from pbcurl.streams import Stream

_TUPLES = 50_000
_UNITS = 50  # of each class, for the class means
_MOST_VIEWED = 2000  # units of each class


class Forecaster:
    """`validation` and `fitting` are units of `examples`, the prior split."""

    def __init__(
        self,
        network: Network,
        sample: Sample,
        examples: Examples,
        validation: Units,
        fitting: Units,
        viewer: Viewer,
        seed: int,
    ) -> None:
        def few_views(examples: Examples, copies: int) -> Examples:
            return viewer(examples.take(_at_most(examples.units, _MOST_VIEWED)), copies)

        by_class = examples.by_class(fitting)
        if not by_class.counts.all():  # pooled, and a rare class fell in the validation share
            by_class = examples.by_class(examples.units)
        for_means = replace(examples.take(_at_most(by_class, _UNITS)), pooled=False)
        held_out = examples.take(validation).loaded()
        part = Part(held_out, sample.law.compared(held_out, few_views))
        sample = replace(sample, scope=Unseen(), tuples=None)  # these units are new to the pilot
        self._inputs = Inputs(Embedder(network), sample, for_means.loaded(), part)
        self._risks, self._seed, self.fitting = risks_for(sample), seed, fitting

    def score(self, weights: Weights) -> float:
        """What early stopping minimises: the first of the risks."""
        (first,) = self._figures(weights, 1).values()
        return first

    def risks(self, weights: Weights) -> Figures:
        return self._figures(weights, len(self._risks))

    def _figures(self, weights: Weights, count: int) -> Figures:
        evidence = self._inputs.evidence(weights, self._inputs.bound)
        rng = Stream.VALIDATION.generator(self._seed)
        return figures_of(self._risks[:count], evidence, _TUPLES, rng)


def _at_most(units: Units, each: int) -> Units:
    return units.cut(np.minimum(units.counts, each))[0]
