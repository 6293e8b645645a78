"""Risks on the prior split's validation share, for early stopping and for the plan."""

from dataclasses import replace

import numpy as np

from pbcurl.certify.evidence import Evidence, Part
from pbcurl.certify.risks import risks_for
from pbcurl.certify.risks.base import Risk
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
from pbcurl.uses.logistic import USUAL_PENALTY
from pbcurl.uses.tools import Uses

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
        has_every_class = by_class.counts.all()
        if not has_every_class:  # pooled, and a rare class fell in the validation share
            by_class = examples.by_class(examples.units)
        for_means = replace(examples.take(_at_most(by_class, _UNITS)), pooled=False)
        held_out = examples.take(validation).loaded()
        part = Part(held_out, sample.law.compared(held_out, few_views), forecasts=True)
        sample = replace(sample, scope=Unseen(), tuples=None)  # these units are new to the pilot
        embed, plain = Embedder(network), replace(sample, uses=Uses())
        self._quick = self._whole = Inputs(embed, plain, for_means.loaded(), part)
        if sample.uses.classifier != "mean" or sample.uses.risks:
            trained_on = examples.take(fitting) if has_every_class else examples
            self._whole = Inputs(embed, sample, trained_on, part)
        self._seed = seed

    def score(self, weights: Weights) -> float:
        """What early stopping minimises: the first of the usual risks."""
        evidence = self._quick.evidence(weights, self._quick.bound)
        (first,) = self._figures(risks_for(evidence.sample)[:1], evidence).values()
        return first

    def risks(self, weights: Weights) -> Figures:
        evidence = self._whole.evidence(weights, self._whole.bound)
        evidence.tools.untrained_on, evidence.tools.penalty = evidence.part.examples, USUAL_PENALTY
        return self._figures(risks_for(evidence.sample), evidence)

    def _figures(self, risks: list[Risk], evidence: Evidence) -> Figures:
        return figures_of(risks, evidence, _TUPLES, Stream.VALIDATION.generator(self._seed))


def _at_most(units: Units, each: int) -> Units:
    return units.cut(np.minimum(units.counts, each))[0]
