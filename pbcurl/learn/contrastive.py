"""Learning the prior's mean: ordinary training of one network, on the prior split alone."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from pbcurl import devices
from pbcurl.data.rows import resident
from pbcurl.data.units import Units
from pbcurl.learn.batches import Batch, InBatch
from pbcurl.learn.loop import Outcome, Stage, step_count
from pbcurl.learn.losses import zero_one
from pbcurl.learn.optimizers import learning_rates, optimizer
from pbcurl.learn.prior import Prior, PriorTask
from pbcurl.learn.step import Metrics, Stepper, weights_of
from pbcurl.models.augment import augment, unit_offsets
from pbcurl.models.gaussian import Weights
from pbcurl.models.keys import as_key
from pbcurl.models.network import SCALE
from pbcurl.streams import Stream


class ContrastiveTraining:
    """Stages that train the network on some of the prior split's units. They compile once."""

    def __init__(self, task: PriorTask) -> None:
        self._task, settings, examples = task, task.settings, task.examples
        batches = self._batches(examples.units, Stream.PRIOR)
        self._compare = batches.compare
        self._steps = step_count(settings, len(examples), batches)
        direction = optimizer(settings.optimizer, settings.weight_decay)
        self._stepper = Stepper(self._objective, direction, fused=len(examples.x.shape) < 4)

    def pilot(self, units: Units, score: Callable[[Weights], float]) -> Outcome:
        """Train on these units, and stop early once the score no longer falls."""
        stage = self.stage("pilot" if self._task.settings.refit else "prior", units, Stream.PILOT)
        return self._task.train(replace(stage, validate=lambda state: score(weights_of(state))))

    def refitted(self, pilot: Outcome) -> Prior:
        """The pilot; or with `refit`, its forecast, and as many steps again on every unit."""
        task = self._task
        prior = task.prior_at(weights_of(pilot.state), pilot.history)
        if not task.settings.refit:
            return prior
        refit = task.train(self.stage("prior", task.examples.units, Stream.PRIOR, pilot.step))
        history = pilot.history + refit.history
        return replace(prior, weights=weights_of(refit.state), history=history)

    def stage(self, name: str, units: Units, stream: Stream, steps: int | None = None) -> Stage:
        task = self._task
        x, weights = resident(task.examples.x), task.network.initial
        params = {key: weights[key] for key in task.network.parameters}
        statistics = {key: array for key, array in weights.items() if key not in params}
        constants: dict[str, Any] = {"x": x, "temperature": np.float32(task.contrast.temperature)}
        if task.augment.offset:
            offsets = unit_offsets(x[:], task.examples.by_class(units))
            constants["offsets"] = offsets / weights[SCALE]
        return Stage(
            name,
            self._stepper,
            self._stepper.init(params, statistics),
            constants,
            self._batches(units, stream),
            learning_rates(task.settings, self._steps if steps is None else steps),
            patience=task.settings.patience,
        )

    def _batches(self, units: Units, stream: Stream) -> InBatch:
        task = self._task
        law, units = task.sample.law.for_prior(task.examples, units)
        law = replace(law, b=task.settings.positives or law.b)
        generators = functools.partial(stream.generator, task.seed)
        return InBatch(law, units, task.settings.batch, task.contrast.k, generators)

    def _objective(
        self, params: Weights, statistics: Weights, constants: Any, batch: Batch
    ) -> tuple[jax.Array, tuple[Weights, Metrics]]:
        task, (view_key, dropout_key) = self._task, jax.random.split(as_key(batch.key))
        view = functools.partial(augment, task.augment, constants.get("offsets"), view_key)
        x = devices.shard(constants["x"][batch.rows.ravel()])
        z, statistics = task.network.train(params | statistics, x, dropout_key, view)
        metrics = self._loss(z.reshape(*batch.rows.shape, -1), batch, constants)
        return metrics["loss"], (statistics, metrics)

    def _loss(self, z: jax.Array, batch: Batch, constants: Any) -> Metrics:
        """From a batch's embeddings, of shape (members, groups, dim)."""
        compared = self._compare(z, batch.labels)
        loss = self._task.contrast.mean_loss(compared, constants["temperature"])
        return {"loss": loss, "risk": zero_one(compared.margins)}
