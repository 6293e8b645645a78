from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from pbcurl.architectures.build import build_model, build_network
from tests.priors.helpers import IMAGES, ROWS, config_for

SMALL_CNN = {"model.name": "cnn", "model.hidden": [16, 16, 16, 24], "augment.flip": True}


def network_of(settings, x):
    """The network that these settings give for the examples `x`, in five classes."""
    profile = replace(IMAGES if x.ndim == 4 else ROWS, shape=x.shape[1:])
    architecture = config_for(settings, profile).architecture
    return build_network(architecture, build_model(architecture, x.shape[1:], 5), x)


def value_and_gradients(function, *arguments):
    def weighted(*arguments):
        y = function(*arguments)
        return (y * jnp.cos(jnp.arange(y.size).reshape(y.shape))).sum(), y

    return jax.jit(jax.grad(weighted, range(len(arguments)), has_aux=True))(*arguments)


def assert_close(ours, theirs, tolerance):
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b)
