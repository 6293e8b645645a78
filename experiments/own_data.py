"""What a user with data of their own can expect, at the default settings.

    python -m experiments.own_data embeddings DATA_ROOT RESNET18.safetensors
    python -m experiments.own_data unlabelled DATA_ROOT
    python -m experiments.own_data large

`embeddings` takes CIFAR-100's first ten classes through an ImageNet ResNet-18, such as
timm/resnet18.a1_in1k. The defaults for tables were not tuned on those classes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pbcurl
from experiments import resnet
from experiments.common import claim_figures, command, machine, save
from pbcurl.data.readers.cifar import read_cifar100
from pbcurl.store.ownership import fresh_path


def _error(classifier, x, y, x_test, y_test) -> float:
    return 1 - make_pipeline(StandardScaler(), classifier).fit(x, y).score(x_test, y_test)


def _figures(folder: Path, *words: str) -> dict:
    cost, run = command("train", *words, "seed=1", f"out={folder}"), pbcurl.load(folder)
    return cost | {"machine": machine(), "claims": claim_figures(run.certificate)} | run.metrics


def embeddings(root: str, weights: str) -> None:
    cifar, parts, record = read_cifar100(root), [], {}
    with tempfile.TemporaryDirectory() as folder:
        for name, part in ("train", cifar.train), ("test", cifar.test):
            parts += resnet.features(weights, part.x[part.y < 10]), part.y[part.y < 10]
            pd.DataFrame(parts[-2]).assign(label=parts[-1]).to_csv(f"{folder}/{name}.csv")
        record["linear probe"] = _error(
            LogisticRegressionCV(Cs=np.logspace(-3, 0, 4), cv=3), *parts
        )
        words = ["data=table", "data.label=label"]
        words += [f"data.path={folder}/train.csv", f"data.test_path={folder}/test.csv"]
        record["defaults"] = _figures(Path(folder, "a"), *words)
        record["as they are"] = _figures(
            Path(folder, "b"), *words, "method=holdout", "model=identity"
        )
    save("own_data", {"embeddings": record})


def unlabelled(root: str) -> None:
    folder, cifar = fresh_path("unlabelled"), read_cifar100(root)
    record = _figures(folder, "data=cifar100", "tuples=augmentation", f"data.root={root}")
    run, parts = pbcurl.load(folder), (cifar.train, cifar.test)
    embedded = [array for part in parts for array in (run.embed(part.x), part.y)]
    record["linear probe"] = _error(LogisticRegression(max_iter=200), *embedded)
    save("own_data", {"unlabelled": record})


def large() -> None:
    for rows in 100_000, 1_000_000:
        rng = np.random.default_rng(0)
        centres = 0.2 * rng.standard_normal((20, 512))
        with tempfile.TemporaryDirectory() as folder:
            with open(path := Path(folder, "table.csv"), "wb") as file:
                for start in range(0, rows, 20_000):
                    y = rng.integers(20, size=20_000)
                    x = np.round(centres[y] + rng.standard_normal((len(y), 512)), 5)
                    frame = pd.DataFrame(x).add_prefix("x").assign(label=y)
                    csv.write_csv(pa.table(frame), file, csv.WriteOptions(include_header=not start))
            words = "data=table", f"data.path={path}", "data.label=label"
            save("own_data", {f"{rows} rows": _figures(Path(folder, "run"), *words)})


if __name__ == "__main__":
    {"embeddings": embeddings, "unlabelled": unlabelled, "large": large}[sys.argv[1]](*sys.argv[2:])
