"""A classifier's risks, against brute force and in whole runs."""

import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pbcurl
from pbcurl.data.laws import ClassLaw
from pbcurl.data.weights import ClassWeights
from pbcurl.measure.figures import figures_of
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.classify import Classify, ClassTop1, few_shot_means
from pbcurl.uses.embed import tuple_losses
from tests.helpers import blobs, certificate_of, embedded_of, units_of
from tests.uses.helpers import (
    ROWS,
    Y,
    coarse,
    embedded_with,
    fit,
    forged,
    page_of,
    score,
)


def classifier_risks(z, y, means, rho="uniform", unit=None):
    embedded = embedded_of(z, y, unit, means, rho=rho)
    risks = Classify().risks(embedded.sample)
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


@pytest.mark.parametrize("seed", range(4))
def test_each_class_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    z, weights, bias = coarse(rng, 16), rng.integers(-1, 2, (2, 3)) * 1.0, np.array([1.0, 0])
    embedded = embedded_with(z, ClassLaw, Classify().fit, Classifier(weights, bias))
    scores = np.array([[score(row, w) for w in weights] for row in z]) + bias
    wrong = ~(scores[np.arange(16), Y] > scores[np.arange(16), 1 - Y])
    for label, units in enumerate(([0, 1, 2], [3, 4])):
        risk = ClassTop1(Classify(), f"class {label}")
        assert risk.exact(embedded) == pytest.approx(
            np.mean([wrong[ROWS[u]].mean() for u in units])
        )
        assert risk.narrowed(embedded.sample).real_m(1) == len(units)


def rare(rows=2000, seed=0):
    rng, y = np.random.default_rng(seed), np.int64(np.arange(rows) % 25 == 0)
    return rng.normal(size=(rows, 3)) + 0.7 * y[:, None], y


def test_each_class_gets_clopper_pearson_and_a_poor_overall_bound_points_to_that(tmp_path):
    x, y = rare()
    assert "claims=[class_top1]" in " ".join(repr(fit(x, y, claims=["top1"]).certificate).split())
    run = fit(x, y, claims=["class_top1"], rho="uniform", out=tmp_path / "run")
    for label in 0, 1:
        claim, rows = run.certificate.claim("class_top1", class_=label), run.split == "bound"
        wrong = (run.predict(x) != y)[rows & (y == label)]
        limit = stats.beta.ppf(1 - claim.delta, wrong.sum() + 1, (~wrong).sum())
        assert claim.bound == pytest.approx(limit) and claim.m == len(wrong)
    assert run.certificate.claim("class_top1").bound == max(c.bound for c in run.certificate.claims)
    stored = certificate_of(run.path)["claims"]
    assert [(c["class"], c["classifier"]) for c in stored] == [("0", "linear"), ("1", "linear")]
    assert run.verify(x, y) and "<h2>Classes</h2>" in page_of(run)

    def flip(folder):
        arrays = folder.read_arrays("classifier")
        folder.write_arrays("classifier", arrays | {"bias": arrays["bias"] + [1, 0]})

    assert "linear classifier is not" in repr(forged(run, tmp_path / "other", flip).verify(x, y))


def test_a_classifier_that_is_altered_only_where_the_bound_split_lies_is_caught(tmp_path):
    x, y = rare(400)
    bound = fit(x, y).split == "bound"
    x = np.c_[x, bound * (2.0 * y - 1)]  # a feature that gives the answer, in that split alone
    run = fit(x, y, claims=["top1"], out=tmp_path / "run")

    def use_it(folder):
        arrays = folder.read_arrays("classifier")
        weights = arrays["weights"] + [[0, 0, 0, -9], [0, 0, 0, 9]]
        folder.write_arrays("classifier", arrays | {"weights": weights})

    assert "linear classifier is not" in repr(forged(run, tmp_path / "other", use_it).verify(x, y))


def test_so_is_one_that_is_nudged_towards_a_rare_class(tmp_path):
    rng, y = np.random.default_rng(0), np.int64(np.arange(20_000) % 100 == 0)
    x = rng.normal(size=(len(y), 1)) + 3.0 * y[:, None]
    run = fit(x, y, claims=["class_top1"], out=tmp_path / "run")

    def nudge(folder):
        arrays = folder.read_arrays("classifier")
        folder.write_arrays("classifier", arrays | {"bias": arrays["bias"] + [0, 0.3]})

    assert "linear classifier is not" in repr(forged(run, tmp_path / "other", nudge).verify(x, y))


def test_a_tables_network_is_kept_only_where_it_beats_logistic_regression():
    for (x, y), nonlinear in (
        (blobs(2, 400, spread=0.6), False),
        (make_moons(800, noise=0.1, random_state=0), True),
    ):
        run = pbcurl.fit(x, y, method="holdout", claims=["top1"], verbose=False, prior__steps=200)
        prior, bound = run.split == "prior", run.split == "bound"
        plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[prior], y[prior])
        if nonlinear:
            assert run.certificate.claim("top1").bound < (1 - plain.score(x[bound], y[bound])) / 2
        else:
            np.testing.assert_allclose(run.predict_proba(x), plain.predict_proba(x), atol=2e-3)
        assert run.settings["prior.name"] == "supervised" and run.verify(x, y)


def test_the_mean_classifiers_test_risks_are_still_reported():
    (x, y), (x_test, y_test) = rare(), rare(seed=1)
    linear, mean = (fit(x, y, x_test=x_test, y_test=y_test, classifier=c) for c in ("auto", "mean"))
    assert linear.metrics["test"]["top1_mu"] == mean.metrics["test"]["top1"]
    assert linear.metrics["test"]["top1"] == pytest.approx(
        (linear.predict(x_test) != y_test).mean()
    )
    with pytest.raises(pbcurl.PbcurlError, match="classifier=linear"):
        mean.predict_proba(x)


def test_a_threshold_on_a_classifiers_claim_fails_verification(tmp_path):
    def add_threshold(folder):
        stored = folder.read_json("certificate.json")
        stored["claims"][0]["threshold"] = 0.5
        folder.write_json("certificate.json", stored)

    run = fit(*rare(400), claims=["top1"], out=tmp_path / "run")
    assert "threshold is 0.5" in repr(forged(run, tmp_path / "other", add_threshold).verify())


def test_another_classifier_leaves_the_fitter_with_the_prior_split(rng):
    prior = embedded_of(rng.normal(size=(6, 2)), np.arange(6) % 2)
    bound = replace(prior, part=embedded_of(rng.normal(size=(6, 2)), np.arange(6) % 2).part)
    other = bound.with_fit(Classify().fit, Classifier.of_means(np.eye(2)))
    assert other.z is bound.z
    np.testing.assert_array_equal(other.fitter.z, prior.z)
