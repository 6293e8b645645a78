"""A user's own model whose trunk is frozen."""

from flax import nnx

from pbcurl.data.readers.arrays import from_arrays
from pbcurl.measure.embedding import Embedder
from pbcurl.models.checks import has_frozen_trunk
from pbcurl.models.network import Network
from tests.helpers import blobs, run


class Parts(nnx.Module):
    def __init__(self, between=None):
        self.trunk, self.head = (nnx.Linear(8, 8, rngs=nnx.Rngs(seed)) for seed in range(2))
        self.between = between

    def __call__(self, x):
        features = self.trunk(x)
        return self.head(self.between(features) if self.between else features)


def test_a_frozen_trunk_sees_each_example_once(monkeypatch):
    through_trunk, call, train = [], Embedder.__call__, Network.train

    def counted(self, weights, x, update=None):
        through_trunk.extend([len(x)] * (not self.network.is_head))
        return call(self, weights, x, update)

    def head_only(self, *arguments):
        assert self.is_head
        return train(self, *arguments)

    monkeypatch.setattr(Embedder, "__call__", counted)
    monkeypatch.setattr(Network, "train", head_only)
    x, y = blobs()
    result = run(from_arrays(x, y), {"model.name": "custom", "model.freeze": ["trunk"]}, Parts())
    assert sum(through_trunk) == len(x) and result.certificate.claim("top1").empirical < 0.3


def test_only_a_model_that_is_exactly_head_of_trunk_is_cut():
    def is_cut(model, freeze=("trunk",)):
        return has_frozen_trunk(Network(model, 1.0, standardise=False, freeze=freeze), (8,))

    assert is_cut(Parts()) and not is_cut(Parts(), ())
    assert not is_cut(Parts(lambda features: features.clip(-1e6, 1e6)))

    class Twin(Parts):
        def __call__(self, x):
            return self.head(self.twin(x))

    (model := Twin()).twin = nnx.Linear(8, 8, rngs=nnx.Rngs(3))
    assert not is_cut(model, ("trunk", "twin"))
