import json
import math
import shutil

import pandas as pd
import pytest
from scipy import stats

from pbcurl import bounds
from pbcurl.cli import main
from tests.helpers import certificate_of, refusal, train_arguments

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
    ingredients = own["empirical"], own["divergence"], own["m"], own["delta"] / 3
    assert (
        own["bound"]
        < selection["best"]["bound"]
        == pytest.approx(bounds.catoni_bound(*ingredients, own["parameters"]["lam"]))
    )
    assert sum(entry["delta"] for entry in selection["best"]["certificate"]["ledger"]) <= 0.05 / 3
    assert pd.read_csv(sweep / "selection.csv")["prior.lr"].tolist() == [0.01, 1e-5, 1e6]
    assert selection["best"]["empirical"] == own["empirical"]
    assert selection["best"]["kl"] == certificate_of(sweep / "0")["claims"][0]["divergence"]
    assert "divided by 3" in capsys.readouterr().out
    assert "pbcurl select" in certificate_of(sweep / "0")["assumptions"][-1]
    assert select(sweep, "risk=top1", "delta=0.01")["best"]["bound"] > selection["best"]["bound"]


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


def test_a_sweep_of_one_claim_is_chosen_by_it_under_the_new_forms(blobs_file, tmp_path):
    settings = {"claims": "[top1]", "method": "pac_bayes,holdout", "prior.refit": False}
    settings["model.name"] = "mlp"
    main([*train_arguments(blobs_file, tmp_path, settings), "-m"])
    selection = select(tmp_path)
    assert (selection["risk"], selection["certified"]) == ("top1", True)
    (claim,) = selection["best"]["certificate"]["claims"]
    assert (selection["best"]["method"], claim["theorem"]) == ("holdout", "binomial")
    limit = stats.beta.isf(0.05 / 2, 180 * claim["empirical"] + 1, 180 * (1 - claim["empirical"]))
    assert claim["bound"] == pytest.approx(limit)
    main(["verify", f"run={tmp_path}"])
