"""A network trained, with no labels, to rebuild an example from a noisy view of it.

The decoder is linear, so that a mean classifier can use what the embedding holds. It is thrown
away, so it is no part of the prior.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from pbcurl import devices
from pbcurl.data.rows import batches, gathered, resident, row_size
from pbcurl.learn.batches import Batch, Shuffled
from pbcurl.learn.loop import Stage, stage_rates
from pbcurl.learn.prior import Prior, PriorTask
from pbcurl.learn.step import Constants, Evaluated, Stepper
from pbcurl.models.augment import augment
from pbcurl.models.gaussian import Weights
from pbcurl.models.keys import as_key
from pbcurl.models.network import standardised
from pbcurl.priors.base import Learner
from pbcurl.settings import AugmentConfig, DataProfile, Settings
from pbcurl.streams import Stream

_KERNEL, _BIAS = "decoder.head.kernel", "decoder.head.bias"


class Autoencoder(Learner):
    label_free = True
    masked = 0.0  # the share of an example that is hidden, and alone rebuilt

    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        return {"prior.share": 0.3, "prior.validation": 0.5}

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if settings["augment.offset"]:
            yield f"augment.offset reads labels, and prior={settings['prior.name']} does not."

    def learn(self, task: PriorTask) -> Prior:
        if not self.trains:
            return super().learn(task)
        outcome = task.train(self._stage(task))
        weights = {name: outcome.state.weights[name] for name in task.network.initial}
        return task.prior_at(weights, outcome.history)

    def _stage(self, task: PriorTask) -> Stage:
        x = resident(task.examples.x)
        if task.extra is not None:
            dtype = np.result_type(x.dtype, task.extra.dtype)
            x = gathered(part.astype(dtype) for rows in (x, task.extra) for part in batches(rows))
        params, statistics = task.network.partition(task.network.initial)
        dim = jax.eval_shape(task.network.embed, task.network.initial, x[:1]).shape[1]
        rng = Stream.INITIALISATION.generator(task.seed, 2)
        params[_KERNEL] = rng.standard_normal((dim, row_size(x)), np.float32) / 2
        params[_BIAS] = np.zeros(row_size(x), np.float32)
        stepper = Stepper.of(partial(self._objective, task), task.settings, x)
        order = Shuffled(len(x), task.settings.batch, partial(Stream.PRIOR.generator, task.seed))
        rates = stage_rates(task.settings, len(x), order)
        return Stage("prior", stepper, stepper.init(params, statistics), {"x": x}, order, rates)

    def _objective(
        self, task: PriorTask, params: Weights, frozen: Weights, constants: Constants, batch: Batch
    ) -> Evaluated:
        view_key, mask_key, dropout_key = jax.random.split(as_key(batch.key), 3)
        x = devices.shard(constants["x"][batch.rows])
        masks = self.masked > 0
        hidden = _mask(mask_key, x.shape, self.masked) if masks else jnp.zeros(x.shape, bool)

        # The view is also the target, but for its noise and its mask.
        target_key, noise_key = jax.random.split(view_key)
        noiseless = replace(task.augment, noise=0, mask=0)
        noise = AugmentConfig(task.augment.noise, mask=task.augment.mask)
        target = augment(noiseless, None, target_key, standardised(frozen, x))
        seen = jnp.where(hidden, 0, augment(noise, None, noise_key, target))
        encoder = {name: params[name] for name in task.network.parameters}
        z, statistics = task.network.train(encoder | frozen, x, dropout_key, lambda _: seen)
        rebuilt = (z @ params[_KERNEL] + params[_BIAS][None]).reshape(x.shape)
        errors = (rebuilt - target) ** 2
        loss = (errors * hidden).sum() / jnp.maximum(hidden.sum(), 1) if masks else errors.mean()
        return loss, (statistics, {"loss": loss})


def _mask(key: jax.Array, shape: tuple[int, ...], share: float) -> jax.Array:
    """Choose random features of a row, or a random rectangle of an image."""
    if len(shape) != 4:
        return jax.random.bernoulli(key, share, shape)
    side = math.sqrt(share)
    top, left = jax.random.uniform(key, (2, shape[0], 1, 1, 1), maxval=1 - side)
    _, down, across, _ = jnp.indices(shape, sparse=True)
    down, across = down / shape[1] - top, across / shape[2] - left
    return jnp.broadcast_to((down >= 0) & (down < side) & (across >= 0) & (across < side), shape)
