import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from scipy import signal, stats

from pbcurl.config import build_config
from pbcurl.models.build import build_network
from pbcurl.models.gaussian import Gaussian
from pbcurl.models.keys import sample
from pbcurl.models.layers import unit_norm
from pbcurl.architectures.mlp import mlp
from pbcurl.models.network import CENTRE, SCALE, Network, standardisation, training_operations
from pbcurl.models.operations import NATIVE
from pbcurl.architectures.resnet import BatchNorm, resnet
from pbcurl.pipeline.setup import model_for
from pbcurl.streams import Stream

CPU = training_operations("cpu", "float32")
SMALL_CNN = {"model.name": "cnn", "model.hidden": [16, 16, 16, 24], "augment.flip": True}


def network_for(settings, x, classes=5):
    config = build_config(settings)
    return build_network(config.model, model_for(config, x.shape[1:], classes), x)


def value_and_gradients(function, *arguments):
    def weighted(*arguments):
        y = function(*arguments)
        return (y * jnp.cos(jnp.arange(y.size).reshape(y.shape))).sum(), y

    return jax.jit(jax.grad(weighted, range(len(arguments)), has_aux=True))(*arguments)


def assert_close(ours, theirs, tolerance):
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b)


@pytest.mark.parametrize(
    ("size", "k", "channels", "stride"),
    [
        ((8, 8), 3, 16, 1),
        ((5, 7), 3, 16, 1),
        ((14, 11), 5, 16, 1),
        ((9, 8), 5, 3, 1),
        ((9, 8), 4, 3, 2),
    ],
)
def test_the_cpu_convolution_matches_xla_and_scipy(rng, size, k, channels, stride):
    x = rng.normal(size=(*size, 2, channels)).astype(np.float32)
    kernel = rng.normal(size=(k, k, channels, 4)).astype(np.float32)
    fast, native = (
        value_and_gradients(lambda x, w, way=way: way.convolve(x, w, stride, 1), x, kernel)
        for way in (CPU, NATIVE)
    )
    assert_close(fast, native, 5e-5)
    padded = np.pad(x[:, :, 0], [(1, 1), (1, 1), (0, 0)])
    expected = signal.correlate(padded, kernel[..., 0], "valid")[::stride, ::stride, 0]
    assert_close(fast[1][:, :, 0, 0], expected, 5e-5)


@pytest.mark.parametrize(("window", "size"), [(2, (8, 6)), (2, (5, 7)), (3, (12, 9)), (3, (3, 4))])
def test_the_cpu_pooling_matches_xla_ties_included(rng, window, size):
    x = rng.integers(4, size=(*size, 2, 3)).astype(np.float32)
    fast, native = (lambda x, way=way: way.max_pool(x, window) for way in (CPU, NATIVE))
    assert_close(value_and_gradients(fast, x), value_and_gradients(native, x), 1e-6)


@pytest.mark.parametrize(("window", "size"), [(2, (5, 7)), (3, (12, 9))])
def test_the_gpu_pooling_matches_xla(rng, window, size):
    x = rng.normal(size=(*size, 2, 3)).astype(np.float32)
    ways = training_operations("gpu", "float32"), NATIVE
    ours, native = (lambda x, way=way: way.max_pool(x, window) for way in ways)
    assert_close(value_and_gradients(ours, x), value_and_gradients(native, x), 1e-6)


@pytest.mark.parametrize(
    "settings", [SMALL_CNN, SMALL_CNN | {"model.name": "resnet"}, {"model.name": "paper_cnn"}]
)
def test_training_and_certification_see_one_function(rng, settings):
    x = rng.integers(256, size=(13, 20, 18, 3), dtype=np.uint8)
    network = network_for(settings, x)
    fast, exact = (
        value_and_gradients(lambda w, f=f: f(w, x), network.initial)
        for f in (network.fit, network.embed)
    )
    assert_close(fast, exact, 2e-3)
    alone = jax.jit(network.embed)(network.initial, x[:1])
    assert_close(alone, exact[1][:1], 1e-5)


@pytest.mark.parametrize(
    ("name", "shape", "count", "limits"),
    [
        ("paper_mlp", (22,), 3_700, [1 / 25, 1 / 11]),
        ("paper_cnn", (32, 32, 3), 267_428, [1 / 800, 0.1, 0.1]),
    ],
)
def test_the_papers_networks(name, shape, count, limits):
    network = network_for({"model.name": name}, np.ones((2, *shape), np.float32))
    weights = [network.initial[key] for key in network.parameters]
    assert sum(w.size for w in weights) == count
    assert sorted(abs(w).max() for w in weights if w.ndim > 1) == pytest.approx(limits, rel=0.01)
    assert not any(w.any() for w in weights if w.ndim == 1)


@pytest.mark.parametrize("norm_bound", [None, 1])
def test_products_give_the_margins_of_whole_embeddings(rng, norm_bound):
    x = np.float32(rng.normal(size=(20, 4)))
    network = network_for({"model.norm_bound": norm_bound}, x)
    weights = network.initial | {"head.linear.bias": np.ones(64, np.float32)}
    z = np.asarray(network.embed(weights, x))
    expected = np.einsum("id,ijd->ij", z[:5], z[5:].reshape(5, 3, -1))
    assert_close(np.diff(network.fit_products(weights, x[:5], x[5:])), np.diff(expected), 1e-3)


def test_batch_norm_matches_flax_in_training_and_after_it(rng):
    ours, theirs = BatchNorm(4), nnx.BatchNorm(4, momentum=0.8, rngs=nnx.Rngs(0))
    first, second = np.float32(rng.normal(2, 3, (2, 3, 3, 10, 4)))
    assert_close(ours(first), theirs(first), 1e-5)
    ours.eval(), theirs.eval()
    assert_close(ours(second), theirs(second), 1e-5)


def test_the_resnets_convolutions_start_by_passing_their_inputs_on(rng):
    x = np.float32(rng.normal(size=(4, 4, 2, 6)))
    y = resnet(3, [6, 8, 8], 5, 0, False, nnx.Rngs(0)).trunk.convs[0](x)
    assert_close(y[..., :6], x, 1e-6)
    assert y[..., 6:].std() > 0.1


def test_the_norm_bound_holds_and_survives_zeros(rng):
    x = np.float32(rng.normal(size=(500, 4)) * 10.0 ** rng.integers(-6, 6, (500, 1)))
    network = network_for({"model.norm_bound": 3}, x)
    norms = np.linalg.norm(np.float64(network.embed(network.initial, x)), axis=1)
    assert 2.999 < norms.max() <= 3
    gradient, value = value_and_gradients(unit_norm, np.zeros((2, 3), np.float32))
    assert np.isfinite(gradient).all() and not value.any()


def test_standardisation_handles_a_constant_feature(rng):
    x = np.float32(rng.normal(5, 2, (1000, 3)))
    x[:, 1] = 0.1
    fitted = standardisation(x)
    np.testing.assert_allclose(fitted[CENTRE], x.mean(0), rtol=1e-4)
    np.testing.assert_allclose(fitted[SCALE], [x[:, 0].std(), 1, x[:, 2].std()], rtol=1e-4)


class Noisy(nnx.Module):
    def __init__(self):
        rngs = nnx.Rngs(0)
        self.norm, self.drop = (
            nnx.BatchNorm(8, momentum=0.5, rngs=rngs),
            nnx.Dropout(0.2, rngs=rngs),
        )
        self.linear = nnx.Linear(8, 8, rngs=rngs)

    def __call__(self, x):
        return self.linear(self.drop(self.norm(x)))


def test_dropout_and_batch_statistics_move_only_in_the_priors_training(rng):
    x = np.float32(rng.normal(size=(20, 8)))
    network = Network(Noisy())
    weights = network.initial | standardisation(x + 3)
    (first, statistics), (second, _) = (
        network.train(weights, x, jax.random.key(seed), lambda x: x) for seed in (0, 1)
    )
    assert not np.allclose(first, second)
    assert not np.allclose(statistics["norm.mean"], weights["norm.mean"])
    for function in network.embed, network.fit:
        assert_close(function(weights, x[:2]), network.embed(weights, x)[:2], 1e-6)


def test_every_weight_counts_in_the_kl(rng):
    network = network_for(SMALL_CNN, rng.normal(size=(4, 16, 16, 3)))
    mean = {name: network.initial[name] for name in network.parameters}
    assert network.initial.keys() - mean.keys() == {CENTRE, SCALE, "trunk.stem.whitening"}
    prior = Gaussian(mean, dict.fromkeys(mean, np.array(-3.0)))
    assert prior.kl(prior) == 0
    for name, w in mean.items():
        assert prior._replace(mean=mean | {name: w + 0.01}).kl(prior) > 0
    with pytest.raises(ValueError, match=r"head.linear.bias is \(3,\).*\(128,\)"):
        prior._replace(mean=mean | {"head.linear.bias": np.zeros(3)}).kl(prior)


def test_both_samplers_follow_the_gaussian(rng):
    mean = {"a": np.full((50, 40), 2, np.float32), "b": np.zeros(2000, np.float32)}
    gaussian = Gaussian(mean, {"a": np.array(-1.0), "b": np.zeros(2000)})
    for draw in gaussian.draw(rng), sample(gaussian, jax.random.key(0)):
        a, b = (np.ravel(draw["a"]) - 2) * np.e, np.asarray(draw["b"])
        assert min(stats.kstest(noise, "norm").pvalue for noise in (a, b)) > 1e-3
        assert abs(np.corrcoef(a, b)[0, 1]) < 0.08


def test_no_two_streams_coincide():
    paths = [(seed, *path) for seed in (0, 1) for path in ((), (0,), (1,))]
    firsts = {stream.generator(*path).random() for stream in Stream for path in paths}
    assert len(firsts) == len(Stream) * len(paths)


def test_the_mlps_initial_weights_are_flaxs_own():
    ours, rngs = mlp(5, [300], 400, 0, nnx.Rngs(3)), nnx.Rngs(3)
    for layer in ours.trunk.layers[0], ours.head.linear:
        theirs = nnx.Linear(*layer.kernel.shape, rngs=rngs)
        np.testing.assert_array_equal(layer.kernel[...], theirs.kernel[...])
