"""The baseline of Arora et al. (2019): one network on the contrastive loss, and no certificate."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

from pbcurl.data.laws import LAWS
from pbcurl.data.rows import resident
from pbcurl.learn.batches import Batch, TupleBatches, bound_batches
from pbcurl.learn.loop import Stage, step_count
from pbcurl.learn.losses import zero_one
from pbcurl.learn.optimizers import learning_rates, optimizer
from pbcurl.learn.prior import Prior, PriorTask
from pbcurl.learn.step import Metrics, State, Stepper
from pbcurl.learn.validation import Validation
from pbcurl.methods.base import VALIDATION_LOSSES, BoundTask, Fitted, Method
from pbcurl.models.gaussian import Weights
from pbcurl.models.trained import Trained
from pbcurl.priors.base import Learner
from pbcurl.settings import DataProfile, Settings


class Contrastive(Method):
    """It takes the posterior's place, and so uses the `posterior` settings."""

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
        settings = self.posterior
        initial = task.prior.weights
        stage = self._stage(task)

        def network_of(state: State) -> Weights:
            return {name: state.params.get(name, w) for name, w in initial.items()}

        def score(state: State) -> float:
            assert task.validation is not None
            state = jax.device_get(state)
            return self.validation_loss(task, task.validation, network_of(state) | state.params)

        if task.validation and settings.stop_by:
            stage = task.validation.stopping(stage, score, settings.patience)
        outcome = task.train(stage)
        # A deterministic network is its own mean and its only draw.
        losses = dict.fromkeys(VALIDATION_LOSSES, score(outcome.state)) if task.validation else {}
        return Fitted(Trained(network_of(outcome.state)), outcome.history, losses)

    def batches(self, task: BoundTask) -> TupleBatches:
        settings = self.posterior
        fixed = settings.batches == "fixed"
        law = task.inputs.sample.law
        return bound_batches(
            law, task.inputs.bound, settings.batch, task.contrast.k, task.seed, fixed
        )

    def extra_weights(self, task: BoundTask) -> Weights:
        """Weights that train beside the network's, and are then dropped."""
        return {}

    def loss(
        self, task: BoundTask, batches: TupleBatches, weights: Weights, constants: Any, batch: Batch
    ) -> Metrics:
        compared = batches.embed(task.inputs.embed.network, weights, constants["x"], batch)
        loss = task.contrast.mean_loss(compared, constants["temperature"])
        return {"loss": loss, "risk": zero_one(compared.margins)}

    def validation_loss(self, task: BoundTask, validation: Validation, weights: Weights) -> float:
        return validation.of_network(weights)

    def _stage(self, task: BoundTask) -> Stage:
        settings = self.posterior
        x = resident(task.inputs.bound.compared.x)
        batches = self.batches(task)
        loss = partial(self.loss, task, batches)

        def objective(
            params: Weights, statistics: Weights, constants: Any, batch: Batch
        ) -> tuple[jax.Array, tuple[Weights, Metrics]]:
            metrics = loss(constants["frozen"] | params, constants, batch)
            return metrics["loss"], (statistics, metrics)

        initial = task.prior.weights
        params = {name: initial[name] for name in task.inputs.embed.network.parameters}
        constants = {
            "x": x,
            "frozen": {name: w for name, w in initial.items() if name not in params},
            "temperature": np.float32(task.contrast.temperature),
        }
        stepper = Stepper(objective, optimizer(settings.optimizer), fused=len(x.shape) < 4)
        start = stepper.init(params | self.extra_weights(task), {})
        rates = learning_rates(settings, step_count(settings, len(x), batches))
        return Stage("baseline", stepper, start, constants, batches, rates)
