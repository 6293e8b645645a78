"""A network trained, with no labels, to rebuild an example from a noisy view of it.

The decoder is thrown away, so it is no part of the prior.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pbcurl import devices
from pbcurl.data.rows import batches, gathered, resident, row_size
from pbcurl.learn.batches import Batch, Batches, Generators
from pbcurl.learn.loop import Stage, step_count
from pbcurl.learn.optimizers import learning_rates, optimizer
from pbcurl.learn.prior import Prior, PriorTask
from pbcurl.learn.step import Metrics, State, Stepper
from pbcurl.models.augment import augment
from pbcurl.models.gaussian import Weights
from pbcurl.models.keys import as_key
from pbcurl.models.network import CENTRE, SCALE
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
            return task.prior_at(task.network.initial)
        training = Reconstruction(task, self.masked)
        outcome = task.train(training.stage())
        return task.prior_at(training.result(outcome.state), outcome.history)


class _Shuffled(Batches):
    def __init__(self, rows: int, size: int, generators: Generators) -> None:
        self._rows, self.anchors = rows, min(size, rows)
        super().__init__(generators, rows // self.anchors)

    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        order = rng.permutation(self._rows)[: self._steps_per_round * self.anchors]
        return order.reshape(-1, self.anchors), np.zeros(self._steps_per_round)


class Reconstruction:
    """The decoder is linear, so that what the embedding holds is there for a mean classifier.

    If a share of each example is `masked`, that part alone is rebuilt, from the rest.
    """

    def __init__(self, task: PriorTask, masked: float) -> None:
        self._task, self._network, self._masked = task, task.network, masked

    def stage(self) -> Stage:
        settings, weights = self._task.settings, self._network.initial
        x, extra = resident(self._task.examples.x), self._task.extra
        if extra is not None:
            dtype = np.result_type(x.dtype, extra.dtype)
            x = gathered(part.astype(dtype) for source in (x, extra) for part in batches(source))
        params = {name: weights[name] for name in self._network.parameters}
        statistics = {name: w for name, w in weights.items() if name not in params}
        dim, size = jax.eval_shape(self._network.embed, weights, x[:1]).shape[1], row_size(x)
        rng = Stream.INITIALISATION.generator(self._task.seed, 2)
        params[_KERNEL] = rng.standard_normal((dim, size), np.float32) / 2
        params[_BIAS] = np.zeros(size, np.float32)
        direction = optimizer(settings.optimizer, settings.weight_decay)
        stepper = Stepper(self._objective, direction, fused=len(x.shape) < 4)
        generators = functools.partial(Stream.PRIOR.generator, self._task.seed)
        order = _Shuffled(len(x), settings.batch, generators)
        rates = learning_rates(settings, step_count(settings, len(x), order))
        return Stage("prior", stepper, stepper.init(params, statistics), {"x": x}, order, rates)

    def result(self, state: State) -> Weights:
        return {name: (state.params | state.statistics)[name] for name in self._network.initial}

    def _objective(
        self, params: Weights, statistics: Weights, constants: Any, batch: Batch
    ) -> tuple[jax.Array, tuple[Weights, Metrics]]:
        view_key, mask_key, dropout_key = jax.random.split(as_key(batch.key), 3)
        x = devices.shard(constants["x"][batch.rows])
        centre, scale = (jnp.broadcast_to(statistics[name], x.shape) for name in (CENTRE, SCALE))
        masks = self._masked > 0
        hidden = _mask(mask_key, x.shape, self._masked) if masks else jnp.zeros(x.shape, bool)

        # The view is also the target, but for its noise and its mask.
        settings, keys = self._task.augment, jax.random.split(view_key)
        target = augment(replace(settings, noise=0, mask=0), None, keys[0], (x - centre) / scale)
        seen = augment(AugmentConfig(settings.noise, mask=settings.mask), None, keys[1], target)
        encoder = {name: params[name] for name in self._network.parameters}
        z, statistics = self._network.train(
            encoder | statistics, x, dropout_key, lambda _: jnp.where(hidden, 0, seen)
        )
        rebuilt = (z @ params[_KERNEL] + params[_BIAS][None]).reshape(x.shape)
        errors = (rebuilt - target) ** 2
        loss = (errors * hidden).sum() / jnp.maximum(hidden.sum(), 1) if masks else errors.mean()
        return loss, (statistics, {"loss": loss})


def _mask(key: jax.Array, shape: tuple[int, ...], share: float) -> jax.Array:
    """Random features of a row, or a random rectangle of an image."""
    if len(shape) != 4:
        return jax.random.bernoulli(key, share, shape)
    side = math.sqrt(share)
    top, left = jax.random.uniform(key, (2, shape[0], 1, 1, 1), maxval=1 - side)
    _, down, across, _ = jnp.indices(shape, sparse=True)
    down, across = down / shape[1] - top, across / shape[2] - left
    return jnp.broadcast_to((down >= 0) & (down < side) & (across >= 0) & (across < side), shape)
