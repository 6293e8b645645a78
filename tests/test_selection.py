import json
import math
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pbcurl import bounds
from pbcurl.cli import main
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.errors import DataError
from pbcurl.store.sweep import Slot, read_plan, record_plan
from tests.helpers import blobs, certificate_of, divided, refusal, run, train_arguments

# The second rate diverges.
SWEEP = {
    "prior.optimizer": "sgd",
    "prior.lr": "0.01,1e6,1e-5",
    "prior.refit": False,
    "model.norm_bound": "null",
    "temperature": 1,
    "theorem": "catoni",
    "posterior.validation": 0.1,
}


def launch(data, out, changes=None):
    return refusal(["train", "-m", *train_arguments(data, out, SWEEP | (changes or {}))[1:]])


@pytest.fixture(scope="module")
def original(blobs_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    assert "no setting" in launch(blobs_file, out, {"prior.rl": "1,2"})  # a typo spoils nothing
    assert "diverged" in launch(blobs_file, out)
    return out


@pytest.fixture
def sweep(original, tmp_path):
    return shutil.copytree(original, tmp_path / "sweep")


def select(sweep, *arguments):
    main(["select", f"runs={sweep}", *arguments])
    return json.loads((sweep / "selection.json").read_text())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_the_winner_pays_for_every_run_launched(sweep, capsys):
    selection = select(sweep, "risk=top1")
    assert (selection["candidates"], selection["certified"]) == (3, True)
    assert [(row["run"], row["problem"]) for row in selection["ranking"]] == [
        ("0", None),
        ("2", None),
        ("1", "failed or unfinished"),
    ]
    (own,) = (claim for claim in certificate_of(sweep / "0")["claims"] if claim["risk"] == "top1")
    ingredients = own["empirical"], own["divergence"], own["m"], own["delta"] / 3, own["lam"]
    assert (
        own["bound"]
        < selection["best"]["bound"]
        == pytest.approx(bounds.catoni_bound(*ingredients))
    )
    assert sum(entry["delta"] for entry in selection["best"]["certificate"]["ledger"]) <= 0.05 / 3
    assert pd.read_csv(sweep / "selection.csv")["prior.lr"].tolist() == [0.01, 1e-5, 1e6]
    assert selection["best"]["empirical"] == own["empirical"]
    assert selection["best"]["kl"] == certificate_of(sweep / "0")["claims"][0]["divergence"]
    assert "divided by 3" in capsys.readouterr().out
    assert "pbcurl select" in certificate_of(sweep / "0")["assumptions"][-1]
    assert select(sweep, "risk=top1", "delta=0.01")["best"]["bound"] > selection["best"]["bound"]


def test_a_run_made_again_on_other_data_or_settings_is_not_the_planned_one(tmp_path):
    record_plan(tmp_path, [{"seed": 1, "prior.lr": 0.1, "out": "here"}])
    planned = read_plan(tmp_path).find({"seed": 1, "prior.lr": 0.1, "out": "there"})
    stamps = [
        Slot(tmp_path, planned).claim_stamp(data, {}) for data in ("first", "first", "edited")
    ]
    assert stamps == [planned.stamp, planned.stamp, None]
    record_plan(tmp_path, [{"seed": 1, "prior.lr": 0.2}])
    assert [(run.folder, run.late) for run in read_plan(tmp_path).runs] == [
        ("0", False),
        ("1", True),
    ]


def test_a_format_1_plan_still_knows_a_run_that_was_left_to_the_recipe(tmp_path):
    planned = {"folder": "0", "settings": {"data.drop": "[]"}, "late": False, "stamp": "a"}
    (tmp_path / "sweep.json").write_text(json.dumps({"format": 1, "runs": [planned]}))
    plan = read_plan(tmp_path)
    assert plan.find({"prior.share": "auto", "seed": 0}).stamp == "a"
    assert plan.made_for == 1 and not plan.find({"prior.share": 0.5})


def test_deleting_a_run_does_not_lower_k(sweep):
    before = select(sweep)["best"]["bound"]
    for name in "12":
        shutil.rmtree(sweep / name)
    after = select(sweep)
    assert (after["candidates"], after["best"]["bound"], after["certified"]) == (3, before, True)


def test_a_nan_bound_is_counted_and_never_chosen(sweep):
    certificate = certificate_of(sweep / "0")
    certificate["claims"][1]["bound"] = math.nan
    (sweep / "0" / "certificate.json").write_text(json.dumps(certificate))
    selection = select(sweep)
    assert (selection["candidates"], selection["best"]["run"]) == (3, "2")
    assert selection["ranking"][1]["problem"] == "NaN bound"


def test_a_repeated_sweep_skips_what_is_finished_and_additions_are_late(sweep, blobs_file, capsys):
    written = (sweep / "0" / "run.json").stat().st_mtime_ns
    launch(blobs_file, sweep, {"prior.lr": "1e6,0.02,0.01"})
    assert (sweep / "0" / "run.json").stat().st_mtime_ns == written
    selection = select(sweep)
    assert (selection["candidates"], selection["certified"]) == (4, False)
    assert "NOT CERTIFIED" in capsys.readouterr().out


@pytest.mark.parametrize("change", ["no plan", "extra run", "replaced run"])
def test_runs_outside_a_plan_are_ranked_but_not_certified(sweep, change):
    if change == "no plan":
        (sweep / "sweep.json").unlink()
    elif change == "extra run":
        shutil.copytree(sweep / "0", sweep / "=1+1")
    else:
        shutil.rmtree(sweep / "1")
        shutil.copytree(sweep / "0", sweep / "1")
    selection = select(sweep)
    assert (selection["best"]["run"], selection["certified"]) == ("0", False)
    assert "\n=" not in (sweep / "selection.csv").read_text()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("config.yaml", "rho: shares", "rho: uniform", "rho differs"),
        ("config.yaml", "\nb: 2", "\nb: 1", "b differs"),
        ("run.json", '"fingerprint": "', '"fingerprint": "f', "data differs"),
    ],
)
def test_different_claims_are_not_ranked(sweep, name, old, new, message):
    edit(sweep / "2" / name, old, new)
    assert message in refusal(["select", f"runs={sweep}"])
    assert not (sweep / "selection.json").exists()


@pytest.mark.parametrize("by", ["s-valid", "det-valid"])
def test_selection_by_validation_pays_too(sweep, by):
    best = select(sweep, f"by={by}")["best"]
    losses = [
        json.loads((sweep / n / "metrics.json").read_text())["validation_loss"][by] for n in "02"
    ]
    assert (best["run"], best[by]) == ("0", min(losses))
    assert best["bound"] > best["bound_alone"]


def test_bad_selections_are_refused(sweep, blobs_file, tmp_path):
    assert "by must be one of" in refusal(["select", f"runs={sweep}", "by=test"])
    assert "holds no runs" in refusal(["select", f"runs={tmp_path / 'nothing'}"])
    assert "no such claim" in refusal(["select", f"runs={sweep}", "risk=top1", "subject=posterior"])
    assert "not a sweep" in launch(blobs_file, sweep / "0")


def test_validation_data_is_in_neither_split_nor_the_pool():
    dataset = from_arrays(*blobs())
    plain, split = (divided(dataset, {"posterior.validation": share}).split for share in (0, 0.1))
    np.testing.assert_array_equal(split.bound.rows, plain.bound.rows)
    assert sorted([*split.validation.rows, *split.prior.rows]) == sorted(plain.prior.rows)
    pooled = divided(dataset, {"posterior.validation": 0.1, "scope": "pool"})
    assert pooled.sample.tuples == len(pooled.split.bound.rows) == 324
    assert not np.isin(pooled.split.bound.rows, pooled.split.validation.rows).any()
    with pytest.raises(DataError, match=r"posterior\.validation=0\.5 leaves the prior no"):
        divided(dataset, {"posterior.validation": 0.5})


OVERFIT = {
    "prior.name": "random",
    "scope": "pool",
    "k": 4,
    "model.hidden": [128],
    "posterior.objective": "paper",
    "posterior.lambda_m": 1e9,
    "posterior.lr": 0.01,
    "posterior.steps": 1000,
    "posterior.validation": 0.2,
    "posterior.patience": 3,
}


@pytest.mark.parametrize(
    ("method", "by"),
    [("pac_bayes", "s-valid"), ("contrastive", "det-valid"), ("supervised", "det-valid")],
)
def test_early_stopping_keeps_the_weights_with_the_least_validation_loss(method, by):
    x_test, y_test = blobs(seed=1)
    dataset = from_arrays(*blobs(), x_test=x_test, y_test=y_test)
    result = run(dataset, OVERFIT | {"method": method, "posterior.stop_by": by})
    losses = [row["validation"] for row in result.history if "validation" in row]
    assert result.history[-1]["step"] < 1000
    assert result.metrics["validation_loss"][by] == pytest.approx(min(losses))
    steps = [row["step"] for row in result.history if "validation" in row]
    assert 12 < steps[-1] - steps[np.argmin(losses)] <= 20  # three epochs of six steps, by tens
    assert result.metrics["test"]["top1"] < 0.25
    assert (result.certificate is None) == (method != "pac_bayes")


def test_a_baselines_folder_embeds_and_has_no_certificate(blobs_file, tmp_path):
    main(train_arguments(blobs_file, tmp_path / "run", {"method": "supervised"}))
    assert not {"certificate.json", "prior.safetensors"} & {
        p.name for p in (tmp_path / "run").iterdir()
    }
    main(
        ["embed", f"run={tmp_path / 'run'}", f"input={blobs_file}", f"output={tmp_path / 'z.npy'}"]
    )
    assert np.load(tmp_path / "z.npy").shape == (360, 8)
    assert "baseline" in refusal(["certify", f"run={tmp_path / 'run'}"])


def test_a_sweep_of_one_claim_is_chosen_by_it_under_the_new_forms(blobs_file, tmp_path):
    settings = {"claims": "[top1]", "method": "pac_bayes,holdout", "prior.refit": False}
    main([*train_arguments(blobs_file, tmp_path, settings), "-m"])
    selection = select(tmp_path)
    assert (selection["risk"], selection["certified"]) == ("top1", True)
    (claim,) = selection["best"]["certificate"]["claims"]
    assert (selection["best"]["method"], claim["theorem"]) == ("holdout", "binomial")
    limit = stats.beta.isf(0.05 / 2, 180 * claim["empirical"] + 1, 180 * (1 - claim["empirical"]))
    assert claim["bound"] == pytest.approx(limit)
    main(["verify", f"run={tmp_path}"])
