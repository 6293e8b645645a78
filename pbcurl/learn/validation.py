"""The paper's validation losses, for stopping a posterior or a baseline early and ranking runs."""

import math
from collections.abc import Callable
from dataclasses import replace

import jax.numpy as jnp
import numpy as np

from pbcurl.certify.scopes.pool import Pool
from pbcurl.certify.tuple_risk import margins
from pbcurl.learn.loop import Stage
from pbcurl.learn.losses import Comparisons, Contrast
from pbcurl.learn.step import State
from pbcurl.measure.inputs import Inputs
from pbcurl.models.gaussian import Gaussian, Weights, rounded
from pbcurl.streams import Stream

_DRAWS = 10
_FEWEST_TUPLES = 2000


class Validation:
    """Losses on the validation units, always over the same tuples and the same noise."""

    def __init__(self, inputs: Inputs, contrast: Contrast, seed: int, split_seed: int) -> None:
        assert inputs.validation is not None
        self.examples, law = inputs.validation.compared.loaded(), inputs.sample.law
        self._embed, self._contrast, self._b, self._seed = inputs.embed, contrast, law.b, seed
        self._epoch = len(inputs.bound.examples)
        # From `split_seed`, so that all the runs of a sweep meet the same tuples.
        rng = Stream.VALIDATION.generator(split_seed, 0)
        pool = Pool(contrast.k, pool_size=max(len(self.examples), _FEWEST_TUPLES))
        self._tuples = pool.list_tuples(law, pool.measured_units(law, self.examples.units), rng)

    def of_network(self, weights: Weights) -> float:
        """det-valid: the contrastive training loss of one network."""
        v = margins(self._embed(weights, self.examples.x), self._tuples.rows, self._b)
        compared = Comparisons(jnp.asarray(v), jnp.asarray(self._tuples.collision))
        return float(self._contrast.mean_loss(compared))

    def of_posterior(self, frozen: Weights, posterior: Gaussian) -> float:
        """s-valid: its mean over ten draws."""
        rng = Stream.VALIDATION.generator(self._seed, 1)
        draws = (frozen | rounded(posterior.draw(rng)) for _ in range(_DRAWS))
        return float(np.mean([self.of_network(weights) for weights in draws]))

    def stopping(self, stage: Stage, score: Callable[[State], float], patience: int) -> Stage:
        """The stage, stopped once the score has not fallen for so many epochs."""
        epoch = math.ceil(self._epoch / stage.batches.anchors)
        return replace(stage, validate=score, validate_every=epoch, patience=patience)
