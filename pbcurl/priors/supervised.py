"""A table's network, trained on the labels, and kept only if it beats a linear model."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pbcurl.data.laws import LAWS
from pbcurl.data.units import Units
from pbcurl.learn.batches import Batch
from pbcurl.learn.contrastive import ContrastiveTraining
from pbcurl.learn.prior import Prior, PriorTask
from pbcurl.learn.step import Metrics, weights_of
from pbcurl.measure.embedding import Embedder
from pbcurl.models.gaussian import Weights
from pbcurl.priors.base import Learner
from pbcurl.settings import Settings
from pbcurl.streams import Stream
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.logistic import USUAL_PENALTY, Labelled, fit_logistic, is_clear_gain, losses_of


class Supervised(Learner):
    @classmethod
    def implied(cls, given: Settings) -> Settings:
        return {"model.name": "table", "classifier": "linear"}

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if settings["model.name"] != "table":
            yield "prior=supervised trains model=table, and no other model."
        if settings["classifier"] != "linear" or not LAWS[settings["tuples"]].on_labels:
            yield "prior=supervised needs labels, and classifier=linear."

    def reads(self, pairs: str) -> str:
        return "the labels"

    def learn(self, task: PriorTask) -> Prior:
        """With no validation share to show a gain, the network stays untrained."""
        if not (self.trains and task.validation_share):
            return task.prior_at(task.network.initial)
        training = Classifying(task, *task.validation_share)
        pilot = training.pilot(task.validation_share[1], training.score)
        if training.adds_to_inputs(weights_of(pilot.state)):
            return training.refitted(pilot)
        task.monitor.say("The network adds nothing clear to a linear model, so it is dropped.")
        return task.prior_at(task.network.initial, pilot.history)


class Classifying(ContrastiveTraining):
    """The same batches and stages, with the cross-entropy of the embedding's last numbers."""

    def __init__(self, task: PriorTask, validation: Units, fitting: Units) -> None:
        super().__init__(task)
        self._held_out, self._fitting = validation, fitting
        self._embed, self._classes = Embedder(task.network), task.examples.classes

    def score(self, weights: Weights) -> float:
        """What early stopping minimises: the Brier loss of those scores on the validation share."""
        data = self._embedded(weights, self._held_out)
        own = np.eye(self._classes, data.z.shape[1], data.z.shape[1] - self._classes)
        brier = losses_of(Classifier.of_means(own), data)[:, 0]
        return float(np.average(brier, weights=data.weights))

    def adds_to_inputs(self, weights: Weights) -> bool:
        """Whether the linear classifier is clearly better with these weights than untrained."""
        examples, losses = self._task.examples, []
        if not examples.by_class(self._fitting).counts.all():  # pooled, with a rare class
            return False
        for candidate in self._task.network.initial, weights:
            fitted = fit_logistic(self._embedded(candidate, self._fitting), USUAL_PENALTY)
            held_out = self._embedded(candidate, self._held_out)
            losses.append(losses_of(fitted, held_out))
        return is_clear_gain(losses[0] - losses[1], held_out)

    def _embedded(self, weights: Weights, units: Units) -> Labelled:
        task, examples = self._task, self._task.examples.take(units)
        rho, rng = task.sample.law.classes.rho, Stream.VALIDATION.generator(task.seed)
        return Labelled.of(examples, self._embed(weights, examples.x), rho, rng)

    def _loss(self, z: jax.Array, batch: Batch, constants: Any) -> Metrics:
        labels = jnp.broadcast_to(batch.labels[None], z.shape[:2])
        scores = z[..., -self._classes :]
        return {"loss": optax.softmax_cross_entropy_with_integer_labels(scores, labels).mean()}
