"""From the `model` settings to a network."""

import math

import numpy as np
from flax import nnx

from pbcurl.data.rows import Rows
from pbcurl.models.adapter import adapter
from pbcurl.models.cnn import ImageTrunk, cnn
from pbcurl.models.custom import instantiate, read_weights
from pbcurl.models.features import FixedFeatures, features
from pbcurl.models.keys import as_key
from pbcurl.models.layers import Encoder, Identity
from pbcurl.models.mlp import mlp, paper_mlp
from pbcurl.models.network import CENTRE, SCALE, Network, standardisation
from pbcurl.models.paper_cnn import paper_cnn
from pbcurl.models.resnet import resnet
from pbcurl.models.table import TableTrunk, table
from pbcurl.settings import ModelConfig
from pbcurl.streams import Stream, key_data

_WHITENING_PIXELS = 2**21
_FEATURE_VALUES = 2**24


def build_model(
    settings: ModelConfig, shape: tuple[int, ...], classes: int, mirror: bool = False, seed: int = 0
) -> nnx.Module:
    """For examples of that shape. With `mirror`, a `cnn` sees an image and its mirror alike."""
    rngs = nnx.Rngs(as_key(key_data(Stream.INITIALISATION.generator(seed))))
    hidden, dim, prototypes = settings.hidden, settings.dim, classes if settings.prototypes else 0
    builders = {
        "mlp": lambda: mlp(math.prod(shape), hidden, dim, prototypes, rngs),
        "adapter": lambda: adapter(math.prod(shape), hidden, rngs),
        "table": lambda: table(math.prod(shape), hidden, classes, rngs),
        "cnn": lambda: cnn(shape[2], hidden, dim, prototypes, mirror, rngs),
        "resnet": lambda: resnet(shape[2], hidden, dim, prototypes, mirror, rngs),
        "paper_mlp": lambda: paper_mlp(math.prod(shape), hidden[0], dim, rngs),
        "paper_cnn": lambda: paper_cnn(shape, hidden, dim, rngs),
        "features": lambda: features(shape, hidden, dim, rngs),
        "identity": lambda: Identity(),
        "custom": lambda: instantiate(settings, shape, rngs),
    }
    return builders[settings.name]()


def build_network(
    settings: ModelConfig,
    model: nnx.Module,
    x: Rows | None = None,
    precision: str = "float32",
) -> Network:
    """The model as a network, with its preprocessing fitted to `x`, the prior split's examples.

    Without `x`, the preprocessing is left to come from stored weights.
    """
    preprocessing = {} if x is None else standardisation(x)
    trunk = getattr(model, "trunk", None)

    def shown(sample: np.ndarray) -> np.ndarray:
        centre, scale = preprocessing[CENTRE], preprocessing[SCALE]
        return (sample - centre) / scale if settings.standardise else sample

    if x is not None and settings.name != "custom" and isinstance(trunk, ImageTrunk):
        trunk.stem.whiten(shown(x[:: math.prod(x.shape[:3]) // _WHITENING_PIXELS + 1]))
    if x is not None and settings.name == "features" and isinstance(trunk, FixedFeatures):
        trunk.fit(shown(x[:: math.prod(x.shape) // _FEATURE_VALUES + 1]))
    if x is not None and isinstance(trunk, TableTrunk):
        sample = shown(x[:: math.prod(x.shape) // _FEATURE_VALUES + 1])
        trunk.basis.fit(sample.reshape(len(sample), -1))
    network = Network(
        model,
        settings.norm_bound,
        precision,
        standardise=settings.standardise,
        freeze=settings.freeze,
        foreign=settings.name == "custom" or type(model) not in (Encoder, Identity),
    )
    if x is not None and settings.weights:
        network.initial = read_weights(settings.weights, network.initial)
    network.initial |= preprocessing
    return network
