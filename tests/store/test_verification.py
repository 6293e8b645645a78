"""Verifying a run, and the forgeries that it must catch."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from pbcurl.certify.claims import restate
from pbcurl.certify.theorems.holdout import HoldOutForm
from pbcurl.cli import main
from pbcurl.store.claims import read_plan
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import write_manifest
from pbcurl.store.records import PlanEntry
from pbcurl.store.verification import verify_run
from tests.helpers import refusal
from tests.store.editing import edit

BINOMIAL = {"theorem": "binomial", "parameters": {"n": 180}}
HOLDOUT = {"theorem": "holdout", "parameters": {}}


@pytest.fixture
def folder(selected_sweep, tmp_path):
    return RunFolder(shutil.copytree(selected_sweep / "0", tmp_path / "run"))


def numbers(value, keys=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value[:2]):
            yield from numbers(item, (*keys, key))
    elif type(value) in (int, float):
        yield keys


def cover_up(folder):
    write_manifest(folder, folder.read_json("run.json"))


def failures(folder):
    return " ".join(verify_run(folder).failures)


def test_a_run_verifies_without_jax_and_says_what_it_trusts(folder):
    code = "import sys; from pbcurl.cli import main; main(); assert 'jax' not in sys.modules"
    said = subprocess.check_output([sys.executable, "-c", code, "verify", f"run={folder.path}"])
    assert b"Taken on trust:\n- What needs the data" in said and b"is verified" in said


def test_any_edited_number_fails_by_name(folder):
    path = folder.path / "certificate.json"
    original, edited = path.read_text(), 0
    for keys in numbers(json.loads(original)):
        if keys[:2] != ("claims", 0) and keys != ("format",):
            edit(path, keys, lambda value: value + 1 if type(value) is int else 0.99 * value + 1e-4)
            assert next(key for key in keys[::-1] if type(key) is str) in failures(folder), keys
            path.write_text(original)
            edited += 1
    assert edited > 30
    edit(folder.path / "metrics.json", ("test", "top1"), lambda value: 0.0)
    assert "metrics.json has been changed: test.top1" in failures(folder)
    with pytest.raises(SystemExit, match="1"):
        main(["verify", f"run={folder.path}"])
    assert "no report" in refusal(["report", f"run={folder.path}"])


@pytest.mark.parametrize(
    ("name", "keys", "change", "named"),
    [
        ("certificate", ("claims", 3, "bound"), lambda v: v - 1e-6, "claims[3] bound"),
        ("certificate", ("claims", -1, "bound"), lambda v: v + 0.1, "bound is"),
        ("certificate", ("claims", 0, "divergence"), lambda v: v / 2, "claims[0] divergence"),
        ("certificate", ("claims", 1, "m"), lambda v: 2 * v, "claims[1] m is"),
        ("certificate", ("claims", 0, "estimate", "n"), lambda v: 16 * v, "n = 1000"),
        ("certificate", ("claims", 0, "grid_index"), lambda v: 1, "not the grid's"),
        ("certificate", ("ledger", 2, "delta"), lambda v: 0.05, "in the ledger sum to"),
        ("certificate", ("claims", 1, "scope"), lambda v: "all", "claims[1] scope"),
        ("run", ("plan", 2), lambda v: v | HOLDOUT, "does not apply"),
        ("run", ("plan", 2, "theorem"), lambda v: "magic", "there is no theorem 'magic'"),
        ("run", ("plan", 2, "risk"), lambda v: "top2", "there is no risk 'top2'"),
        ("run", ("data_key",), lambda v: None, "not the posterior's draw"),
        ("run", ("plan", 2, "parts"), lambda v: 999_999, "parts of δ"),
        ("run", ("labels",), lambda v: v[::-1], "labels[0]"),
        ("run", ("plan", 5, "side"), lambda v: "lower", "there is no risk 'logistic_loss' (lower)"),
        ("certificate", ("claims", 1, "estimate", "variance"), lambda v: None, "a variance goes"),
        ("certificate", ("claims", 1, "statistics", 6, "n"), lambda v: 8 * v, "n = 20000"),
        ("certificate", ("claims", 3, "statistics"), lambda v: v[:1], "one statistic for each"),
        ("run", ("plan", 3, "parameters", "weights", 6), lambda v: 1.0, "sum to at most"),
        ("run", ("plan", 3), lambda v: v | BINOMIAL, "'binomial' does not apply"),
        ("run", ("plan", 3, "yardstick", "parameters", "n"), lambda v: 900, "not apply"),
    ],
)
def test_a_forgery_with_fresh_hashes_fails_too(folder, name, keys, change, named):
    edit(folder.path / f"{name}.json", keys, change)
    cover_up(folder)
    assert named in failures(folder)


@pytest.mark.parametrize(
    ("name", "key", "recomputed"),
    [
        ("network", "trunk.layers.0.bias", "not the rounded draw"),
        ("network", "head.linear.bias", "not the rounded draw"),
        ("draw", "head.linear.bias", "not the posterior's draw"),
        ("posterior", "log_std/head.linear.bias", "divergence"),
        ("prior", "mean/head.linear.bias", "divergence"),
    ],
)
def test_an_edited_weight_fails_by_name(folder, name, key, recomputed):
    arrays = folder.read_arrays(name)
    folder.write_arrays(name, arrays | {key: arrays[key] + np.float32(1e-3)})
    assert f"{name}.safetensors has been changed: {key}" in failures(folder)
    cover_up(folder)
    assert recomputed in failures(folder)


def test_an_empty_array_cannot_erase_the_divergence(folder):
    arrays = folder.read_arrays("prior")
    empty = {key: np.zeros((0, 1, 1)) for key in arrays if key.startswith("log_std")}
    folder.write_arrays("prior", arrays | empty)
    cover_up(folder)
    assert "do not fit their means" in failures(folder)


def test_only_the_data_can_expose_a_consistent_lie(folder, blobs_file, capsys):
    main(["certify", f"run={folder.path}", "delta=0.01"])
    main(["verify", f"run={folder.path}", f"data.path={blobs_file}"])
    assert "and the risks agree" in capsys.readouterr().out
    edit(folder.path / "certificate-delta-0.01.json", ("claims", 3, "bound"), lambda v: v / 2)
    assert "certificate-delta-0.01.json: claims[3] bound" in failures(folder)
    (folder.path / "certificate-delta-0.01.json").unlink()

    keys = "claims", 3, "statistics", 6, "mean"
    edit(folder.path / "certificate.json", keys, lambda v: v / 2)
    lie = restate(folder.read_certificate(), read_plan(folder), 0.05)
    folder.write_json("certificate.json", lie.to_json())
    cover_up(folder)
    assert verify_run(folder)
    with pytest.raises(SystemExit):
        main(["verify", f"run={folder.path}", "measure=true"])
    assert "The network top1 estimate" in capsys.readouterr().out


def test_a_claim_cannot_hide_behind_another_on_the_same_risk(folder):
    plan, certificate = read_plan(folder), folder.read_certificate()
    honest = plan.claims[3]
    forged = replace(honest, theorem=HoldOutForm(), parts=honest.parts - 1)
    plan = replace(
        plan, claims=(*plan.claims[:3], forged, replace(honest, parts=1), *plan.claims[4:])
    )
    claims = (*certificate.claims[:4], *certificate.claims[3:])
    folder.write_json(
        "certificate.json", restate(replace(certificate, claims=claims), plan, 0.05).to_json()
    )
    entries = tuple(map(PlanEntry.of, plan.claims))
    folder.write_json("run.json", asdict(replace(folder.read_record(), plan=entries)))
    cover_up(folder)
    assert failures(folder) == "The theorem 'holdout' does not apply to the network top1 claim."
