"""The baseline of Arora et al. (2019): one network on the contrastive loss, and no certificate."""

from collections.abc import Iterator

import numpy as np

from pbcurl.data.laws import LAWS
from pbcurl.data.rows import resident
from pbcurl.learn.batches import Batch, TupleBatches, bound_batches
from pbcurl.learn.loop import Stage, stage_rates
from pbcurl.learn.prior import Prior, PriorTask
from pbcurl.learn.step import Constants, Evaluated, Metrics, State, Stepper
from pbcurl.learn.validation import Validation
from pbcurl.methods.base import BoundTask, Fitted, Method
from pbcurl.models.gaussian import Weights
from pbcurl.models.trained import Trained
from pbcurl.priors.base import Learner
from pbcurl.settings import DataProfile, Settings


class Contrastive(Method):
    """Its network takes the posterior's place, and so trains by the `posterior` settings."""

    exported = None

    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        return {
            "posterior.layers": "all",
            "posterior.optimizer": "adam",
            "posterior.lr": 1e-3,
            "posterior.steps": 3000,
            **self.sampling_defaults("all", data),
        }

    def conflicts(self, settings: Settings) -> Iterator[str]:
        name = settings["method"]
        if self.posterior.layers != "all":
            yield f"method={name} trains the whole network, so it needs posterior.layers=all."
        if settings["transfer"] or settings["claims"]:
            yield "claims and transfer=true shape a certificate, and a baseline has none."
        if settings["prior.unlabelled"]:
            yield "prior.unlabelled needs a bound split, and a baseline keeps none."
        if LAWS[settings["tuples"]].on_views:
            yield "a baseline does not augment. For one network trained on views, method=holdout."

    def learn_prior(self, learner: Learner, task: PriorTask) -> Prior:
        return Prior(task.network.initial)

    def learn(self, task: BoundTask) -> Fitted:
        params, frozen = task.inputs.embed.network.partition(task.prior.weights)
        x = resident(task.inputs.bound.compared.x)
        batches = self.batches(task)

        def objective(params: Weights, _: Weights, constants: Constants, batch: Batch) -> Evaluated:
            metrics = self.loss(task, batches, constants["frozen"] | params, constants, batch)
            return metrics["loss"], ({}, metrics)

        def validation_loss(validation: Validation, kind: str, state: State) -> float:
            """Both kinds agree, since one network is its own mean and its only draw."""
            return self.validation_loss(task, validation, frozen | state.params)

        stepper = Stepper.of(objective, self.posterior, x)
        start = stepper.init(params | self.extra_weights(task), {})
        constants = {"x": x, "frozen": frozen, "temperature": np.float32(task.contrast.temperature)}
        rates = stage_rates(self.posterior, len(x), batches)
        stage = Stage("baseline", stepper, start, constants, batches, rates)
        outcome, losses = self.train_validated(task, stage, validation_loss)
        weights = task.prior.weights | {name: outcome.state.params[name] for name in params}
        return Fitted(Trained(weights), outcome.history, losses)

    def batches(self, task: BoundTask) -> TupleBatches:
        law = task.inputs.sample.law
        return bound_batches(law, task.inputs.bound, self.posterior, task.contrast.k, task.seed)

    def extra_weights(self, task: BoundTask) -> Weights:
        """Return the weights that train beside the network's, and are then dropped."""
        return {}

    def loss(
        self,
        task: BoundTask,
        batches: TupleBatches,
        weights: Weights,
        data: Constants,
        batch: Batch,
    ) -> Metrics:
        compared = batches.embed(task.inputs.embed.network, weights, data["x"], batch)
        return task.contrast.metrics(compared, data["temperature"])

    def validation_loss(self, task: BoundTask, validation: Validation, weights: Weights) -> float:
        return validation.of_network(weights)
