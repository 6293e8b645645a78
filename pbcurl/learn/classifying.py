"""Training a `table` network's class scores on the labels, within the prior split."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pbcurl.data.units import Units
from pbcurl.learn.batches import Batch
from pbcurl.learn.contrastive import ContrastiveTraining
from pbcurl.learn.prior import Lesson
from pbcurl.learn.step import Metrics
from pbcurl.measure.embedding import Embedder
from pbcurl.models.gaussian import Weights
from pbcurl.streams import Stream
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.logistic import USUAL_PENALTY, Labelled, fit_logistic, is_clear_gain, losses_of


class Classifying(ContrastiveTraining):
    """The same batches and stages, with the cross-entropy of the embedding's last numbers."""

    def __init__(self, lesson: Lesson, validation: Units, fitting: Units) -> None:
        super().__init__(lesson)
        self._held_out, self._fitting = validation, fitting
        self._embed, self._classes = Embedder(lesson.network), lesson.examples.classes

    def score(self, weights: Weights) -> float:
        """What early stopping minimises: the Brier loss of those scores on the validation share."""
        data = self._embedded(weights, self._held_out)
        own = np.eye(self._classes, data.z.shape[1], data.z.shape[1] - self._classes)
        brier = losses_of(Classifier.of_means(own), data)[:, 0]
        return float(np.average(brier, weights=data.weights))

    def adds_to_inputs(self, weights: Weights) -> bool:
        """Whether the linear classifier is clearly better with these weights than untrained."""
        examples, losses = self._lesson.examples, []
        if not examples.by_class(self._fitting).counts.all():  # pooled, with a rare class
            return False
        for candidate in self._lesson.network.initial, weights:
            fitted = fit_logistic(self._embedded(candidate, self._fitting), USUAL_PENALTY)
            held_out = self._embedded(candidate, self._held_out)
            losses.append(losses_of(fitted, held_out))
        return is_clear_gain(losses[0] - losses[1], held_out)

    def _embedded(self, weights: Weights, units: Units) -> Labelled:
        lesson, examples = self._lesson, self._lesson.examples.take(units)
        rho, rng = lesson.sample.law.classes.rho, Stream.VALIDATION.generator(lesson.seed)
        return Labelled.of(examples, self._embed(weights, examples.x), rho, rng)

    def _loss(self, z: jax.Array, batch: Batch, constants: Any) -> Metrics:
        labels = jnp.broadcast_to(batch.labels[None], z.shape[:2])
        scores = z[..., -self._classes :]
        return {"loss": optax.softmax_cross_entropy_with_integer_labels(scores, labels).mean()}
