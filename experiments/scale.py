"""Time and memory outside the training step.

python -m experiments.scale DATA_ROOT [help classifier examples classes paper_cnn]
"""

import resource
import statistics
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from experiments.common import claim_figures, command, machine, peak_gb, preset, read, run, save
from pbcurl.data.units import Units
from pbcurl.monitor import Monitor
from pbcurl.uses.classifier import Classifier


def help_text(root, scratch):
    return {"seconds": statistics.median(command("--help")["seconds"] for _ in range(5))}


def classifier(root, scratch):
    """AVG-2, TOP-1 and TOP-5 from embeddings shaped like CIFAR-100's, class means included."""
    rng = np.random.default_rng(0)
    known, test = (rng.standard_normal((n, 100), np.float32) for n in (50_000, 10_000))

    def units(z):
        return Units.index(np.arange(len(z)) % 100, np.arange(len(z)), 100)

    def risks():
        classifier = Classifier.of_means(units(known).class_means(known))
        rivals = classifier.rivals(test, np.arange(len(test)) % 100)
        units(test).class_means(np.stack([rivals / 99, rivals >= 1, rivals >= 5], 1))

    return {"seconds": statistics.median(timeit.repeat(risks, number=1, repeat=7))}


def _synthetic(scratch, rows, classes):
    rng, y = np.random.default_rng(0), np.arange(rows) % classes
    x = rng.standard_normal((rows, 32), np.float32)
    x += rng.standard_normal((classes, 32), np.float32)[y]
    np.savez(path := scratch / f"{rows}.npz", x=x, y=y)
    out = scratch / f"run-{rows}"
    return command("train", "data=arrays", f"data.path={path}", f"out={out}")


def examples(root, scratch):
    return {f"{rows} rows": _synthetic(scratch, rows, 100) for rows in (100_000, 1_000_000)}


def classes(root, scratch):
    return {"200000 rows, 10000 classes": _synthetic(scratch, 200_000, 10_000)}


class Stopwatch(Monitor):
    def __init__(self):
        self.seconds = {}

    @contextmanager
    def task(self, name, total, done=0):
        began = time.perf_counter()
        yield lambda done, figures: None
        self.seconds[name] = time.perf_counter() - began


def paper_cnn(root, scratch):
    """One epoch of the paper's CIFAR-100 preset and its certificate, without the test set."""
    settings = preset("paper_cifar100_long", "posterior.epochs=1") | {"data.root": root}
    dataset, stopwatch = (
        replace(read({"data.name": "cifar100", "data.root": root}), test=None),
        Stopwatch(),
    )
    certificate = run(settings, dataset, stopwatch).certificate
    claim = certificate.claim("contrastive", "posterior")
    return {
        "seconds": stopwatch.seconds,
        "peak_gb": peak_gb(resource.getrusage(resource.RUSAGE_SELF)),
        "monte_carlo_slack": claim.empirical_bound - claim.empirical,
        "claims": claim_figures(certificate),
    }


PARTS = {"help": help_text} | {f.__name__: f for f in (classifier, examples, classes, paper_cnn)}


def main(root: str, *names: str) -> None:
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            save("scale", {"machine": machine(), name: PARTS[name](root, Path(scratch))})


if __name__ == "__main__":
    main(*sys.argv[1:])
