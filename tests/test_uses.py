"""The classifier, search and matching, each against brute force or another library."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from pbcurl.certify.embedded import EmbeddedPart, Part
from pbcurl.certify.risk import Sampling
from pbcurl.certify.risks.class_top1 import ClassTop1
from pbcurl.certify.risks.false_match import FalseMatch
from pbcurl.certify.risks.false_non_match import FalseNonMatch
from pbcurl.certify.risks.miss import Miss
from pbcurl.data.dataset import Examples
from pbcurl.data.laws import ClassLaw, GroupLaw
from pbcurl.uses import logistic
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.gallery import Gallery, spread_over
from pbcurl.uses.logistic import Labelled, choose_penalty, fit_logistic
from pbcurl.uses.pairs import pairs_within, threshold_for
from pbcurl.uses.fitter import UseFitter, Uses
from tests.helpers import blobs, sample_of, units_of

RHO = np.array([0.25, 0.75])
CLASS_OF_UNIT = np.array([0, 0, 0, 1, 1])
UNIT = np.random.default_rng(1).permutation(np.repeat(np.arange(5), [2, 4, 3, 2, 5]))
Y, ROWS = CLASS_OF_UNIT[UNIT], [np.flatnonzero(unit == UNIT) for unit in range(5)]


def coarse(rng, rows):
    """Small whole numbers, so that ties are common; and one row that is broken."""
    z = np.float32(rng.integers(-2, 3, (rows, 3)))
    z[rng.integers(rows)] = rng.choice([np.nan, np.inf])
    return z


def score(a, b):
    with np.errstate(invalid="ignore"):
        return value if np.isfinite(value := (a * b).sum()) else np.nan


def evidence_for(z, law, **tools):
    examples = Examples(z, Y, UNIT, 2)
    sample = sample_of([3, 2], law, 1, (1, 3), single_rows=False, uses=Uses(gallery=9))
    fitted = UseFitter(sample.uses, sample.law, None, lambda x: x[:])
    vars(fitted).update(tools)
    return EmbeddedPart(sample, Part(examples, examples), fitted)


def weighted(loss_of_rows):
    by_unit = np.array([loss_of_rows(rows) for rows in ROWS])
    return RHO @ [by_unit[label == CLASS_OF_UNIT].mean() for label in range(2)]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("k", [1, 3])
def test_search_by_brute_force(seed, k):
    rng = np.random.default_rng(seed)
    z, stored, labels = coarse(rng, 16), coarse(rng, 9), rng.integers(1 + seed % 2, size=9)
    gallery = Gallery(stored, labels, np.arange(9))

    def misses_class(row):
        own = [s for g in stored[labels == Y[row]] if not np.isnan(s := score(z[row], g))]
        return (
            not own or sum(not score(z[row], g) < max(own) for g in stored[labels != Y[row]]) >= k
        )

    def misses_target(query, target):
        return sum(not score(z[query], g) < score(z[query], z[target]) for g in stored) >= k

    assert Miss(k).exact(evidence_for(z, ClassLaw, gallery=gallery)) == pytest.approx(
        weighted(lambda rows: np.mean([misses_class(row) for row in rows]))
    )
    assert Miss(k).exact(evidence_for(z, GroupLaw, gallery=gallery)) == pytest.approx(
        weighted(lambda rows: np.mean([misses_target(*pair) for pair in permutations(rows, 2)]))
    )


@pytest.mark.parametrize("law", [ClassLaw, GroupLaw])
def test_a_constant_network_always_misses(law, rng):
    z = np.tile(np.float32(rng.normal(size=77)), (16, 1))
    gallery = Gallery(z[:9], np.arange(9) % 2, np.arange(9))
    assert Miss(4).exact(evidence_for(z, law, gallery=gallery)) == 1


@pytest.mark.parametrize("seed", range(4))
def test_matching_by_brute_force(seed):
    z = coarse(np.random.default_rng(seed), 16)
    embedded = evidence_for(z, GroupLaw, threshold=1.0)
    assert FalseNonMatch().exact(embedded) == pytest.approx(
        weighted(lambda r: np.mean([not score(z[i], z[j]) > 1 for i, j in permutations(r, 2)]))
    )
    truth = 0
    for strata in product(range(2), repeat=2):
        units = [u for u in permutations(range(5), 2) if tuple(CLASS_OF_UNIT[list(u)]) == strata]
        rates = [
            np.mean([not score(z[i], z[j]) < 1 for i, j in product(ROWS[u], ROWS[v])])
            for u, v in units
        ]
        truth += RHO[list(strata)].prod() * np.mean(rates)
    values = FalseMatch().losses(embedded, Sampling(25_000, 1, 4), seed).values
    assert values.shape == (25_000, 1)
    assert values.mean() == pytest.approx(truth, abs=4 * values.std() / 25_000**0.5)


@pytest.mark.parametrize("seed", range(4))
def test_each_class_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    z, weights, bias = coarse(rng, 16), rng.integers(-1, 2, (2, 3)) * 1.0, np.array([1.0, 0])
    embedded = evidence_for(z, ClassLaw, classifier=Classifier(weights, bias))
    scores = np.array([[score(row, w) for w in weights] for row in z]) + bias
    wrong = ~(scores[np.arange(16), Y] > scores[np.arange(16), 1 - Y])
    for label, units in enumerate(([0, 1, 2], [3, 4])):
        risk = ClassTop1(f"class {label}")
        assert risk.exact(embedded) == pytest.approx(
            np.mean([wrong[ROWS[u]].mean() for u in units])
        )
        assert risk.narrowed(embedded.sample).real_m(1) == len(units)


def test_a_large_unit_gives_an_unbiased_few_of_its_pairs(rng):
    units, seen = units_of([2], size=60), np.zeros((120, 120))
    for _ in range(400):
        pairs = pairs_within(units, rng)
        np.add.at(seen, (pairs.first, pairs.second), 1)
    assert not seen[:60, 60:].any() and not seen.trace() and len(pairs.unit) == 2 * 24 * 23
    counts = seen[:60, :60][~np.eye(60, dtype=bool)]
    assert counts.std() < 1.2 * counts.mean() ** 0.5


def test_the_threshold_is_the_lowest_that_keeps_the_rate():
    scores = np.arange(1000.0)
    assert (scores >= threshold_for(scores, 0.01)).sum() == 10
    assert 0 < threshold_for(np.zeros(50), 0.1) < 1e-300


def test_a_gallery_has_every_kind_before_it_follows_their_shares(rng):
    kinds = np.repeat([0, 1, 2], [900, 99, 1])
    assert np.bincount(kinds[spread_over(kinds, 3, rng)]).tolist() == [1, 1, 1]
    assert np.bincount(kinds[spread_over(kinds, 101, rng)]).tolist() == [90, 10, 1]


def labelled(x, y, rho=None, unit=None):
    examples = Examples(x, y, np.arange(len(y)) if unit is None else unit, y.max() + 1)
    rho = np.bincount(y) / len(y) if rho is None else np.array(rho)
    return Labelled.of(examples, x, rho, np.random.default_rng(0))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("balanced", [False, True])
def test_the_linear_classifier_is_logistic_regression_for_rho(classes, balanced):
    x, y = blobs(classes, spread=0.8)
    kept = (y > 0) | (np.arange(len(y)) < 40)
    x, y = np.c_[1000 + 50 * x, np.ones(len(y))][kept], y[kept]
    ours = fit_logistic(labelled(x, y, [1 / classes] * classes if balanced else None), 1.0)
    scaled = StandardScaler().fit_transform(x)
    theirs = LogisticRegression(class_weight="balanced" if balanced else None).fit(scaled, y)
    found = np.exp(ours.log_probabilities(x))
    np.testing.assert_allclose(found, theirs.predict_proba(scaled), atol=1e-3)


def test_a_sample_of_a_large_split_keeps_each_classs_weight(monkeypatch, rng):
    monkeypatch.setattr(logistic, "_MOST_ROWS", 200)
    y = np.repeat([0, 1], [4990, 10])
    data = labelled(rng.normal(size=(5000, 2)), y)
    assert len(data.y) < 220 and data.y.sum() == 10
    assert data.weights @ data.y / data.weights.sum() == pytest.approx(0.002)


def test_the_penalty_changes_only_for_a_clear_gain_on_whole_units(rng):
    assert choose_penalty(labelled(*blobs(spread=0.05))) == 1
    y = np.arange(200) % 2
    noisy = labelled(rng.normal(size=(200, 100)) + 0.15 * y[:, None], y)
    assert choose_penalty(noisy) > 1
    copied = noisy[np.arange(1000) // 5]  # rows of one unit would reward memorising
    assert choose_penalty(replace(copied, weights=copied.weights / 5)) > 1
