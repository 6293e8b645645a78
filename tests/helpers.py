import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from pbcurl.certify.embedded import EmbeddedPart, Part, UseFitter
from pbcurl.certify.sample import Sample
from pbcurl.certify.scopes.unseen import Unseen
from pbcurl.cli import main
from pbcurl.config.schema import given_settings
from pbcurl.data.dataset import Examples
from pbcurl.data.laws import ClassLaw
from pbcurl.data.units import Units
from pbcurl.data.weights import ClassWeights
from pbcurl.learn.loop import train
from pbcurl.monitor import Monitor
from pbcurl.pipeline.certification import check_data
from pbcurl.pipeline.stages import network_for, run_stages
from pbcurl.pipeline.train import prepare, resolve_for

QUICK = {
    "model.hidden": [16],
    "model.dim": 8,
    "prior.steps": 100,
    "prior.batch": 48,
    "prior.lr": 0.02,
    "posterior.steps": 100,
    "posterior.batch": 48,
    "monte_carlo.draws": 1000,
    "monte_carlo.tuples": 20_000,
    "monte_carlo.test_draws": 2,
}
TRAIN = partial(train, checkpoints=None, monitor=Monitor())
PBCURL = [sys.executable, "-m", "pbcurl"]


class Listener(Monitor):
    text = ""

    def say(self, text):
        self.text += f"{text}\n"

    warn = say


def blobs(classes=6, each=60, seed=0, spread=0.35):
    """Overlapping Gaussian classes. The population is the same for every seed."""
    y = np.arange(classes * each) % classes
    noise = np.random.default_rng(seed).normal(size=(len(y), 8))
    return np.float32(np.eye(8)[y] + spread * noise), y


def units_of(counts, size=1):
    """Consecutive units of `size` rows, this many in each class."""
    y = np.repeat(np.arange(len(counts)), np.multiply(counts, size))
    return Units.index(y, np.arange(len(y)) // size, len(counts))


def sample_of(counts, law=ClassLaw, b=2, rho="shares", scope=None, **fields):
    """A bound split with so many units in each class."""
    counts, names = np.array(counts), tuple(f"class {c}" for c in range(len(counts)))
    classes = ClassWeights.of(counts, rho) if isinstance(rho, str) else ClassWeights(rho)
    return Sample(scope or Unseen(), law(b, classes), counts, names, classes.rho, **fields)


def embedded_of(z, y, unit=None, means=None, **options):
    """For examples that are their own embeddings, and their own prior split."""
    examples = Examples(z, y, np.arange(len(y)) if unit is None else unit, y.max() + 1)
    counts = examples.units.counts
    sample = sample_of(counts, single_rows=unit is None, prior_rows=len(y), **options)
    fitter = UseFitter(sample.law, examples, examples, lambda x: x[:])
    if means is not None:
        vars(fitter)["class_means"] = means
    return EmbeddedPart(sample, Part(examples, examples), fitter)


def resolved(dataset, settings=None):
    """These settings over QUICK, with the rest filled in for this data."""
    return resolve_for(given_settings(QUICK | (settings or {})), dataset)


def settled(dataset, settings=None):
    """The config, and the data as it splits it."""
    return prepare(resolved(dataset, settings), dataset)


def divided(dataset, settings=None):
    return settled(dataset, settings)[1]


def run(dataset, settings=None, model=None):
    config, data = settled(dataset, settings)
    network = network_for(config, data, model)
    return run_stages(config, data, network, TRAIN, Monitor(), None, check_data(config, data))


def train_arguments(data, out, settings=None):
    words = [f"{key}={value}".replace(" ", "") for key, value in (QUICK | (settings or {})).items()]
    return ["train", "data=arrays", f"data.path={data}", *words, *[f"out={out}"] * bool(out)]


def shell(arguments, **options):
    command = [*PBCURL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def certificate_of(folder):
    return json.loads((folder / "certificate.json").read_text())


def refusal(arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    assert isinstance(stop.value.code, str) and "\n" not in stop.value.code
    return stop.value.code
