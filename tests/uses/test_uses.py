"""Whole runs with claims on several uses."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

import pbcurl
from pbcurl.cli import main
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.uses.match import Match
from pbcurl.uses.search import Search
from tests import helpers
from tests.helpers import blobs, certificate_of, refusal
from tests.uses.helpers import ON_IDENTITIES, fit, forged, page_of, people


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


def test_the_uses_never_see_the_bound_split_nor_the_threshold_what_was_trained_on(monkeypatch):
    (x, groups), trained = people(200), set()
    settings = {"data.name": "python", "claims": ON_IDENTITIES, "method": "holdout"}

    def train(stage, original=helpers.TRAIN):
        trained.update(row.tobytes() for row in stage.constants["x"][stage.batches._units.rows])
        return original(stage)

    monkeypatch.setattr(helpers, "TRAIN", train)
    dataset = from_arrays(x, None, groups)
    fitter, rows = helpers.run(dataset, settings).exported.fitter, x.copy()
    assert trained and not trained & {row.tobytes() for row in fitter.held_out.x[:]}
    rows[helpers.divided(dataset, settings).split.bound.rows] += 1
    other = helpers.run(from_arrays(rows, None, groups), settings).exported.fitter
    assert other.once(Match().fit) == fitter.once(Match().fit)
    np.testing.assert_array_equal(*(each.once(Search().fit).embeddings for each in (other, fitter)))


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
        (threshold(2), {}, "the same threshold"),
        (threshold(2, 3), data, "The threshold is"),
    ]
    for number, (edit, given, message) in enumerate(cases):
        assert message in repr(forged(matcher, tmp_path / str(number), edit).verify(**given))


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
