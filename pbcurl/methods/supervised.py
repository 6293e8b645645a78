"""The paper's supervised baseline: the network trains under a linear classifier, then drops it."""

from collections.abc import Iterator
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import ArrayLike

from pbcurl import devices
from pbcurl.data.laws import NEEDS_LABELS, NoLaw
from pbcurl.learn.batches import Batch, TupleBatches, bound_batches
from pbcurl.learn.step import Constants, Metrics
from pbcurl.learn.validation import Validation
from pbcurl.methods.base import BoundTask
from pbcurl.methods.contrastive import Contrastive
from pbcurl.models.gaussian import Weights
from pbcurl.settings import DataProfile, Settings
from pbcurl.streams import Stream

_KERNEL = "classifier.kernel"
_BIAS = "classifier.bias"


class Supervised(Contrastive):
    def data_conflicts(self, settings: Settings, data: DataProfile) -> Iterator[str]:
        if not data.labelled:
            yield f"method=supervised {NEEDS_LABELS}"

    def batches(self, task: BoundTask) -> TupleBatches:
        law = NoLaw(task.inputs.sample.law.b, task.inputs.sample.law.classes)
        settings = replace(self.posterior, batches="in_batch")
        return bound_batches(law, task.inputs.bound, settings, task.contrast.k, task.seed)

    def extra_weights(self, task: BoundTask) -> Weights:
        examples = task.inputs.bound.compared
        embed = task.inputs.embed.network.embed
        dim = jax.eval_shape(embed, task.prior.weights, examples.x[:1]).shape[1]
        rng = Stream.INITIALISATION.generator(task.seed, 1)
        return {
            _KERNEL: np.float32(rng.uniform(-1, 1, (dim, examples.classes)) / dim**0.5),
            _BIAS: np.zeros(examples.classes, np.float32),
        }

    def loss(
        self,
        task: BoundTask,
        batches: TupleBatches,
        weights: Weights,
        data: Constants,
        batch: Batch,
    ) -> Metrics:
        x = devices.shard(data["x"][batch.rows.ravel()])
        z = task.inputs.embed.network.fit(weights, x)
        return {"loss": _cross_entropy(weights, z, jnp.tile(batch.labels, len(batch.rows)))}

    def validation_loss(self, task: BoundTask, validation: Validation, weights: Weights) -> float:
        z = task.inputs.embed(weights, validation.examples.x)
        return float(_cross_entropy(weights, z, validation.examples.y))


def _cross_entropy(weights: Weights, z: ArrayLike, labels: ArrayLike) -> jax.Array:
    """The linear classifier's mean loss, in bits."""
    logits = z @ weights[_KERNEL] + weights[_BIAS][None]
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean() / np.log(2)
