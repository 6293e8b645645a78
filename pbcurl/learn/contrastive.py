"""Learning the prior's mean: ordinary training of one network, on the prior split alone."""

import functools
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from pbcurl import devices
from pbcurl.data.rows import resident
from pbcurl.data.units import Units
from pbcurl.learn.batches import Batch, InBatch
from pbcurl.learn.loop import Stage, step_count
from pbcurl.learn.losses import zero_one
from pbcurl.learn.optimizers import learning_rates, optimizer
from pbcurl.learn.prior import Lesson
from pbcurl.learn.step import Metrics, Stepper
from pbcurl.models.augment import augment, unit_offsets
from pbcurl.models.gaussian import Weights
from pbcurl.models.keys import as_key
from pbcurl.models.network import SCALE
from pbcurl.streams import Stream


class ContrastiveTraining:
    """Stages that train the network on some of the prior split's units. They compile once."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson, settings, examples = lesson, lesson.settings, lesson.examples
        batches = self._batches(examples.units, Stream.PRIOR)
        self._compare = batches.compare
        self._steps = step_count(settings, len(examples), batches)
        direction = optimizer(settings.optimizer, settings.weight_decay)
        self._stepper = Stepper(self._objective, direction, fused=len(examples.x.shape) < 4)

    def stage(self, name: str, units: Units, stream: Stream, steps: int | None = None) -> Stage:
        lesson = self._lesson
        x, weights = resident(lesson.examples.x), lesson.network.initial
        params = {key: weights[key] for key in lesson.network.parameters}
        statistics = {key: array for key, array in weights.items() if key not in params}
        constants: dict[str, Any] = {"x": x, "temperature": np.float32(lesson.contrast.temperature)}
        if lesson.augment.offset:
            offsets = unit_offsets(x[:], lesson.examples.by_class(units))
            constants["offsets"] = offsets / weights[SCALE]
        return Stage(
            name,
            self._stepper,
            self._stepper.init(params, statistics),
            constants,
            self._batches(units, stream),
            learning_rates(lesson.settings, self._steps if steps is None else steps),
            patience=lesson.settings.patience,
        )

    def _batches(self, units: Units, stream: Stream) -> InBatch:
        lesson = self._lesson
        law, units = lesson.sample.law.for_prior(lesson.examples, units)
        law = replace(law, b=lesson.settings.positives or law.b)
        generators = functools.partial(stream.generator, lesson.seed)
        return InBatch(law, units, lesson.settings.batch, lesson.contrast.k, generators)

    def _objective(
        self, params: Weights, statistics: Weights, constants: Any, batch: Batch
    ) -> tuple[jax.Array, tuple[Weights, Metrics]]:
        lesson, (view_key, dropout_key) = self._lesson, jax.random.split(as_key(batch.key))
        view = functools.partial(augment, lesson.augment, constants.get("offsets"), view_key)
        x = devices.shard(constants["x"][batch.rows.ravel()])
        z, statistics = lesson.network.train(params | statistics, x, dropout_key, view)
        metrics = self._loss(z.reshape(*batch.rows.shape, -1), batch, constants)
        return metrics["loss"], (statistics, metrics)

    def _loss(self, z: jax.Array, batch: Batch, constants: Any) -> Metrics:
        """From a batch's embeddings, of shape (members, groups, dim)."""
        compared = self._compare(z, batch.labels)
        loss = self._lesson.contrast.mean_loss(compared, constants["temperature"])
        return {"loss": loss, "risk": zero_one(compared.margins)}
