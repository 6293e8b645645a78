"""The transfer bounds, on distributions small enough to compute both sides exactly."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from pbcurl import bounds
from pbcurl.uses import supervised_loss as supervised
from pbcurl.uses.transfer import Surrogate
from tests.helpers import embedded_of


def surrogate_loss(loss, b, k, norm_bound, side="upper"):
    return Surrogate(loss, b, k, norm_bound, side)


def small_world(seed, classes, norm, uniform):
    """Two equally likely points for each class."""
    rng = np.random.default_rng(seed)
    z = np.eye(3)[:classes, None] + rng.choice([0.1, 2]) * rng.normal(size=(classes, 2, 3))
    rho = np.full(classes, 1 / classes) if uniform else rng.dirichlet([2] * classes)
    return norm * z / np.linalg.norm(z, axis=-1, keepdims=True), rho


def exact_loss(z, rho, loss):
    flat, weights, total = z.reshape(-1, 3), np.repeat(rho, 2) / 2, 0
    negatives = np.array(list(itertools.product(range(len(flat)), repeat=loss.k)))
    for c, a, p in itertools.product(range(len(z)), range(2), range(2)):
        margins = z[c, a] @ z[c, p] - flat[negatives] @ z[c, a]
        total += rho[c] / 4 * weights[negatives].prod(1) @ loss.of_margins(margins)
    return total


def exact_supervised(z, rho, pair):
    y = np.repeat(np.arange(len(z)), 2)
    embedded = embedded_of(z.reshape(-1, 3), y, means=z.mean(1), rho=tuple(rho))
    return supervised.losses(embedded, pair.of_margins)


worlds = st.tuples(st.integers(0, 999), st.integers(2, 3), st.floats(0.05, 2), st.booleans())


@given(worlds, st.sampled_from(["logistic", "hinge"]))
def test_the_two_class_bound_holds(world, name):
    (z, rho), loss = small_world(*world), surrogate_loss(name, 1, 1, world[2])
    truth = exact_supervised(z, rho, loss)["two_class"]
    assert truth <= bounds.two_class_bound(exact_loss(z, rho, loss), rho @ rho)


@given(worlds, st.integers(1, 4))
def test_the_cross_entropy_lies_between_its_bounds(world, k):
    (z, rho), norm = small_world(*world), world[2]
    loss = exact_loss(z, rho, surrogate_loss("infonce", 1, k, norm))
    truth = exact_supervised(z, rho, surrogate_loss("logistic", 1, 1, norm))["cross_entropy"]
    assert bounds.bao_lower(loss, rho, k, norm) <= truth <= bounds.bao_upper(loss, rho, k, norm)
    if world[3]:
        assert truth <= bounds.arora_upper(loss, len(z), k)
        assert truth <= bounds.nozawa_sato_upper(loss, len(z), k)


def test_the_bounds_are_reached_where_they_should_be():
    z, rho = np.repeat(np.eye(3)[:, None], 2, 1), np.array([0.5, 0.3, 0.2])
    loss = surrogate_loss("logistic", 1, 1, 1.0)
    truth = math.log2(1 + math.exp(-1))
    assert exact_supervised(z, rho, loss) == pytest.approx(
        {"two_class": truth, "cross_entropy": -special.log_softmax([1, 0, 0])[0]}
    )
    assert bounds.two_class_bound(exact_loss(z, rho, loss), rho @ rho) == pytest.approx(truth)
    for bao in bounds.bao_upper, bounds.bao_lower:  # the zero network, with many negatives
        assert bao(math.log(1001), [0.1] * 10, 1000, 0) == pytest.approx(math.log(10), abs=2e-3)
    apart = bounds.collision_term(3, 4)  # the loss of a perfect network
    assert bounds.arora_upper(apart, 3, 4) == pytest.approx(0, abs=1e-6)
    assert bounds.arora_upper(1, 5, 3) == bounds.nozawa_sato_upper(1, 5, 3) == math.inf


@given(st.integers(2, 60), st.integers(1, 150))
def test_coverage_and_collisions_match_exact_sums(classes, k):
    settings = (
        (-1) ** j * math.comb(classes, j) * Fraction(classes - j, classes) ** k
        for j in range(classes + 1)
    )
    assert bounds.coverage_probability(classes, k) == pytest.approx(float(sum(settings)), 1e-10, 0)
    expected = stats.binom.pmf(range(k + 1), k, 1 / classes) @ np.log1p(range(k + 1))
    assert bounds.collision_term(classes, k) == pytest.approx(expected)
