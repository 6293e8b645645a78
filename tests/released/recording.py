"""What the scripts that make the archives share. It must work with each release that they record.

A run's config.yaml holds the absolute path of its data, so the runs are made in a folder named
after the archive, under the system's temporary one, which is deleted afterwards. No file is edited.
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

import jax
import numpy as np
import pandas as pd

import pbcurl
from pbcurl.cli import main

# Reports are large, and Hydra's multirun.yaml names the folder that pbcurl is installed in.
LEFT_OUT = {"report.html", "multirun.yaml", "__pycache__"}
STOP_AT_STEP = 3
FIT_SETTINGS = {
    "prior__steps": 10,
    "prior__lr": 0.1,
    "posterior__steps": 6,
    "monte_carlo": {"draws": 200, "tuples": 2000},
}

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


def record_run(name, words, source):
    main(arguments := command(name, words))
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


def record_sweep(name, sweep_words, selections):
    main(arguments := command(name, sweep_words))
    main(["select", f"runs=runs/{name}"])
    with copy_of(name) as sweep:
        record = {"command": arguments, "tables": tables(sweep), "select": {}}
        for words in selections:
            main(["select", f"runs={sweep}", *words.split()])
            record["select"][words] = read_json(sweep / "selection.json")
    return record


def record_unfinished(loop, name, words, stage_name, spared):
    """Stop the command as Ctrl-C does. The record has the history that its checkpoint holds."""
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


def pack(target):
    def neutral(member):
        if Path(member.name).name in LEFT_OUT:
            return None
        member.mtime = member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(target, "w:xz", preset=9) as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=neutral)


def make_archive(name, commit, make):
    """Pack the files that `make` writes, and what it returns as expected.json."""
    checkout = Path(pbcurl.__file__).parents[1]
    head = subprocess.check_output(["git", "-C", checkout, "rev-parse", "HEAD"], text=True)
    if not head.startswith(commit):
        usage = sys.modules["__main__"].__doc__
        sys.exit(f"This records commit {commit}, but pbcurl is at {head[:7]}.\n\n{usage}")
    # As in the tests. It changes the last bits of initial weights, by which an own model is known.
    jax.config.update("jax_disable_most_optimizations", True)
    target = Path(__file__).resolve().with_name(f"{name}.tar.xz")
    folder = Path(tempfile.gettempdir(), name)
    folder.mkdir()
    try:
        with contextlib.chdir(folder):
            expected = {"python": list(sys.version_info[:2])} | make()
            Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
            pack(target)
    finally:
        shutil.rmtree(folder)
