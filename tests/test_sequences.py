"""The sequence law, and the bounds for dependent tuples."""

import itertools
import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from experiments.sequences import MEMORY, moving_averages
from pbcurl import bounds
from pbcurl.uses.embed import tuple_losses
from pbcurl.certify.scopes.dependent import Dependent
from pbcurl.certify.theorems.chi2 import Chi2
from pbcurl.config import build_config
from pbcurl.config.notes import doubts
from pbcurl.data.laws import SequenceLaw
from pbcurl.data.layouts import disjoint_layout, paper_layout
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.units import Units
from pbcurl.data.weights import ClassWeights
from pbcurl.errors import ConfigError, DataError
from pbcurl.learn.objectives import chi2_objective, log_chi2
from pbcurl.report.sentences import sentence
from pbcurl.settings import DependenceConfig
from tests.helpers import blobs, divided, run, units_of

DEPENDENT = {"scope": "dependent", "dependence.T": MEMORY + 2, "model.hidden": [48]}


@pytest.fixture(scope="module")
def sequences():
    rng = np.random.default_rng(0)
    train, test = moving_averages(80, 1000, rng), moving_averages(40, 1000, rng)
    return from_arrays(**train, **{f"{key}_test": array for key, array in test.items()})


@given(st.floats(-1.5, 1.5), st.floats(-1.5, 0.25))
def test_chi2_matches_quadrature(shift, log_ratio):
    q, p = stats.norm(0.3 + shift, math.exp(log_ratio)), stats.norm(0.3, 1)
    w = np.linspace(-40, 40, 40_001)
    truth = math.log(integrate.simpson(np.exp(2 * q.logpdf(w) - p.logpdf(w)), x=w))
    assert bounds.gaussian_log_chi2(0.3 + shift, log_ratio, 0.3, 0) == pytest.approx(
        truth, abs=1e-8
    )
    assert log_chi2(np.float32(shift), np.float32(log_ratio)) == pytest.approx(truth, abs=1e-4)


def test_chi2_is_infinite_from_twice_the_variance_and_its_bound_is_then_vacuous():
    assert bounds.gaussian_log_chi2([0, 0], [0, 0.35], 0, 0) == math.inf
    assert bounds.chi2_bound(0.1, math.inf, 10**9, 0.05, 2) == 1
    assert bounds.chi2_bound(0.1, 1e6, 10**9, 0.05, 2) == 1


def test_the_chi2_bound_holds_for_blocks_of_equal_losses_and_is_within_a_factor_of_the_truth():
    dependence, blocks, delta = 3, 500, 0.2
    gap = bounds.chi2_bound(0, 0, blocks * (dependence + 1), delta, dependence)
    least_true_gap = 0.5 - stats.binom.ppf(delta, blocks, 0.5) / blocks
    assert least_true_gap < gap < 4 * least_true_gap


def test_the_chi2_objective_points_along_the_bound():
    target = Chi2(2).aim(1e4, 0.05)
    by_loss, by_nat = jax.grad(chi2_objective, (0, 1))(0.2, 1.0, target)
    slope = bounds.chi2_bound(0.2, 1.001, 10**4, 0.05, 2) - bounds.chi2_bound(
        0.2, 1, 10**4, 0.05, 2
    )
    assert by_nat / by_loss == pytest.approx(slope / 0.001, rel=1e-2)


def test_the_sequence_law_matches_enumeration(rng):
    sizes, b = np.array([3, 5, 4, 3, 4, 6, 3]), 2
    unit = np.repeat(np.arange(7), sizes)
    units = Units.index((unit >= 3).astype(int), unit, 2)
    law = SequenceLaw(b, ClassWeights.of(units.counts, "shares"))
    z, rows = rng.normal(size=(len(unit), 2)), np.split(np.arange(len(unit)), np.cumsum(sizes))
    classes, truth = [{0, 1, 2}, {3, 4, 5, 6}], 0
    for c, d in itertools.product(range(2), repeat=2):
        losses = [
            np.mean(
                [
                    z[i] @ (z[i + 1] + z[i + 2] - z[j] - z[k]) <= 0
                    for i, j, k in itertools.product(rows[own][:-b], rows[u], rows[v])
                ]
            )
            for own in classes[c]
            for u, v in itertools.combinations(classes[d] - {own}, 2)
        ]
        truth += law.classes.rho[c] * law.classes.rho[d] * np.mean(losses)
    sampled = tuple_losses(z, law.sample(units, 300_000, rng), b).mean()
    assert sampled == pytest.approx(truth, abs=0.003)
    assert (law.t, law.floor) == (3, 0)


@pytest.mark.parametrize(("b", "k", "memory"), [(1, 1, 0), (2, 1, 3), (2, 3, 1)])
def test_tuples_more_than_t_apart_hold_no_frames_that_depend_on_each_other(rng, b, k, memory):
    units = units_of([3, 2], size=40)
    rows = disjoint_layout(units, b, k, memory + b).rows
    assert len(rows) == 5 * ((40 - b - k * b * (memory + b)) // (1 + k * b)) > 0
    np.testing.assert_array_equal(np.diff(rows[:, : 1 + b]), 1)
    assert np.ptp(np.bincount(rows[:, 0] // 40)) == 0  # every sequence has its share of anchors
    assert not np.ptp(rows // 40, axis=1).any()
    for i, j in itertools.combinations(range(len(rows)), 2):
        related = (rows[i, :, None] // 40 == rows[j] // 40) & (
            abs(rows[i, :, None] - rows[j]) <= memory
        )
        assert j - i <= memory + b or not related.any()


def test_the_papers_layout_has_43_tuples_in_a_recording(rng):
    law = SequenceLaw(2, ClassWeights((1, 1)))
    tuples = paper_layout(units_of([2, 2], size=45), law, 4, rng)
    assert tuples.rows.shape == (4 * 43, 11)
    np.testing.assert_array_equal(tuples.rows[:, 0] // 45, tuples.rows[:, 2] // 45)


@pytest.mark.parametrize("theorem", ["chi2", "kl"])
def test_dependent_bounds_are_true_and_say_something_where_t_is_true(sequences, theorem):
    result = run(sequences, DEPENDENT | {"theorem": theorem})
    certificate = result.certificate
    claim = certificate.claim("contrastive", "posterior")
    truth = result.metrics["test_posterior"]["contrastive"]
    assert truth < claim.bound < truth + (0.12 if theorem == "chi2" else 0.06)
    assert claim.verdict is None and not certificate.warnings
    assert "if T = 8 is true" in sentence(claim, certificate)
    if theorem == "kl":
        assert claim.m == claim.tuples // 9
        return
    assert [c.subject for c in certificate.claims] == ["posterior"]
    assert claim.divergence == result.trained.posterior.log_chi2(result.trained.prior)
    gap = math.sqrt(17 * math.exp(claim.divergence) / (4 * claim.tuples * claim.theorem_delta))
    assert claim.bound == pytest.approx(claim.empirical_bound + gap)


def test_the_sequence_law_on_new_units_counts_units_and_not_frames(sequences):
    result = run(sequences, {"tuples": "sequence", "method": "holdout", "model.hidden": [48]})
    claim = result.certificate.claim("contrastive")
    assert (claim.law, claim.t, claim.offset) == ("sequence", 3, 0)
    assert claim.m == pytest.approx(40 / 3)
    assert claim.empirical < result.metrics["untrained"]["contrastive"]


def test_a_false_t_is_pointed_out(rng):
    runs_of_30 = np.repeat(rng.integers(2, size=1000), 30).astype(float)
    false, true = (Dependent(asserted=DependenceConfig(T)) for T in (2, 29))
    assert "T = 2 is false" in false.warnings_from(lambda: runs_of_30)[0]
    assert not true.warnings_from(lambda: runs_of_30)
    auslan = build_config({"data.name": "auslan", "scope": "dependent", "dependence.T": 2})
    assert "false for AUSLAN" in doubts(auslan)[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scope": "dependent"}, "needs dependence.T"),
        ({"scope": "dependent", "dependence.T": 1}, "at least b=2"),
        ({"dependence.T": 4}, "no effect without scope=dependent"),
        ({"theorem": "chi2"}, "needs scope=dependent"),
        (DEPENDENT | {"tuples": "class"}, "needs tuples=sequence"),
        (DEPENDENT | {"dependence.layout": "paper"}, "needs prior=random"),
        (DEPENDENT | {"theorem": "chi2", "method": "holdout"}, "bounds a posterior"),
    ],
)
def test_settings_that_would_leave_t_unpaid_are_refused(settings, message):
    with pytest.raises(ConfigError, match=message):
        build_config(settings)


def test_a_sequence_too_short_for_b_is_named_with_the_b_that_fits():
    x, y = blobs(classes=2, each=10)
    groups = np.array(["long a", "long b"])[y]
    groups[[0, 2]] = "short"
    with pytest.raises(DataError, match=r"'short' \(2\).*b=1"):
        divided(from_arrays(x, y, groups), {"tuples": "sequence"})
