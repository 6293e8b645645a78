import numpy as np

from pbcurl.data.readers.arrays import from_arrays
from pbcurl.pipeline.stages import network_for
from pbcurl.pipeline.train import prepare, resolve_for

FROM_PYTHON = {"data.name": "python"}


def test_wide_rows_get_an_adapter_that_starts_as_the_identity(rng):
    x, y = rng.normal(3, 2, size=(60, 128)), np.arange(60) % 2
    dataset = from_arrays(x, y)
    config, data = prepare(resolve_for(FROM_PYTHON, dataset), dataset)
    network, prior = network_for(config, data), x[data.split.prior.rows]
    standard = (x - prior.mean(0)) / prior.std(0)
    expected = standard / np.linalg.norm(standard, axis=1, keepdims=True)
    np.testing.assert_allclose(network.embed(network.initial, np.float32(x)), expected, atol=1e-5)
    assert resolve_for(FROM_PYTHON | {"model.dim": 8}, dataset).settings["model.name"] == "mlp"
