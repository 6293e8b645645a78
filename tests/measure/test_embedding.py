"""Embedding with drawn networks."""

import numpy as np
import pytest

from pbcurl.architectures.build import build_model, build_network
from pbcurl.architectures.mlp import Mlp
from pbcurl.measure.embedding import Embedder
from pbcurl.models.gaussian import Gaussian
from pbcurl.models.keys import as_key, sample
from pbcurl.streams import key_data


@pytest.mark.parametrize("shape", [(6,), (2, 3, 1)])
def test_each_draw_embeds_its_own_examples(rng, shape):
    x, keys = np.float32(rng.normal(size=(3, 4, *shape))), key_data(rng, 3)
    mlp = Mlp(hidden=(5,))
    network = build_network(mlp, build_model(mlp, shape, 2), x[0])
    mean = {name: network.initial[name] for name in network.parameters}
    posterior, embed = Gaussian(mean, dict.fromkeys(mean, np.float32(-1))), Embedder(network)
    for key, rows, z in zip(keys, x, embed.draws(network.initial, posterior, keys, x), strict=True):
        weights = network.initial | sample(posterior, as_key(key))
        np.testing.assert_allclose(z, embed(weights, rows), atol=1e-5)
