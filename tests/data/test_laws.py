import itertools

import numpy as np
import pytest
from scipy import stats

from pbcurl.data.laws import ClassLaw, distinct
from pbcurl.data.units import Units
from pbcurl.data.weights import ClassWeights
from pbcurl.uses.embed import sampled_risk, tuple_losses
from tests.helpers import units_of


def enumerated_risk(z, counts, rho, b):
    """The empirical risk, over every tuple of distinct units."""
    members = np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])
    risk = 0
    for c, d in itertools.product(range(len(counts)), repeat=2):
        losses = [
            not z[head[0]] @ (z[list(head[1:])].mean(0) - z[list(tail)].mean(0)) > 0
            for head in itertools.permutations(members[c], 1 + b)
            for tail in itertools.combinations(set(members[d]) - set(head), b)
        ]
        risk += rho[c] * rho[d] * np.mean(losses)
    return risk


@pytest.mark.parametrize("b", [1, 2])
@pytest.mark.parametrize("rho", ["shares", "uniform"])
def test_the_sampler_and_the_collision_identity_match_enumeration(rng, b, rho):
    counts = np.array([5, 7, 5])
    units, law = units_of(counts), ClassLaw(b, ClassWeights.of(counts, rho))
    z = np.float32(rng.integers(2, size=(17, 3)) + np.eye(3)[units.labels])  # with many ties
    truth = enumerated_risk(z, counts, law.classes.rho, b)
    tuples = law.sample(units, 300_000, rng)
    assert tuple_losses(z, tuples, b).mean() == pytest.approx(truth, abs=0.003)
    refined = law.classes.tau / 2 + tuple_losses(z, tuples, b, refined=True).mean()
    assert refined == pytest.approx(truth, abs=0.003)
    assert tuples.collision.mean() == pytest.approx(law.classes.tau, abs=0.003)


def test_a_tuple_never_repeats_a_unit_and_units_weigh_the_same(rng):
    sizes = np.array([1, 9, 2, 2, 30] * 2)
    unit = np.repeat(np.arange(10), sizes)
    units = Units.index(unit // 5, unit, 2)
    drawn = unit[ClassLaw(2, ClassWeights((1, 1))).sample(units, 20_000, rng).rows]
    assert (np.diff(np.sort(drawn), axis=1) > 0).all()
    assert stats.chisquare(np.bincount(drawn[:, 0])).pvalue > 1e-3


def test_distinct_is_uniform_over_ordered_choices(rng):
    _, counts = np.unique(distinct(np.full(60_000, 5), 3, rng), axis=0, return_counts=True)
    assert len(counts) == 60
    assert stats.chisquare(counts).pvalue > 1e-3


def test_unequal_classes_drawn_apart_keep_their_weights(rng):
    counts = np.array([3, 6, 9])
    units, law = units_of(counts), ClassLaw(2, ClassWeights.of(counts, "shares"))
    labels = units.labels[law.sample_apart(units, 100_000, rng).rows]
    expected = np.outer(law.classes.rho, law.classes.rho) * (1 - np.eye(3)) / (1 - law.classes.tau)
    seen = np.bincount(3 * labels[:, 0] + labels[:, -1], minlength=9) / len(labels)
    np.testing.assert_allclose(seen, expected.ravel(), atol=0.005)


@pytest.mark.parametrize("each", [3, 5])
def test_the_test_figure_needs_only_one_plus_b_units(rng, each):
    units, law = units_of([each] * 4), ClassLaw(2, ClassWeights((1,) * 4))
    collapsed = np.eye(4, dtype=np.float32)[units.labels]
    blurred = np.float32(collapsed + 0.01 * rng.normal(size=collapsed.shape))
    for z, risk in (blurred, 1 / 8), (collapsed, 1 / 4), (0 * collapsed + 1, 1):
        assert sampled_risk(z, units, law, 50_000, rng) == pytest.approx(risk, abs=0.004)
    assert sampled_risk(blurred, units_of([2, 3, 3, 3]), law, 100, rng) is None


def test_pool_tuples_and_their_comparisons_have_one_risk(rng):
    units, law = units_of([30] * 4), ClassLaw(2, ClassWeights((1,) * 4))
    z = np.float32(np.eye(4)[units.labels] + rng.normal(size=(120, 4)))
    pool = law.sample_pool(units, 500, 4, rng)
    labels = units.labels[pool.rows]
    assert (labels[:, :3] == labels[:, :1]).all()
    np.testing.assert_array_equal(pool.collision, labels[:, 3::2] == labels[:, :1])
    sampled = tuple_losses(z, pool.sample(200_000, rng), 2).mean()
    assert sampled == pytest.approx(tuple_losses(z, pool, 2).mean(), abs=0.004)
