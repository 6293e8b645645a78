import itertools
import tracemalloc

import numpy as np
import pytest

from pbcurl.certify.risks import risks_for
from pbcurl.uses.embed import tuple_losses
from pbcurl.data.laws import ClassLaw
from pbcurl.data.weights import ClassWeights
from pbcurl.measure.embedding import Embedder
from pbcurl.measure.figures import few_shot_means, figures_of
from pbcurl.models.build import build_model, build_network
from pbcurl.models.gaussian import Gaussian
from pbcurl.models.keys import as_key, sample
from pbcurl.settings import ModelConfig
from pbcurl.streams import key_data
from tests.helpers import embedded_of, units_of


def classifier_risks(z, y, means, rho="uniform", unit=None):
    embedded = embedded_of(z, y, unit, means, rho=rho)
    risks = [risk for risk in risks_for(embedded.sample) if risk.uses_classifier]
    return figures_of(risks, embedded, 0, None)


def test_classifier_risks_match_a_loop_over_class_pairs(rng):
    units = units_of([4, 9, 5, 6, 3, 8, 7])
    z, means = np.float32(rng.integers(3, size=(42, 3))), np.float64(rng.integers(3, size=(7, 3)))
    means[5] = means[1]
    scores, y = z @ means.T, units.labels

    def error(c, d):
        return np.mean(scores[y == c, c] <= scores[y == c, d])

    def top(k):
        wrong = np.array([(row >= row[c]).sum() > k for row, c in zip(scores, y, strict=True)])
        return np.mean([wrong[y == c].mean() for c in range(7)])

    avg2 = np.mean(
        [(error(c, d) + error(d, c)) / 2 for c, d in itertools.combinations(range(7), 2)]
    )
    risks = classifier_risks(z, y, means)
    assert risks == pytest.approx({"avg2": avg2, "top1": top(1), "top5": top(5)})


def test_units_weigh_the_same_and_classes_weigh_rho():
    y, unit = np.array([0, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 2])
    z = np.float32([[1, 0], [1, 0], [0, 1], [0, 1], [0, 1]])
    risks = classifier_risks(z, y, np.eye(2), (9, 1), unit)
    assert risks == pytest.approx(dict.fromkeys(["avg2", "top1"], 0.9 * (1 / 3 + 1) / 2))


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0, 0.1234567])
def test_a_constant_or_broken_network_has_risk_one(rng, value):
    units, law = units_of([5, 6, 7, 8, 9, 11, 13]), ClassLaw(2, ClassWeights((1,) * 7))
    z = np.tile(np.float32(value * rng.normal(size=37)), (59, 1))
    assert tuple_losses(z, law.sample(units, 1000, rng), 2).mean() == 1
    with np.errstate(invalid="ignore"):
        means = units.class_means(z)
    assert set(classifier_risks(z, units.labels, means).values()) == {1}


def test_few_shot_means_take_five_distinct_rows_of_the_class(rng):
    means = few_shot_means(np.eye(23), units_of([20, 3]), 5, rng)
    assert sorted(means[0, :20]) == [0] * 15 + [pytest.approx(0.2)] * 5
    np.testing.assert_allclose(means[1], [0] * 20 + [1 / 3] * 3)


def test_many_classes_need_no_table_of_examples_by_classes(rng):
    units, means = units_of([2] * 10_000), rng.normal(size=(10_000, 8))
    z = np.float32(means[units.labels])
    tracemalloc.start()
    risks = classifier_risks(z, units.labels, means)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # the table would take 1,600 MB
    assert risks["avg2"] < 0.05


@pytest.mark.parametrize("shape", [(6,), (2, 3, 1)])
def test_each_draw_embeds_its_own_examples(rng, shape):
    x, keys = np.float32(rng.normal(size=(3, 4, *shape))), key_data(rng, 3)
    config = ModelConfig(hidden=(5,))
    network = build_network(config, build_model(config, shape, 2), x[0])
    mean = {name: network.initial[name] for name in network.parameters}
    posterior, embed = Gaussian(mean, dict.fromkeys(mean, np.float32(-1))), Embedder(network)
    for key, rows, z in zip(keys, x, embed.draws(network.initial, posterior, keys, x), strict=True):
        weights = network.initial | sample(posterior, as_key(key))
        np.testing.assert_allclose(z, embed(weights, rows), atol=1e-5)
