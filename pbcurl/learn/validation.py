"""The paper's validation losses, for stopping a posterior or a baseline early and ranking runs."""

import jax.numpy as jnp
import numpy as np

from pbcurl.certify.scopes.pool import Pool
from pbcurl.certify.tuple_risk import margins
from pbcurl.learn.losses import Comparisons, Contrast
from pbcurl.measure.inputs import Inputs
from pbcurl.models.gaussian import Gaussian, Weights, rounded
from pbcurl.streams import Stream

_DRAWS = 10
_FEWEST_TUPLES = 2000


class Validation:
    """Losses on the validation units, always over the same tuples and the same noise."""

    def __init__(self, inputs: Inputs, contrast: Contrast, seed: int, split_seed: int) -> None:
        assert inputs.validation is not None
        self.examples = inputs.validation.compared.loaded()
        self._inputs = inputs
        self._contrast = contrast
        self._seed = seed
        law = inputs.sample.law
        # From `split_seed`, so that all the runs of a sweep meet the same tuples.
        rng = Stream.VALIDATION.generator(split_seed, 0)
        pool = Pool(contrast.k, pool_size=max(len(self.examples), _FEWEST_TUPLES))
        self._tuples = pool.list_tuples(law, pool.measured_units(law, self.examples.units), rng)

    def of_network(self, weights: Weights) -> float:
        """Return the contrastive loss of one network, which the paper calls det-valid."""
        z = self._inputs.embed(weights, self.examples.x)
        v = margins(z, self._tuples.rows, self._inputs.sample.law.b)
        compared = Comparisons(jnp.asarray(v), jnp.asarray(self._tuples.collision))
        return float(self._contrast.mean_loss(compared, self._contrast.temperature))

    def of_posterior(self, frozen: Weights, posterior: Gaussian) -> float:
        """Return the mean loss of ten draws, which the paper calls s-valid."""
        rng = Stream.VALIDATION.generator(self._seed, 1)
        draws = (frozen | rounded(posterior.draw(rng)) for _ in range(_DRAWS))
        return float(np.mean([self.of_network(weights) for weights in draws]))
