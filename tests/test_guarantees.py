"""Whole runs with a linear classifier, or with claims on each class, on search and on matching."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pbcurl
from pbcurl.certify.risks import risk_of
from pbcurl.cli import main
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.report.page import write_report
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import write_manifest
from tests import helpers
from tests.helpers import QUICK, blobs, certificate_of, refusal

PLAIN = {"model": "identity", "method": "holdout", "verbose": False}
ON_IDENTITIES = ["miss1", "miss7", "false_match", "false_non_match"]


def people(count, seed=0, rows=4):
    rng, groups = np.random.default_rng(seed), np.arange(count).repeat(rows)
    x = rng.normal(size=(count, 8))[groups] + 0.3 * rng.normal(size=(len(groups), 8))
    return np.float32(x), groups


def fit(*data, **settings):
    return pbcurl.fit(*data, **PLAIN | settings)


def page_of(run):
    write_report(RunFolder(run.path))
    return (run.path / "report.html").read_text()


@pytest.fixture(scope="module")
def matcher(tmp_path_factory):
    (x, groups), (x_test, groups_test) = people(600), people(500, 1)
    settings = QUICK | {"claims": ON_IDENTITIES, "gallery.size": 100, "match.rate": 0.05}
    settings |= {"x_test": x_test, "groups_test": groups_test, "verbose": False}
    return pbcurl.fit(x, None, groups, out=tmp_path_factory.mktemp("run"), **settings)


def test_the_recall_chart_marks_each_claim_on_search_at_or_below_its_bound(matcher):
    claims = matcher.certificate.claims
    marks = dict(mark for c in claims for mark in risk_of(c).marks(c).get("recall", []))
    assert set(marks) == {1, 7}
    for k, recall in marks.items():
        assert 0 <= 1 - matcher.certificate.claim(f"miss{k}").bound - recall <= 0.001


def test_claims_on_identities_hold_of_what_the_run_does_and_are_near_it(matcher):
    x, stored = people(4000, 2, rows=2)[0], load_file(matcher.path / "gallery.safetensors")
    z = matcher.embed(x)
    target = (z[::2] * z[1::2]).sum(1)
    found = matcher.search(x[::2], k=7)
    truths = [(found.scores[:, k - 1] >= target).mean() for k in (1, 7)]
    truths += [matcher.match(x[2::2], x[:-2:2]).mean(), 1 - matcher.match(x[::2], x[1::2]).mean()]
    for name, truth in zip(ON_IDENTITIES, truths, strict=True):
        assert truth < matcher.certificate.claim(name).bound < truth + 0.09
        assert matcher.metrics["test"][name] == pytest.approx(truth, abs=0.04)
    assert truths[2] == pytest.approx(0.05, abs=0.02)
    assert [claim.m for claim in matcher.certificate.claims] == [300, 300, 150, 300]
    assert set(matcher.split[stored["rows"]]) == {"prior"} and len(set(stored["rows"] // 4)) == 100
    best = (z[::2] @ stored["embeddings"].T).argmax(1)
    np.testing.assert_array_equal(found.rows[:, 0], stored["rows"][best])
    miss, _, match, _ = certificate_of(matcher.path)["claims"]
    assert miss["gallery"] == 100 and "threshold" in match and "class" not in miss | match
    page = page_of(matcher)
    assert "<h2>Search</h2>" in page and "<h2>Matching</h2>" in page


def test_the_tools_never_see_the_bound_split_nor_the_threshold_what_was_trained_on(monkeypatch):
    (x, groups), trained = people(200), set()
    settings = {"data.name": "python", "claims": ON_IDENTITIES, "method": "holdout"}

    def train(stage, original=helpers.TRAIN):
        trained.update(row.tobytes() for row in stage.constants["x"][stage.batches._units.rows])
        return original(stage)

    monkeypatch.setattr(helpers, "TRAIN", train)
    dataset = from_arrays(x, None, groups)
    tools, rows = helpers.run(dataset, settings).exported.fitter, x.copy()
    assert trained and not trained & {row.tobytes() for row in tools.untrained_on.x[:]}
    rows[helpers.divided(dataset, settings).split.bound.rows] += 1
    other = helpers.run(from_arrays(rows, None, groups), settings).exported.fitter
    assert other.threshold == tools.threshold
    np.testing.assert_array_equal(other.gallery.embeddings, tools.gallery.embeddings)


def forged(run, target, edit):
    shutil.copytree(run.path, target)
    edit(folder := RunFolder(target))
    write_manifest(folder, folder.read_json("run.json"))
    return pbcurl.load(target)


def test_verification_catches_another_gallery_or_threshold(matcher, tmp_path):
    (x, groups), (x_test, groups_test) = people(600), people(500, 1)
    data = {"x": x, "groups": groups, "x_test": x_test, "groups_test": groups_test}
    assert matcher.verify(**data)

    def gallery(change):
        return lambda f: f.write_arrays("gallery", change(f.read_arrays("gallery")))

    def threshold(*claims):
        def edit(folder):
            stored = folder.read_json("certificate.json")
            for index in claims:
                stored["claims"][index]["threshold"] += 0.1
            folder.write_json("certificate.json", stored)

        return edit

    bound_rows = np.flatnonzero(matcher.split == "bound")[:100]
    cases = [
        (gallery(lambda g: {key: g[key][:50] for key in g}), {}, "The gallery"),
        (gallery(lambda g: g | {"embeddings": -g["embeddings"]}), data, "The gallery is not"),
        (gallery(lambda g: g | {"rows": bound_rows}), data, "outside the prior split"),
        (threshold(2), {}, "different thresholds"),
        (threshold(2, 3), data, "The threshold is"),
    ]
    for number, (edit, given, message) in enumerate(cases):
        assert message in repr(forged(matcher, tmp_path / str(number), edit).verify(**given))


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


def test_a_threshold_follows_the_scale_of_the_scores_and_not_an_outlier(tmp_path):
    x, groups = people(600)
    plain = fit(x, None, groups, claims=["false_match"])
    x = x / 1000
    x[np.flatnonzero(plain.split == "prior")[0]] = 10
    run = fit(x, None, groups, claims=["false_match"], out=tmp_path / "run")
    expected = plain.certificate.claim("false_match").threshold / 1e6
    assert run.certificate.claim("false_match").threshold == pytest.approx(expected, rel=0.1)

    def doubled(folder):
        stored = folder.read_json("certificate.json")
        stored["claims"][0]["threshold"] *= 2
        folder.write_json("certificate.json", stored)

    assert "The threshold is" in repr(forged(run, tmp_path / "b", doubled).verify(x, None, groups))


def test_strangers_that_share_a_score_stay_below_the_printed_threshold_however_they_are_rounded():
    groups = np.arange(200).repeat(3)
    x = np.float32([[0.1, 0.7, 0.3], [0.2, 0.1, 0.4]])[groups % 2]
    run = fit(x, None, groups, claims=["false_match"])
    claim = run.certificate.claim("false_match")
    assert claim.empirical == 0 and not run.match(x * np.float32(1 + 3e-7), x[:1]).any()
    assert f"threshold {claim.threshold!r}," in " ".join(repr(run.certificate).split())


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


@pytest.mark.parametrize("first_class", [2, 4])
def test_a_test_set_with_new_classes_gets_the_figures_that_apply(first_class, tmp_path):
    (x, y), (x_test, y_test) = blobs(4), blobs(8, seed=1)
    given = {"x_test": x_test[y_test >= first_class], "y_test": y_test[y_test >= first_class]}
    run = fit(x, y, claims=["contrastive", "top1", "miss1"], out=tmp_path, **given)
    alone = fit(*blobs(8, seed=2), x_test=x_test, y_test=y_test)
    assert run.metrics["test_new"].keys() == {"contrastive"} and run.verify(x, y, **given)
    shift = (1 / 4 - 1 / 8) / 2  # of the floor, from eight classes to four
    expected = alone.metrics["test"]["contrastive"] + shift
    assert run.metrics["test_new"]["contrastive"] == pytest.approx(expected, abs=0.03)
    assert ("top1" in run.metrics["test"]) == (first_class < 4)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ("classes", {"claims": ["false_match"]}, "give each one as a group"),
        ("classes", {"claims": ["miss0"]}, "or miss with any k"),
        ("classes", {"claims": ["miss500"]}, "the gallery has only 72 rows"),
        ("classes", {"claims": ["class_top1"], "rho": "population"}, "a rho other than"),
        ("classes", {"gallery__size": 5}, "no effect without a claim on search"),
        ("classes", {"match__rate": 0.1}, "no effect without claims"),
        ("groups", {"claims": ["class_top1"]}, "has no labels"),
        ("groups", {"classifier": "linear"}, "needs labels"),
        ("few groups", {"claims": ["false_match"]}, "two groups of each class in the prior"),
        ("groups", {"claims": ["false_match"], "model": "mlp", "prior__refit": True}, "did not"),
        ("few groups", {"claims": ["false_match"], "model": "mlp"}, "too few to spare"),
    ],
)
def test_refusals(data, settings, message):
    x, groups = people(6 if data == "few groups" else 50)
    with pytest.raises(pbcurl.PbcurlError, match=message):
        fit(*(blobs() if data == "classes" else (x, None, groups)), **settings)


def test_a_run_says_what_it_lacks(matcher):
    x, y = blobs()
    run = fit(x, y)
    for call, message in [
        (lambda: run.search(x), "no gallery"),
        (lambda: run.match(x, x), "no threshold"),
        (lambda: matcher.search(x, k=101), "only 100 rows"),
        (lambda: matcher.match(x[:2], x[:3]), "one by one"),
        (lambda: matcher.predict_proba(x), "no labels"),
    ]:
        with pytest.raises(pbcurl.PbcurlError, match=message):
            call()


def test_selection_by_the_new_bounds(tmp_path):
    np.savez(data := tmp_path / "data.npz", **dict(zip("xy", blobs(3), strict=True)))
    words = ["-m", "data=arrays", f"data.path={data}", "model=identity", "method=holdout"]
    words += ["claims=[class_top1,miss3]", "gallery.size=30"]
    main([*words, "classifier=mean,linear", f"out={(sweep := tmp_path / 'sweep')}"])
    for risk in "class_top1", "miss3":
        main(["select", f"runs={sweep}", f"risk={risk}"])
        chosen = json.loads((sweep / "selection.json").read_text())
        claims = [c for c in chosen["best"]["certificate"]["claims"] if c["risk"] == risk]
        assert chosen["certified"] and chosen["best"]["bound"] == max(c["bound"] for c in claims)
        assert chosen["best"]["bound"] > chosen["best"]["bound_alone"]
        main(["verify", f"run={sweep}"])
    main([*words, "gallery.size=20,30", f"out={tmp_path / 'sizes'}"])
    assert "gallery" in refusal(["select", f"runs={tmp_path / 'sizes'}", "risk=miss3"])
