"""Identical rows get the larger of two readings' bounds."""

import json

import numpy as np
import pytest
from scipy import stats

import pbcurl
from pbcurl.cli import main
from pbcurl.data.copies import distinct_units
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.split import Shares, deal
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import write_manifest
from tests.helpers import QUICK, blobs

LINEAR = {"model": "identity", "method": "holdout", "claims": ["top1"], "verbose": False}


def coin_tosses(rng, cases=40, copies=20):
    """A linear model can memorise them, and is wrong half the time on new cases."""
    case = rng.permutation(np.arange(cases * copies) // copies)
    return rng.normal(size=(cases, 60))[case], case % 2


def test_the_distinct_rows_are_those_that_brute_force_finds(rng):
    x = np.c_[
        rng.integers(9, size=(200, 2)) * [1.0, -1.0], np.arange(200)
    ]  # with −0, and a counter
    y = rng.integers(2, size=200)
    dataset = from_arrays(x, y)
    split = deal(dataset, Shares(0.5))
    cases = [(*row[:2], label) for row, label in zip(x, y, strict=True)]
    expected = {cases[i] for i in split.bound.rows} - {cases[i] for i in split.prior.rows}
    found = [cases[i] for i in split.bound.rows[distinct_units(dataset, split)]]
    assert sorted(found) == sorted(expected) and 20 < len(found) < 70
    assert distinct_units(from_arrays(x + rng.random(x.shape), y), split) is None


def test_copies_of_coin_tosses_are_not_certified_unless_asserted_to_be_separate(rng):
    x, y = coin_tosses(rng)
    run = pbcurl.fit(x, y, **LINEAR)
    claim = run.certificate.claim("top1")
    assert (claim.bound, claim.reading) == (1, "too_few") and run.verify(x, y)
    asserted = pbcurl.fit(x, y, data__independent=True, **LINEAR).certificate
    assert asserted.claim("top1").bound == run.certificate.readings[0][0].bound < 0.02
    assert "asserted-independent" in [note.id for note in asserted.assumptions]
    said = " ".join(repr(run.certificate).split())
    assert "data.independent=true" in said and "separate cases, the bounds are: TOP-1 0.0" in said


def test_a_few_copies_give_the_exact_binomial_of_the_distinct_rows(rng):
    x, y = blobs(classes=2, each=300, spread=0.6)
    rows = np.r_[:600, :200]
    x, y = x[rows], y[rows]
    run = pbcurl.fit(x, y, **LINEAR)
    distinct = np.setdiff1d(rows[run.split == "bound"], rows[run.split == "prior"])
    errors, n = (run.predict(x[distinct]) != y[distinct]).sum(), len(distinct)
    m = 2 * np.bincount(y[distinct]).min()
    separate, copies = (claims[0] for claims in run.certificate.readings)
    assert copies.bound == pytest.approx(n / m * stats.beta.ppf(0.95, errors + 1, n - errors))
    assert run.certificate.claims == (copies,) and separate.bound < copies.bound


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    x, y = blobs(classes=3, each=90)
    rows = np.r_[:270, :60]
    settings = {key.replace(".", "__", 1): value for key, value in QUICK.items()}
    out = tmp_path_factory.mktemp("copies") / "run"
    run = pbcurl.fit(x[rows], y[rows], transfer=True, out=out, verbose=False, **settings)
    return run, x[rows], y[rows]


def test_every_claim_is_the_weaker_of_its_two_also_when_restated(stored):
    run, x, y = stored
    main(["certify", f"run={run.path}", "delta=0.001"])
    main(["report", f"run={run.path}"])
    restated = RunFolder(run.path).read_certificate("certificate-delta-0.001.json")
    for certificate in run.certificate, restated:
        assert {claim.side for claim in certificate.claims} == {"upper", "lower"}
        for claim, first, second in zip(certificate.claims, *certificate.readings, strict=True):
            weaker = max if claim.side == "upper" else min
            assert claim.bound == weaker(first.bound, second.bound) and second.m < first.m
            assert first.delta == second.delta
    assert run.verify(x, y)


@pytest.mark.parametrize("forgery", ["the smaller bound", "one reading"])
def test_verify_catches_a_reading_that_was_left_out(stored, tmp_path, forgery):
    run, x, y = stored
    run.save(tmp_path / "run")
    folder = RunFolder(tmp_path / "run")
    for restated in folder.path.glob("certificate-*"):
        restated.unlink()
    content = json.loads(folder.read_bytes("certificate.json"))
    content["claims"] = content["readings"][0]
    if forgery == "one reading":  # which only the data can expose
        content["claims"] = [
            {k: v for k, v in c.items() if k != "reading"} for c in content["claims"]
        ]
        content["readings"], content["data"]["distinct_units"] = [], None
    folder.write_json("certificate.json", content)
    write_manifest(folder, folder.read_json("run.json"))
    failures = " ".join(pbcurl.load(folder.path).verify(x, y).failures)
    assert ("distinct_units" if forgery == "one reading" else "bound is") in failures


def test_copies_that_only_rounding_tells_apart_are_refused(rng):
    x = np.repeat(rng.normal(size=(100, 20)), 20, 0) * (1 + 1e-13 * rng.normal(size=(2000, 20)))
    order = rng.permutation(2000)
    with pytest.raises(pbcurl.PbcurlError, match="near copy"):
        pbcurl.fit(x[order], np.repeat(np.arange(100) % 2, 20)[order], **LINEAR)


def test_repeats_are_warned_of_and_in_one_stratum_refused(rng):
    x = rng.normal(size=(100, 4))[np.arange(120) % 100]
    y = np.arange(120) % 2
    with pytest.warns(pbcurl.PbcurlWarning, match="repeat another row"):
        pbcurl.fit(x, y, **LINEAR)
    with pytest.raises(pbcurl.PbcurlError, match="distort the mix"):
        pbcurl.fit(x, y, rho="population", **LINEAR)
