"""All that is learned before the bound split is opened.

`fit_prior` is handed the prior split and any extra unlabelled rows, so the preprocessing, the
prior, its variance and the forecasts cannot read the bound split. (`data/extra.py` does read it, to
take its copies out of those rows.)
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from pbcurl.certify.sample import Sample
from pbcurl.data.dataset import Examples
from pbcurl.data.split import hold_out
from pbcurl.data.units import Units
from pbcurl.learn.loop import Outcome, Row, Trainer
from pbcurl.learn.losses import Contrast
from pbcurl.learn.priors import LEARNERS
from pbcurl.learn.step import weights_of
from pbcurl.learn.variance import calibrate
from pbcurl.measure.embedding import Embedder
from pbcurl.measure.forecast import Forecaster
from pbcurl.measure.views import viewed
from pbcurl.models.gaussian import Gaussian, Weights
from pbcurl.models.network import Network
from pbcurl.monitor import Monitor
from pbcurl.settings import AugmentConfig, PriorConfig
from pbcurl.streams import Stream

if TYPE_CHECKING:
    from pbcurl.learn.contrastive import ContrastiveTraining

_CALIBRATION_ROWS = 1024


@dataclass(frozen=True)
class Prior:
    weights: Weights  # the mean network, preprocessing included
    forecast: dict[str, float] = field(default_factory=dict)  # risks on a validation share
    history: list[Row] = field(default_factory=list)
    gaussian: Gaussian | None = None  # over the weights that the posterior may move
    grid_start: float | None = None  # its ln σ, if that is to be learned on the grid


@dataclass(frozen=True)
class Lesson:
    """Everything that a `Learner` may see."""

    settings: PriorConfig
    network: Network
    examples: Examples  # the prior split
    extra: np.ndarray | None  # more examples, with no labels
    sample: Sample  # the law, and the bound split's counts
    contrast: Contrast
    augment: AugmentConfig
    seed: int
    train: Trainer
    monitor: Monitor

    @cached_property
    def validation_share(self) -> tuple[Units, Units] | None:
        """Its units and the others, if there is room for one."""
        least = self.sample.law.fewest_units
        return hold_out(self.examples.units, self.settings.validation, least)

    @cached_property
    def forecaster(self) -> Forecaster | None:
        if not (parts := self.validation_share):
            return None
        viewer = partial(viewed, self.augment, self.network.initial, self.seed, "prior")
        return Forecaster(self.network, self.sample, self.examples, *parts, viewer, self.seed)

    def on_features(self) -> "Lesson":
        """The same lesson for the head alone, so that a frozen trunk runs once."""
        with self.monitor.task("running the frozen trunk", len(self.examples)) as update:
            x = Embedder(self.network.trunk())(self.network.initial, self.examples.x, update)
        return replace(self, network=self.network.head(), examples=replace(self.examples, x=x))

    def prior_at(self, weights: Weights, history: list[Row] | None = None) -> Prior:
        """With the risks of these weights on the validation share as its forecast."""
        forecast = self.forecaster.risks(weights) if self.forecaster else {}
        return Prior(weights, forecast, history or [])

    def refitted(self, training: "ContrastiveTraining", pilot: Outcome) -> Prior:
        """The pilot; or with `refit`, its forecast, and as many steps again on every unit."""
        prior = self.prior_at(weights_of(pilot.state), pilot.history)
        if not self.settings.refit:
            return prior
        refit = self.train(training.stage("prior", self.examples.units, Stream.PRIOR, pilot.step))
        history = pilot.history + refit.history
        return replace(prior, weights=weights_of(refit.state), history=history)

    def untrained(self) -> Prior:
        """The initial weights, with no forecast."""
        return Prior(self.network.initial)


def fit_prior(lesson: Lesson, layers: str | None) -> Prior:
    """`layers` is what the posterior will cover: `head`, `all`, or None for no posterior."""
    prior = LEARNERS[lesson.settings.name].learn(lesson)
    if layers is None:
        return prior
    if lesson.settings.zero_mean:
        moved = lesson.network.head() if layers == "head" else lesson.network
        zeros = {name: np.zeros_like(prior.weights[name]) for name in moved.parameters}
        prior = replace(prior, weights=prior.weights | zeros)
    gaussian, settings = _widen(lesson, prior.weights, layers == "head"), lesson.settings
    grid_start = settings.log_std if settings.variance == "grid" else None
    return replace(prior, gaussian=gaussian, grid_start=grid_start)


def _widen(lesson: Lesson, weights: Weights, head_only: bool) -> Gaussian:
    """Give the mean network's movable weights their variances."""
    settings, network = lesson.settings, lesson.network
    part = network.head() if head_only else network
    mean = {name: weights[name] for name in part.parameters}
    if settings.variance != "calibrated":
        return Gaussian(mean, dict.fromkeys(mean, np.array(settings.log_std)))
    rng = Stream.CALIBRATION.generator(lesson.seed)
    x = lesson.examples.x[rng.integers(len(lesson.examples), size=_CALIBRATION_ROWS)]
    if head_only and not network.is_head:
        x = Embedder(network.trunk())(weights, x)
    return Gaussian(mean, calibrate(part, weights, x, settings.jitter, rng))
