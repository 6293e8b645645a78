import functools

from pbcurl.data.laws import ClassLaw
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.weights import ClassWeights
from pbcurl.learn.contrastive import ContrastiveTraining
from pbcurl.monitor import Monitor
from pbcurl.pipeline.stages import network_for, prior_task
from pbcurl.streams import Stream
from tests.helpers import blobs, settled, units_of

GENERATORS = functools.partial(Stream.PRIOR.generator, 0)


LAW, UNITS = ClassLaw(2, ClassWeights((1, 2, 3))), units_of([40, 50, 60])


def prior_training(settings):
    config, data = settled(from_arrays(*blobs()), settings)
    task = prior_task(config, data, network_for(config, data), None, Monitor())
    return ContrastiveTraining(task), task.examples, task.network
