"""Small cases for brute force, and quick whole runs."""

import shutil

import numpy as np

import pbcurl
from pbcurl.certify.embedded import EmbeddedPart, Part, UseFitter
from pbcurl.data.dataset import Examples
from pbcurl.report.page import write_report
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import write_manifest
from tests.helpers import sample_of

RHO = np.array([0.25, 0.75])
CLASS_OF_UNIT = np.array([0, 0, 0, 1, 1])
UNIT = np.random.default_rng(1).permutation(np.repeat(np.arange(5), [2, 4, 3, 2, 5]))
Y, ROWS = CLASS_OF_UNIT[UNIT], [np.flatnonzero(unit == UNIT) for unit in range(5)]
PLAIN = {"model": "identity", "method": "holdout", "verbose": False}
ON_IDENTITIES = ["miss1", "miss7", "false_match", "false_non_match"]


def coarse(rng, rows):
    """Small whole numbers, so that ties are common; and one row that is broken."""
    z = np.float32(rng.integers(-2, 3, (rows, 3)))
    z[rng.integers(rows)] = rng.choice([np.nan, np.inf])
    return z


def score(a, b):
    with np.errstate(invalid="ignore"):
        return value if np.isfinite(value := (a * b).sum()) else np.nan


def embedded_with(z, law, fit, fitted):
    """Sixteen rows in five units, with `fitted` in the place of what `fit` would give."""
    examples = Examples(z, Y, UNIT, 2)
    sample = sample_of([3, 2], law, 1, (1, 3), single_rows=False, prior_rows=9)
    fitter = UseFitter(sample.law, None, None, lambda x: x[:])
    fitter.remember(fit, fitted)
    return EmbeddedPart(sample, Part(examples, examples), fitter)


def weighted(loss_of_rows):
    by_unit = np.array([loss_of_rows(rows) for rows in ROWS])
    return RHO @ [by_unit[label == CLASS_OF_UNIT].mean() for label in range(2)]


def people(count, seed=0, rows=4):
    rng, groups = np.random.default_rng(seed), np.arange(count).repeat(rows)
    x = rng.normal(size=(count, 8))[groups] + 0.3 * rng.normal(size=(len(groups), 8))
    return np.float32(x), groups


def fit(*data, **settings):
    return pbcurl.fit(*data, **PLAIN | settings)


def page_of(run):
    write_report(RunFolder(run.path))
    return (run.path / "report.html").read_text()


def forged(run, target, edit):
    shutil.copytree(run.path, target)
    edit(folder := RunFolder(target))
    write_manifest(folder, folder.read_json("run.json"))
    return pbcurl.load(target)
