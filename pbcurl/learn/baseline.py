"""The paper's two baselines: one deterministic network, with no prior and no certificate."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pbcurl import devices
from pbcurl.data.laws import NoLaw
from pbcurl.data.rows import resident
from pbcurl.learn.batches import Batch, bound_batches
from pbcurl.learn.loop import Stage, step_count
from pbcurl.learn.losses import Contrast, zero_one
from pbcurl.learn.optimizers import learning_rates, optimizer
from pbcurl.learn.step import Metrics, State, Stepper
from pbcurl.measure.inputs import Inputs
from pbcurl.models.gaussian import Weights
from pbcurl.settings import PosteriorConfig
from pbcurl.streams import Stream

_KERNEL, _BIAS = "classifier.kernel", "classifier.bias"


class BaselineTraining:
    """It takes the posterior's place, and so uses the `posterior` settings.

    It is Arora et al.'s (2019), on the contrastive loss alone. If `supervised`, it trains a linear
    classifier on top, by the multi-class logistic loss, and then drops it.
    """

    def __init__(
        self,
        settings: PosteriorConfig,
        contrast: Contrast,
        inputs: Inputs,
        supervised: bool,
        seed: int,
    ) -> None:
        self.settings, self.supervised, self._contrast = settings, supervised, contrast
        self._network, self._examples, self._seed = (
            inputs.embed.network,
            inputs.bound.compared,
            seed,
        )
        law, fixed = inputs.sample.law, settings.batches == "fixed" and not supervised
        law = NoLaw(law.b, law.classes) if supervised else law
        self._batches = bound_batches(law, inputs.bound, settings.batch, contrast.k, seed, fixed)

    def stage(self) -> Stage:
        settings, weights, x = self.settings, self._network.initial, resident(self._examples.x)
        params = {name: weights[name] for name in self._network.parameters}
        frozen = {name: w for name, w in weights.items() if name not in params}
        if self.supervised:
            dim = jax.eval_shape(self._network.embed, weights, x[:1]).shape[1]
            rng, classes = Stream.INITIALISATION.generator(self._seed, 1), self._examples.classes
            params[_KERNEL] = np.float32(rng.uniform(-1, 1, (dim, classes)) / dim**0.5)
            params[_BIAS] = np.zeros(classes, np.float32)
        stepper = Stepper(self._objective, optimizer(settings.optimizer), fused=len(x.shape) < 4)
        temperature = np.float32(self._contrast.temperature)
        constants = {"x": x, "frozen": frozen, "temperature": temperature}
        rates = learning_rates(settings, step_count(settings, len(x), self._batches))
        return Stage("baseline", stepper, stepper.init(params, {}), constants, self._batches, rates)

    def result(self, state: State) -> Weights:
        """The network, without any classifier."""
        return {name: state.params.get(name, w) for name, w in self._network.initial.items()}

    def _objective(
        self, params: Weights, statistics: Any, constants: Any, batch: Batch
    ) -> tuple[jax.Array, tuple[Any, Metrics]]:
        weights, x = constants["frozen"] | params, constants["x"]
        if self.supervised:
            z = self._network.fit(weights, devices.shard(x[batch.rows.ravel()]))
            loss = supervised_loss(params, z, jnp.tile(batch.labels, len(batch.rows)))
            return loss, (statistics, {"loss": loss})
        compared = self._batches.embed(self._network, weights, x, batch)
        loss = self._contrast.mean_loss(compared, constants["temperature"])
        return loss, (statistics, {"loss": loss, "risk": zero_one(compared.margins)})


def supervised_loss(params: Weights, z: Any, labels: Any) -> jax.Array:
    """The linear classifier's mean cross-entropy, in bits."""
    logits = z @ params[_KERNEL] + params[_BIAS][None]
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean() / np.log(2)
