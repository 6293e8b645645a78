"""Runs that the first release stored keep opening. make_format_1.py made them."""

import contextlib
import io
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from flax import nnx

import pbcurl
from pbcurl.cli import main
from tests.released.stored import (
    EXPECTED,
    assert_holds,
    files_of,
    quick,
    read_columns,
    read_json,
    refusal,
)

pytestmark = pytest.mark.usefixtures("in_archive")

RUNS, FIT, SWEEP, UNFINISHED = (EXPECTED[key] for key in ("runs", "fit", "sweep", "unfinished"))
CERTIFIED = [name for name in RUNS if RUNS[name]["certify"]]
# For each run, a word to add to its command, and a setting to leave out of it.
OTHERS = {
    "grouped": ("theorem=kl", "prior.lr"),
    "defaults": ("prior.steps=999", "model.dim"),
    "holdout": ("delta=0.1", "method"),
    "pool": ("theorem=catoni", "posterior.objective"),
    "chi2": ("split_seed=1", "theorem"),
    "dependent": ("theorem=chi2", "monte_carlo.tuples"),
    "transfer": ("b=1", "transfer"),
    "augmentation": ("augment.mask=0.1", "prior.steps"),
    "population": ("seed=1", "rho"),
    "baseline": ("posterior.lr=0.5", "posterior.steps"),
    "own": ("temperature=0.5", "monte_carlo.draws"),
}


def data_path(name):
    """The word that says where the data is now. config.yaml names a folder that is gone."""
    return next(word for word in RUNS[name]["command"] if word.startswith("data.path="))


def trust(name):
    return ["trust=true"] if name == "own" else []


def without(command, key):
    kept = [word for word in command if word.partition("=")[0] != key]
    assert len(kept) == len(command) - 1
    return kept


def add_reports(folder):
    """The archive leaves reports out, and `train` takes seconds to draw one that is missing."""
    for path in Path(folder).rglob("manifest.json"):
        path.with_name("report.html").write_text("<html></html>")


def needs_the_same_python():
    if list(sys.version_info[:2]) != EXPECTED["python"]:
        pytest.skip("format 1 knows a user's code by its bytecode, which differs between Pythons")


def assert_tables(folder, tables):
    assert "<html" in Path(folder, "report.html").read_text(encoding="utf-8")
    for name, columns in tables.items():
        assert_holds(read_columns(f"{folder}/tables/{name}.csv"), columns, name)
        assert all(Path(f"{folder}/tables/{name}.{kind}").read_text() for kind in ("md", "tex"))


def assert_prints_summary(name, *more):
    # Not capsys: under it, Hydra's first set-up of logging makes absl close pytest's stderr.
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main([*RUNS[name]["command"], *more])
    tables = RUNS[name]["tables"]
    for figure in tables["claims"]["bound"] if name in CERTIFIED else tables["test"]["contrastive"]:
        assert figure in printed.getvalue()


@pytest.mark.parametrize("name", [*CERTIFIED, "fit", "sweep/0", "sweep/1", "sweep/2"])
def test_it_verifies_and_loads(name):
    before = files_of(f"runs/{name}")
    main(["verify", f"run=runs/{name}"])
    run = pbcurl.load(f"runs/{name}")
    assert_holds(run.certificate.to_json(), read_json(f"runs/{name}/certificate.json"))
    assert files_of(f"runs/{name}") == before


@pytest.mark.parametrize("name", RUNS)
def test_its_settings_are_the_stored_ones_whatever_the_defaults_are_now(name):
    settings = pbcurl.load(f"runs/{name}").settings
    stored = yaml.safe_load(Path(f"runs/{name}/config.yaml").read_text())
    del stored["format"]
    for section, content in stored.items():
        values = content if isinstance(content, dict) else {"": content}
        for key, value in values.items():
            if key != "arguments":
                assert_holds(settings[f"{section}.{key}".rstrip(".")], value, f"{section}.{key}")


@pytest.mark.parametrize("name", quick(CERTIFIED, ["holdout"]))
def test_it_verifies_with_its_data(name):
    main(["verify", f"run=runs/{name}", data_path(name), *trust(name)])


def test_a_restated_certificate_is_still_checked():
    path = Path("runs/grouped/certificate-delta-0.2.json")
    bound = read_json(path)["claims"][0]["bound"]
    path.write_text(path.read_text().replace(repr(bound), repr(bound / 2)))
    refusal(["verify", "run=runs/grouped"])


@pytest.mark.parametrize("name", RUNS)
def test_it_embeds_and_predicts_as_it_did(name):
    recorded = RUNS[name]
    words = [f"run=runs/{name}", f"input={recorded['input']}", *trust(name)]
    main(["embed", *words, "output=z.npy"])
    np.testing.assert_allclose(np.load("z.npy"), recorded["embeddings"], rtol=0, atol=1e-5)
    if recorded["labels"]:
        main(["predict", *words, "output=labels.csv"])
        assert read_columns("labels.csv")["label"] == recorded["labels"]


def test_an_own_model_needs_trust_and_the_same_function():
    words = ["embed", "run=runs/own", "input=data/new.npy", "output=z.npy"]
    refusal(words)
    assert "own_code" not in sys.modules
    module = Path("own_code.py")
    module.write_text(module.read_text().replace("jnp.tanh", "nnx.relu"))
    refusal([*words, "trust=true"])
    assert "own_code" in sys.modules and not Path("z.npy").exists()


@pytest.mark.parametrize("name", CERTIFIED)
def test_it_certifies_at_another_delta_as_it_did(name):
    before = files_of(f"runs/{name}")
    main(["certify", f"run=runs/{name}", "delta=0.01", data_path(name)])
    assert_holds(read_json(f"runs/{name}/certificate-delta-0.01.json"), RUNS[name]["certify"])
    assert before.items() <= files_of(f"runs/{name}").items()
    main(["verify", f"run=runs/{name}"])


@pytest.mark.parametrize("name", quick(RUNS, ["grouped", "baseline"]))
def test_its_report_has_the_same_tables(name):
    before = files_of(f"runs/{name}")
    main(["report", f"run=runs/{name}"])
    assert_tables(f"runs/{name}", RUNS[name]["tables"])
    assert before.items() <= files_of(f"runs/{name}").items()


@pytest.mark.parametrize("name", RUNS)
def test_repeating_its_command_prints_the_summary_and_writes_nothing(name):
    if name == "own":
        needs_the_same_python()
    add_reports(f"runs/{name}")
    before = files_of("runs")
    assert_prints_summary(name)
    assert files_of("runs") == before


def test_its_command_may_spell_out_what_were_defaults():
    add_reports("runs/grouped")
    before = files_of("runs")
    assert_prints_summary("grouped", "theorem=catoni", "prior.share=0.5", "delta=0.05")
    assert files_of("runs") == before


@pytest.mark.parametrize("name", quick(RUNS, ["grouped", "pool", "chi2"]))
def test_a_command_with_another_setting_or_one_less_is_refused(name):
    command, (added, left_out), before = RUNS[name]["command"], OTHERS[name], files_of("runs")
    assert added.partition("=")[0] in refusal([*command, added])
    assert f"runs/{name}" in refusal(without(command, left_out))
    assert files_of("runs") == before


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RUNS, "stopped-in-posterior"])
def test_no_setting_that_was_given_may_be_left_out(name):
    command, before = (RUNS | UNFINISHED)[name]["command"], files_of("runs")
    for key in {word.partition("=")[0] for word in command} - {"train", "out"}:
        refusal(without(command, key))
    assert files_of("runs") == before


def test_a_run_from_python_takes_its_model_back(own_code):
    run, new = pbcurl.load("runs/fit", own_code.Encoder(4, 4, nnx.Rngs(5))), np.load("data/new.npy")
    np.testing.assert_allclose(run.embed(new), FIT["embeddings"], rtol=0, atol=1e-5)
    assert run.predict(new).tolist() == FIT["labels"]
    main(["certify", "run=runs/fit", "delta=0.01"])
    assert_holds(read_json("runs/fit/certificate-delta-0.01.json"), FIT["certify"])


@pytest.mark.slow
def test_a_run_from_python_verifies_with_its_data(own_code):
    run = pbcurl.load("runs/fit", own_code.Encoder(4, 4, nnx.Rngs(5)))
    assert run.verify(**np.load("data/rows.npz"))


def test_repeating_a_fit_gives_the_stored_run(own_code):
    needs_the_same_python()
    add_reports("runs/fit")
    before = files_of("runs")
    arguments = FIT["settings"] | dict(np.load("data/rows.npz"), out="runs/fit")
    arguments["model"] = own_code.Encoder(4, 4, nnx.Rngs(0))
    arguments |= {"loss": own_code.loss, "posterior__objective": own_code.objective}
    run = pbcurl.fit(**arguments)
    assert_holds(run.certificate.to_json(), read_json("runs/fit/certificate.json"))
    other_model, other_loss = own_code.Encoder(4, 4, nnx.Rngs(1)), lambda p, n: n - p
    for change in {"seed": 1}, {"model": other_model}, {"loss": other_loss}:
        with pytest.raises(pbcurl.PbcurlError):
            pbcurl.fit(**arguments | change)
    assert files_of("runs") == before


def test_the_stored_selection_verifies():
    before = files_of("runs/sweep")
    main(["verify", "run=runs/sweep"])
    assert files_of("runs/sweep") == before


@pytest.mark.parametrize("words", SWEEP["select"], ids=lambda words: words or "defaults")
def test_the_sweep_selects_as_it_did(words):
    main(["select", "runs=runs/sweep", *words.split()])
    assert_holds(read_json("runs/sweep/selection.json"), SWEEP["select"][words])
    main(["verify", "run=runs/sweep"])


def test_the_sweep_report_has_the_same_tables():
    main(["report", "run=runs/sweep"])
    assert_tables("runs/sweep", SWEEP["tables"])


def test_repeating_the_sweep_adds_no_run_and_changes_none():
    add_reports("runs/sweep")
    plan, before = Path("runs/sweep/sweep.json"), files_of("runs/sweep")
    planned = read_json(plan)
    main(SWEEP["command"])
    assert_holds(read_json(plan), planned)  # the plan is written again, perhaps in a later format
    assert files_of("runs/sweep") | {plan: b""} == before | {plan: b""}
    main(["verify", "run=runs/sweep"])


def assert_resumes(name, folder):
    """It ends under the settings that it began with, and keeps what it had trained."""
    settings = yaml.safe_load((folder / "config.yaml").read_text())
    del settings["data"]["path"], settings["out"]  # both have moved
    began, rows = read_json(folder / "run.json"), UNFINISHED[name]["history"]
    main(UNFINISHED[name]["command"])

    assert not (folder / "checkpoints").exists()
    assert_holds(yaml.safe_load((folder / "config.yaml").read_text()), settings)
    record = read_json(folder / "run.json")
    assert record["finished"]
    assert all(record[key] == began[key] for key in ("fingerprint", "sweep_stamp"))
    history = pbcurl.load(folder).history
    kept = history[history.stage == rows[0]["stage"]].head(len(rows)).to_dict("records")
    assert_holds(kept, rows, "history", tolerance=1e-5)
    main(["verify", f"run={folder}"])


@pytest.mark.parametrize("name", ["stopped-in-prior", "stopped-in-posterior"])
def test_an_unfinished_run_is_refused_except_to_its_own_command(name):
    before = files_of("runs")
    with pytest.raises(pbcurl.PbcurlError):
        pbcurl.load(f"runs/{name}")
    assert "theorem" in refusal([*UNFINISHED[name]["command"], "theorem=kl"])
    assert files_of("runs") == before


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stopped-in-prior", "stopped-in-posterior"])
def test_an_unfinished_run_resumes(name):
    assert_resumes(name, Path("runs", name))
    main(["verify", f"run=runs/{name}", "data.path=data/rows.npz"])


@pytest.mark.slow
def test_an_unfinished_sweep_resumes_and_its_choice_is_certified():
    """Its first run had finished, the second was stopped, and the third had not begun."""
    sweep = Path("runs/stopped-sweep")
    add_reports(sweep)
    first, plan = files_of(sweep / "0"), read_json(sweep / "sweep.json")
    assert_resumes("stopped-sweep", sweep / "1")
    assert files_of(sweep / "0") == first
    assert_holds(read_json(sweep / "sweep.json"), plan)
    main(["select", f"runs={sweep}"])
    selection = read_json(sweep / "selection.json")
    assert selection["certified"] and selection["candidates"] == 3
    assert [row["problem"] for row in selection["ranking"]] == [None] * 3
    main(["verify", f"run={sweep}"])


def test_a_preset_that_has_changed_means_what_it_did_to_its_runs_and_sweeps():
    def schedule(out):
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
            main(["train", "experiment=paper_cifar100", f"out={out}", "--cfg", "job"])
        posterior = yaml.safe_load(printed.getvalue())["posterior"]
        return [posterior[key] for key in ("batch", "lr", "schedule", "epochs")]

    assert schedule("runs/pool") == schedule("runs/sweep") == [100, 1e-3, "step", 500]
    assert schedule("runs/new") != schedule("runs/pool")
