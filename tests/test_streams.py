import numpy as np
from flax import nnx

import pbcurl
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.streams import Stream
from tests.helpers import blobs, settled

X, Y = blobs()


def test_no_two_streams_coincide():
    paths = [(seed, *path) for seed in (0, 1) for path in ((), (0,), (1,))]
    firsts = {stream.generator(*path).random() for stream in Stream for path in paths}
    assert len(firsts) == len(Stream) * len(paths)


def test_a_prior_from_another_runs_weights_does_not_hold_the_new_draws_noise():
    def noise(x, **settings):
        settings |= {"prior.variance": "fixed", "posterior.steps": 0, "prior.validation": 0}
        settings |= {"monte_carlo.draws": 2, "monte_carlo.tuples": 10, "verbose": False}
        model = nnx.Linear(8, 50, rngs=nnx.Rngs(0))
        run = pbcurl.fit(x, Y, model=model, prior="given", **settings)
        drawn = run._folder.read_arrays("draw")["kernel"]
        return (drawn - run.posterior.mean["kernel"]).ravel()

    first = noise(X)
    np.testing.assert_array_equal(noise(X, x_test=X, y_test=Y), first)
    assert abs(np.corrcoef(first, noise(blobs(seed=1)[0]))[0, 1]) < 0.2


def test_a_pool_is_new_to_another_runs_embeddings_and_to_its_weights():
    def pool(dataset, own=None):
        config, data = settled(dataset, {"scope": "pool"})
        seed = data.seeds(config.run.seed, own).sampling
        return data.inputs(config, None, {}, seed).bound.listed.rows

    first = pool(from_arrays(X, Y))
    np.testing.assert_array_equal(pool(from_arrays(X, Y)), first)
    for other in pool(from_arrays(2 * X, Y)), pool(from_arrays(X, Y), own="other weights"):
        assert (other == first).mean() < 0.02
