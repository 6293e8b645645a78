"""One of the paper's experiments on random data of the real shape, in both libraries."""

import jax
import numpy as np
import torch

from experiments.benchmark import reference
from experiments.common import preset
from pbcurl import devices
from pbcurl.certify.plan import make_plan
from pbcurl.cli.process import tune_process
from pbcurl.config.assemble import terms_for
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.learn.batches import Batch
from pbcurl.learn.noise import training_noise
from pbcurl.learn.posterior import PosteriorTraining
from pbcurl.learn.prior import fit_prior
from pbcurl.models.network import CENTRE, SCALE
from pbcurl.pipeline.setup import contrast_for, lesson_for, network_for, settle


def random_data(shape, rows, classes):
    rng = np.random.default_rng(0)
    if len(shape) == 3:
        x = rng.integers(256, size=(rows, *shape), dtype=np.uint8)
    else:
        x = rng.standard_normal((rows, *shape), np.float32)
    return from_arrays(x, np.arange(rows) % classes)


class PaperStep:
    """pbcurl's side is the product's own stage, host-side batching included."""

    def __init__(self, dataset, experiment, *overrides):
        tune_process()
        config, division = settle(preset(experiment, *overrides), dataset)
        self.config, network = config, network_for(config, division)
        self.prior = prior = fit_prior(lesson_for(config, division, network, None), "all")
        claim = make_plan(terms_for(config), division.sample, {}).claims[0]
        inputs = division.inputs(network, config.augment, prior.weights, config.seed)
        self.training = PosteriorTraining(
            config.posterior, contrast_for(config), inputs, prior, claim, config.seed
        )
        self.stage = self.training.stage()
        self.state, self.constants = devices.put((self.stage.start, self.stage.constants))
        self.anchors = self.stage.batches.anchors
        self.done = 0

    def reference(self):
        x, weights = self.stage.constants["x"], self.prior.weights
        forward = reference.cnn if x.ndim == 4 else reference.mlp
        x = (x - weights[CENTRE]) / weights[SCALE]
        return reference.Reference(forward, self.prior.gaussian.mean, x, self.config)

    def run(self, steps):
        batches, rates = self.stage.batches.take(self.done, steps), self.stage.rates[:steps]
        self.state, _ = self.stage.stepper.advance(self.state, self.constants, batches, rates)
        self.done += steps

    def runner_for_reference(self, steps):
        other, rows = self.reference(), torch.tensor(self.stage.batches.take(0, steps).rows).long()
        return lambda: [other.step(batch) for batch in rows]

    def disagreement(self):
        """The relative differences in objective and gradient, on the same tuples and noise."""
        rng, start = np.random.default_rng(1), self.stage.start.params
        params = {k: np.float32(0.01 * rng.standard_normal(np.shape(v))) for k, v in start.items()}
        batch = Batch(*(part[0] for part in self.stage.batches.take(0, 1)))
        differentiate = jax.jit(jax.value_and_grad(self.stage.stepper.objective, has_aux=True))
        (value, _), gradients = differentiate(params, {}, self.constants, batch)

        def named(flat):
            return self.training.named(np.asarray(flat))

        other = self.reference()
        pairs = {"shift": other.mean, "widen": other.log_std}
        with torch.no_grad():
            other.prior_log_std += float(params["widen_prior"])
            for key, tensors in pairs.items():
                for name, change in named(params[key]).items():
                    tensors[name] += reference.to_torch(change)
        noise = named(training_noise(batch.key, len(params["shift"])))
        noise = {name: reference.to_torch(array) for name, array in noise.items()}
        theirs = other.objective(torch.tensor(batch.rows).long(), noise)
        theirs.backward()

        gaps = [_gap(gradients["widen_prior"], other.prior_log_std.grad.numpy())]
        for key, tensors in pairs.items():
            for name, ours in named(gradients[key]).items():
                gaps.append(_gap(ours, reference.from_torch(tensors[name].grad)))
        return _gap(value, theirs.item()), max(gaps)


def _gap(ours, theirs):
    return float(np.linalg.norm(np.asarray(ours) - theirs) / np.linalg.norm(theirs))
