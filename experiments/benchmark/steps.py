"""pbcurl's own training stages, host-side batching included, on random data of the real shape."""

import numpy as np

from experiments.common import preset
from pbcurl import devices
from pbcurl.certify.plan import make_plan
from pbcurl.cli.process import tune_process
from pbcurl.config.assemble import terms_for
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.learn.contrastive import ContrastiveTraining
from pbcurl.learn.posterior import PosteriorTraining
from pbcurl.learn.prior import fit_prior
from pbcurl.monitor import Monitor
from pbcurl.pipeline.setup import contrast_for, lesson_for, network_for, settle
from pbcurl.streams import Stream


def random_data(shape, rows, classes):
    rng = np.random.default_rng(0)
    if len(shape) == 3:
        x = rng.integers(256, size=(rows, *shape), dtype=np.uint8)
    else:
        x = rng.standard_normal((rows, *shape), np.float32)
    return from_arrays(x, np.arange(rows) % classes)


class Steps:
    """A stage that can be advanced at will."""

    def __init__(self, stage):
        self.stage, self.anchors, self.done = stage, stage.batches.anchors, 0
        self.state, self.constants = devices.put((stage.start, stage.constants))

    def run(self, steps):
        batches, rates = self.stage.batches.take(self.done, steps), self.stage.rates[:steps]
        self.state, _ = self.stage.stepper.advance(self.state, self.constants, batches, rates)
        self.done += steps


class PaperSteps(Steps):
    """The posterior of one of the paper's experiments."""

    def __init__(self, dataset, experiment, *overrides):
        config, division, network = _settled(preset(experiment, *overrides), dataset)
        self.config = config
        self.prior = prior = fit_prior(
            lesson_for(config, division, network, None, Monitor()), "all"
        )
        claim = make_plan(terms_for(config), division.sample, {}).claims[0]
        inputs = division.inputs(network, config.augment, prior.weights, config.seed)
        self.training = PosteriorTraining(
            config.posterior, contrast_for(config), inputs, prior, claim, config.seed
        )
        super().__init__(self.training.stage())


class PriorSteps(Steps):
    """A learned prior."""

    def __init__(self, dataset, settings):
        task = lesson_for(*_settled(settings, dataset), None, Monitor())
        training = ContrastiveTraining(task)
        super().__init__(training.stage("prior", task.examples.units, Stream.PRIOR))


def _settled(settings, dataset):
    tune_process()
    config, division = settle(settings, dataset)
    devices.start(config.compute)
    return config, division, network_for(config, division)
