import numpy as np
import pytest

from tests.models.helpers import network_of


@pytest.mark.parametrize(
    ("name", "shape", "count", "limits"),
    [
        ("paper_mlp", (22,), 3_700, [1 / 25, 1 / 11]),
        ("paper_cnn", (32, 32, 3), 267_428, [1 / 800, 0.1, 0.1]),
    ],
)
def test_the_papers_networks(name, shape, count, limits):
    network = network_of({"model.name": name}, np.ones((2, *shape), np.float32))
    weights = [network.initial[key] for key in network.parameters]
    assert sum(w.size for w in weights) == count
    assert sorted(abs(w).max() for w in weights if w.ndim > 1) == pytest.approx(limits, rel=0.01)
    assert not any(w.any() for w in weights if w.ndim == 1)
