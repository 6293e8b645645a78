"""Make format-1.tar.xz: tiny runs of the first release, and what that release gave for each.

It works only with commit 3afae69, whose behaviour it records. From the root of a clone:

    git worktree add ../pbcurl-0.1.0 3afae69
    PYTHONPATH=../pbcurl-0.1.0 python -P tests/released/make_format_1.py

A run's config.yaml holds the absolute path of its data, so the runs are made in a folder
`format-1` under the system's temporary one, which is deleted afterwards. No file is edited.
"""

import contextlib
import csv
import importlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import pbcurl
from pbcurl.cli import main

COMMIT = "3afae69"
ARCHIVE = Path(__file__).resolve().with_name("format-1.tar.xz")
# Reports are large, and Hydra's multirun.yaml names the folder that pbcurl is installed in.
LEFT_OUT = {"report.html", "multirun.yaml", "__pycache__"}

OWN_CODE = '''\
"""A model, a loss and an objective of a user's own."""

import jax.numpy as jnp
from flax import nnx


def activation(x):
    return jnp.tanh(x)


class Encoder(nnx.Module):
    def __init__(self, features, width, rngs):
        self.first = nnx.Linear(features, width, rngs=rngs)
        self.second = nnx.Linear(width, 3, rngs=rngs)

    def __call__(self, x):
        return self.second(activation(self.first(x)))


def small(shape, rngs, width):
    return Encoder(shape[0], width, rngs)


def loss(positive, negatives):
    return jnp.maximum(0, 1 - positive + negatives) ** 2


def objective(loss, divergence, m):
    return loss + jnp.sqrt((divergence + 3) / (2 * m))
'''

ROWS = "data=arrays data.path=data/rows.npz"
GROUPED = "data=arrays data.path=data/grouped.npz"
TABLE = "data=table data.path=data/table.csv data.label=kind data.drop=[note]"
SEQUENCES = "data=arrays data.path=data/sequences.npz scope=dependent dependence.T=3"
UNLABELLED = "data=arrays data.path=data/unlabelled.npz"
MODEL = "model.hidden=[4] model.dim=3"
PRIOR = "prior.steps=10 prior.lr=0.1"
POSTERIOR = "posterior.steps=6"
DRAWS = "monte_carlo.draws=200 monte_carlo.tuples=2000"
TINY = f"{MODEL} {PRIOR} {POSTERIOR} {DRAWS}"

RUNS = {
    "grouped": f"{GROUPED} {TINY}",
    "defaults": f"{ROWS} {MODEL}",
    "holdout": f"{TABLE} data.test_share=0.2 method=holdout {MODEL} {PRIOR} {DRAWS}",
    "pool": f"{ROWS} scope=pool prior=random posterior.objective=paper posterior.batches=fixed "
    f"k=2 {MODEL} {POSTERIOR} {DRAWS}",
    "chi2": f"{SEQUENCES} theorem=chi2 {TINY}",
    "dependent": f"{SEQUENCES} {TINY}",
    "transfer": f"{ROWS} transfer=true {TINY}",
    "augmentation": f"{UNLABELLED} {TINY}",
    "population": f"{ROWS} rho=population {TINY}",
    "baseline": f"{ROWS} method=contrastive {MODEL} {POSTERIOR}",
    "own": f"{ROWS} model._target_=own_code.small +model.width=4 {PRIOR} {POSTERIOR} {DRAWS}",
}
SWEEP = f"-m {GROUPED} seed=1,2,3 posterior.validation=0.15 {TINY}"
SELECTIONS = ["", "by=s-valid", "by=det-valid risk=top1", "subject=posterior delta=0.01"]
# Each command, the stage in which Ctrl-C stops it, and how many such stages end before that.
UNFINISHED = {
    "stopped-in-prior": (f"{ROWS} {TINY}", "prior", 0),
    "stopped-in-posterior": (f"{ROWS} {TINY}", "posterior", 0),
    "stopped-sweep": (f"-m {ROWS} seed=1,2,3 {TINY}", "posterior", 1),
}
STOP_AT_STEP = 3
FIT_SETTINGS = {
    "prior__steps": 10,
    "prior__lr": 0.1,
    "posterior__steps": 6,
    "monte_carlo": {"draws": 200, "tuples": 2000},
}


def write_inputs():
    rng = np.random.default_rng(0)

    def examples(y):
        return np.float32((np.eye(4)[y] + 0.3 * rng.normal(size=(len(y), 4))).round(1))

    def table(x):
        return pd.DataFrame(x, columns=["a", "b", "c", "d"])

    Path("data").mkdir()
    y, y_test = np.arange(180) % 3, np.arange(30) % 3
    x, x_test = examples(y), examples(y_test)
    np.savez("data/rows.npz", x=x, y=y, x_test=x_test, y_test=y_test)
    np.savez("data/unlabelled.npz", x=x)
    kinds = np.array(["oak", "ash", "élm"])[y]
    table(x).assign(kind=kinds, note="text").to_csv("data/table.csv", index=False)

    groups, groups_test = np.arange(360) // 2, np.arange(60) // 2
    y, y_test = groups % 6, groups_test % 6
    offsets = np.float32([[0], [0], [0], [-1], [-1], [-1]])
    np.savez(
        "data/grouped.npz",
        x=examples(y % 3) + offsets[y],
        y=y,
        groups=groups,
        x_test=examples(y_test % 3) + offsets[y_test],
        y_test=y_test,
        groups_test=groups_test,
    )

    walks = np.sin(np.arange(80)[:, None] / 4 + rng.uniform(0, 6, size=(10, 1, 4)))
    frames = np.float32(walks.reshape(-1, 4).round(1))
    np.savez("data/sequences.npz", x=frames, groups=np.arange(800) // 80)

    new = examples(np.arange(6) % 3)
    np.save("data/new.npy", new)
    table(new).iloc[:, ::-1].to_csv("data/new.csv", index=False)
    Path("own_code.py").write_text(OWN_CODE)


def command(name, words):
    return ["train", *words.split(), f"out=runs/{name}"]


def read_json(path):
    return json.loads(Path(path).read_text())


def read_columns(path):
    with open(path, newline="", encoding="utf-8") as file:
        return {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}


@contextlib.contextmanager
def copy_of(name):
    """The commands that write into a run get a copy, so that the stored one stays as it is."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copytree(f"runs/{name}", Path(folder, "run")))


def tables(run):
    main(["report", f"run={run}"])
    return {path.stem: read_columns(path) for path in sorted(run.glob("tables/*.csv"))}


def restated(run):
    main(["certify", f"run={run}", "delta=0.01"])
    return read_json(run / "certificate-delta-0.01.json")


def record_run(name, words):
    main(arguments := command(name, words))
    source = "data/new.csv" if "data=table" in arguments else "data/new.npy"
    record = {"command": arguments, "input": source, "labels": None, "certify": None}
    with copy_of(name) as run:
        applied = [f"run={run}", f"input={source}", "trust=true"]
        main(["embed", *applied, f"output={run / 'z.npy'}"])
        record["embeddings"] = np.load(run / "z.npy").tolist()
        if len(read_json(run / "run.json")["labels"]) > 1:
            main(["predict", *applied, f"output={run / 'labels.csv'}"])
            record["labels"] = read_columns(run / "labels.csv")["label"]
        if (run / "certificate.json").exists():
            record["certify"] = restated(run)
        return record | {"tables": tables(run)}


def record_fit():
    from flax import nnx

    own, data = importlib.import_module("own_code"), np.load("data/rows.npz")
    run = pbcurl.fit(
        **data,
        model=own.Encoder(4, 4, nnx.Rngs(0)),
        loss=own.loss,
        posterior__objective=own.objective,
        out="runs/fit",
        **FIT_SETTINGS,
    )
    new = np.load("data/new.npy")
    with copy_of("fit") as copy:
        return {
            "settings": FIT_SETTINGS,
            "embeddings": run.embed(new).tolist(),
            "labels": run.predict(new).tolist(),
            "certify": restated(copy),
        }


def record_sweep():
    main(arguments := command("sweep", SWEEP))
    main(["select", "runs=runs/sweep"])
    with copy_of("sweep") as sweep:
        record = {"command": arguments, "tables": tables(sweep), "select": {}}
        for words in SELECTIONS:
            main(["select", f"runs={sweep}", *words.split()])
            record["select"][words] = read_json(sweep / "selection.json")
    return record


def record_unfinished(name, words, stage_name, spared):
    """Stop the command as Ctrl-C does. The record has the history that its checkpoint holds."""
    from pbcurl.training import loop

    advance, histories = loop._advance, []

    def interrupting(stage, constants, states, record):
        if (stage.name, record.step) == (stage_name, STOP_AT_STEP):
            histories.append(record.history)
            if len(histories) > spared:
                raise KeyboardInterrupt
        return advance(stage, constants, states, record)

    with mock.patch.object(loop, "_advance", interrupting), contextlib.suppress(SystemExit):
        main(command(name, words))
    assert len(histories) == spared + 1, f"{name} was not stopped"
    return {"command": command(name, words), "history": histories[-1]}


def pack():
    def neutral(member):
        if Path(member.name).name in LEFT_OUT:
            return None
        member.mtime = member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=neutral)


def make():
    write_inputs()
    expected = {
        "python": list(sys.version_info[:2]),
        "runs": {name: record_run(name, words) for name, words in RUNS.items()},
        "fit": record_fit(),
        "sweep": record_sweep(),
        "unfinished": {name: record_unfinished(name, *how) for name, how in UNFINISHED.items()},
    }
    main(["certify", "run=runs/grouped", "delta=0.2"])
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    pack()


if __name__ == "__main__":
    checkout = Path(pbcurl.__file__).parents[1]
    head = subprocess.check_output(["git", "-C", checkout, "rev-parse", "HEAD"], text=True)
    if not head.startswith(COMMIT):
        sys.exit(f"This records commit {COMMIT}, but pbcurl is at {head[:7]}.\n\n{__doc__}")
    folder = Path(tempfile.gettempdir(), "format-1")
    folder.mkdir()
    try:
        with contextlib.chdir(folder):
            make()
    finally:
        shutil.rmtree(folder)
