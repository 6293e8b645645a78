import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from safetensors.numpy import load_file

from pbcurl.cli import main
from pbcurl.cli.arguments import command_line
from pbcurl.config import build_config, default_settings, tuned
from pbcurl.report.progress import ConsoleMonitor
from pbcurl.store.folder import RunFolder
from pbcurl.store.ownership import exclusively
from tests.helpers import blobs, certificate_of, refusal, shell, train_arguments

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def original(blobs_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "a run, l'été (1)"
    main(train_arguments(blobs_file, out))
    return out


@pytest.fixture
def moved(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "moved"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
def test_the_bare_command_certifies_the_digits(monkeypatch):
    monkeypatch.delenv("JAX_DISABLE_MOST_OPTIMIZATIONS")
    done = shell([])
    assert done.returncode == 0, done.stderr
    (folder,) = Path("runs").iterdir()
    claims = {(c["subject"], c["risk"]): c for c in certificate_of(folder)["claims"]}
    test = json.loads((folder / "metrics.json").read_text())["test"]
    assert test["contrastive"] < claims["network", "contrastive"]["bound"] <= 0.09
    assert test["top1"] < claims["network", "top1"]["bound"] <= 0.055
    assert claims["network", "top1"]["bound"] - claims["network", "top1"]["empirical"] <= 0.028
    assert "With 95% confidence, on new images" in done.stdout
    assert " ".join(done.stdout.split()).count("% of the time.") == 5
    assert re.search(r"training the posterior: .* loss .* KL .* bound", done.stderr)
    assert "\x1b" not in done.stderr + done.stdout
    resume = shlex.split(re.search("To resume: pbcurl (.*)", done.stderr)[1])
    assert "already finished" in shell(resume).stderr


@pytest.mark.slow
def test_the_papers_preset_runs_on_auslan(real_data):
    small = ["posterior.epochs=3", "monte_carlo.draws=2000", "monte_carlo.test_draws=1"]
    main(["train", "experiment=paper_auslan", f"data.root={real_data}", "out=run", *small])
    for claim in certificate_of(Path("run"))["claims"]:
        assert (claim["scope"], claim["m"], claim["theorem"]) == ("pool", 102_600, "kl")
        assert claim["empirical"] < claim["bound"] < 0.47


def test_images_get_a_cnn_and_its_run_embeds(rng):
    y = np.arange(120) % 3
    np.savez(
        "images.npz",
        x=np.uint8(rng.integers(100, size=(120, 16, 16, 3)) + 99 * np.eye(3)[y, None, None]),
        y=y,
    )
    settings = {"model.hidden": [16] * 3, "prior.steps": 20, "prior.refit": False}
    main(train_arguments("images.npz", "run", settings))
    assert RunFolder("run").read_config().model.name == "cnn"
    assert RunFolder("run").read_certificate().claim("top1").bound < 0.2
    main(["embed", "run=run", "input=images.npz", "output=z.npy"])
    assert (
        (np.load("z.npy") @ load_file("run/classifier.safetensors")["class_means"].T).argmax(1) == y
    ).all()


def test_the_run_folder(original):
    weights = {
        f"{n}.safetensors" for n in ("prior", "posterior", "draw", "network", "classifier", "split")
    }
    records = {"config.yaml", "run.json", "certificate.json", "metrics.json", "history.csv"}
    records |= {"diagnostics.json", "manifest.json", "report.html"}
    assert set(contents(original)) - {".lock"} == weights | records
    metrics = json.loads((original / "metrics.json").read_text())
    risks = {f"{risk}{shots}" for risk in ("avg2", "top1", "top5") for shots in ("", "_mu", "_mu5")}
    for subject in "test", "test_posterior", "test_mean", "test_prior":
        assert metrics[subject].keys() == risks | {"contrastive"}
    assert set(pd.read_csv(original / "history.csv").stage) == {"pilot", "prior", "posterior"}


def test_embed_gives_the_certified_network(moved, blobs_file):
    data = np.load(blobs_file)
    np.save("test.npy", data["x_test"])
    main(["embed", f"run={moved}", "input=test.npy", "output=new/z.npy"])
    z, stored = np.load("new/z.npy"), load_file(moved / "classifier.safetensors")
    tested = json.loads((moved / "metrics.json").read_text())["test"]
    linear, mean = z @ stored["weights"].T + stored["bias"], z @ stored["class_means"].T
    for scores, key in (linear, "top1"), (mean, "top1_mu"):
        assert np.mean(scores.argmax(1) != data["y_test"]) == pytest.approx(tested[key])
    np.save("narrow.npy", data["x"][:, :3])
    assert "shape (3,)" in refusal(["embed", f"run={moved}", "input=narrow.npy", "output=z.npy"])
    assert "overwrite" in refusal(["embed", f"run={moved}", "input=test.npy", "output=test.npy"])


def test_certify_changes_only_delta(moved):
    before = contents(moved)
    for delta in "0.05", "1e-2":
        main(["certify", f"run={moved}", f"delta={delta}"])
    after = contents(moved)
    assert after.pop("certificate-delta-0.05.json") == before["certificate.json"]
    stricter = json.loads(after.pop("certificate-delta-0.01.json"))
    assert after == before
    assert sum(claim["delta"] for claim in stricter["claims"]) <= stricter["delta"] == 0.01
    for old, new in zip(certificate_of(moved)["claims"], stricter["claims"], strict=True):
        assert new["bound"] > old["bound"]
        assert all(
            new[key] == old[key]
            for key in ("estimate", "statistics", "divergence", "m", "parameters")
        )
    assert "takes only" in refusal(["certify", f"run={moved}", "seed=2"])
    assert "delta must be" in refusal(["certify", f"run={moved}", "delta=small"])


def test_certify_cannot_be_steered_by_editing_the_run(moved):
    config = moved / "config.yaml"
    config.write_text(config.read_text().replace("b: 2", "b: 3"))
    assert "altered. config.yaml has been changed: b" in refusal(["certify", f"run={moved}"])


def test_a_refusal_is_the_only_line():
    done = shell(["data=table", "data.path=absent.csv"])
    assert (done.returncode, done.stderr) == (1, "pbcurl: absent.csv: there is no such file.\n")


def test_changed_data_is_refused_by_fingerprint(moved):
    np.savez("other.npz", **dict(zip("xy", blobs(seed=5), strict=True)))
    assert "fingerprint" in refusal(["certify", f"run={moved}", "data.path=other.npz"])
    assert "fingerprint" in refusal(train_arguments("other.npz", moved))


def test_nothing_is_overwritten(moved, blobs_file):
    before = contents(moved)
    main(train_arguments(shutil.copy(blobs_file, "copy.npz"), moved))
    assert "seed=0, not 1" in refusal(train_arguments(blobs_file, moved, {"seed": 1}))
    assert contents(moved) == before
    assert "not a run" in refusal(train_arguments(blobs_file, "."))
    with exclusively(RunFolder("busy")):
        assert "another process" in refusal(train_arguments(blobs_file, "busy"))


def test_damaged_and_newer_files_are_named(moved):
    (moved / "draw.safetensors").write_bytes(b"half")
    assert "draw.safetensors is missing or damaged" in refusal(["certify", f"run={moved}"])
    (moved / "run.json").write_text('{"format": 3}')
    assert "Upgrade" in refusal(["certify", f"run={moved}"])


def test_a_diverged_run_has_a_checkpoint_and_no_certificate(blobs_file):
    settings = {"prior.lr": 1e6, "prior.optimizer": "sgd", "model.norm_bound": "null"}
    assert re.search(r"diverged at step \d+", refusal(train_arguments(blobs_file, "run", settings)))
    assert Path("run/checkpoints/pilot.safetensors").exists()
    assert not Path("run/certificate.json").exists()
    assert "unfinished" in refusal(["certify", "run=run"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((f"delta={value}", "delta must be") for value in (0, 1, "nan", "true", "null")),
        ("prior.lr=-0.1", "prior.lr must be a positive number"),
        ("seed=1.5", "seed must be a whole number"),
        ("dleta=0.1", "no setting 'dleta'. Did you mean delta?"),
        ("lr=0.1", "prior.lr or posterior.lr"),
        ("+prior.rate=1", "no setting 'prior.rate'"),
        ("data=mnist", "data must be one of arrays, auslan"),
        ("scope=all", "one of unseen, pool"),
        ("claims=[top2]", "each of claims must be one of contrastive, avg2, top1, top5"),
        ("scope=pool theorem=betting", "needs scope=unseen"),
        ("scope=pool claims=top1", "nothing to certify. No TOP-1 claim"),
        ("theorem=holdout", "theorem must be one of"),
        ("prior=leaned", "prior must be one of"),
        ("loss.margin=1", "loss._target_ must name"),
        ("data.test_order=separate", "no effect without data.test_share"),
        ("data=arrays", "needs data.path"),
        ("data.path=f.npz", "Set data=table"),
        ("model.hidden=[8,0]", "each of model.hidden"),
        ("model=cnn", "needs images"),
        ("pool_size=1000000", "only more data raises m"),
        ("prior.variance=grid prior.log_std=-1.15", "off the grid"),
        ("prior.variance=grid prior.log_std=-1.154", "off the grid"),
        ("posterior.lambda_m=10", "no effect without posterior.objective=paper"),
        ("prior=random method=holdout", "needs prior=learned"),
        ("compute.processes=2", "go together"),
        ("seed=1,2", "-m"),
        ("train seed", "could not read"),
        ("trian", "no command 'trian'"),
        ("embed run=x", "needs input=… and output=…"),
        ("certify run=x", "not a run folder"),
    ],
)
def test_bad_settings_are_refused_by_name_before_any_work(arguments, message):
    assert message in refusal(arguments.split())
    assert not list(Path().iterdir())


def test_chosen_steps_outrank_chosen_epochs_which_outrank_default_steps():
    assert build_config({"prior.epochs": 2}).prior.steps is None
    assert build_config({"prior.epochs": 2, "prior.steps": 7}).prior.steps == 7


def test_help_imports_nothing_heavy():
    code = "import sys; from pbcurl.cli import main; main(['--help']); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "pbcurl certify run=RUN" in output
    assert not {"jax", "numpy", "hydra"} & set(output.split())


def test_the_docs_list_exactly_the_settings():
    text = (ROOT / "docs" / "configuration.md").read_text()
    cells = " ".join(
        re.findall(r"^\| (`[^|]*)\|", text.partition("## Environment")[0], re.MULTILINE)
    )
    keys = {key.removesuffix(".name") for key in default_settings()} | {"experiment"}
    assert set(re.findall(r"`([\w.]+)`", cells)) == keys


def test_a_terminal_gets_a_bar():
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, force_interactive=True, width=80)
    with ConsoleMonitor(console).task("training the posterior", 10) as update:
        update(5, {"loss": 0.5, "kl": 1234.5, "bound": 0.25})
    assert "━" in screen.getvalue()
    assert "loss 0.500  KL 1234.5  bound ≈ 0.250" in screen.getvalue()


def test_a_run_is_the_same_run_after_its_defaults_change(moved, blobs_file, monkeypatch, capsys):
    monkeypatch.setitem(tuned.MODELS, "mlp", {"augment.noise": 0.9})
    assert build_config({"data.name": "python"}).augment.noise == 0.9
    arguments = train_arguments(blobs_file, moved)
    for words in arguments, [*arguments, "augment.noise=0.3"]:
        main(words)
        assert "already finished" in capsys.readouterr().err
    assert "augment.noise=0.3, not 0.9" in refusal([*arguments, "augment.noise=0.9"])
    arguments.remove("prior.steps=100")
    assert "prior.steps=100, not 1000" in refusal(arguments)


@pytest.mark.parametrize(("system", "quoted"), [("linux", "'out=a b'"), ("win32", '"out=a b"')])
def test_a_printed_command_is_quoted_for_the_systems_shell(monkeypatch, system, quoted):
    monkeypatch.setattr("pbcurl.cli.arguments.sys", SimpleNamespace(platform=system))
    assert command_line(["seed=1", "out=a b"]) == f"seed=1 {quoted}"
