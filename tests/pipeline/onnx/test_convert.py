import numpy as np
import pytest

from pbcurl.architectures import ARCHITECTURES
from pbcurl.architectures.build import build_model, build_network
from pbcurl.config.schema import GENERAL_DEFAULTS
from tests.pipeline.onnx.running import File, assert_close, needs_onnx


@needs_onnx
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shape", "hidden", "prototypes"),
    [
        ("mlp", (4, 3), [8], True),
        ("adapter", (8,), [8], False),
        ("table", (8,), [8], False),
        ("identity", (8,), [], False),
        ("paper_mlp", (8,), [8], False),
        ("features", (8,), [4], False),
        ("features", (16, 18, 3), [4, 8], False),
        ("cnn", (17, 16, 3), [4, 4, 4, 8], True),
        ("resnet", (16, 18, 1), [4, 4, 4, 8], False),
        ("paper_cnn", (16, 20, 3), [4, 4], False),
    ],
)
def test_every_built_in_model_converts(name, shape, hidden, prototypes, rng):
    import jax

    from pbcurl.pipeline.onnx.convert import network_graph

    settings = {"model.hidden": hidden, "model.dim": 4, "model.prototypes": prototypes}
    settings |= {"model.standardise": True, "augment.flip": True}
    architecture = ARCHITECTURES[name].from_settings(GENERAL_DEFAULTS | settings)
    x = rng.normal(size=(9, *shape)).astype(np.float32)
    network = build_network(architecture, build_model(architecture, shape, 3), x)
    weights = {
        key: np.float32(w + 0.1 * rng.random(w.shape)) if w.dtype.kind == "f" else w
        for key, w in network.initial.items()
    }
    file = File(network_graph(network, weights, shape).SerializeToString())
    z = np.asarray(jax.jit(network.embed)(weights, x))
    for rows in 1, 9:
        assert_close(file(x[:rows])[0], z[:rows])
