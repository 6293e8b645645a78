"""Check a case's saved run in a second process, which sees only the CPU."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache

import jax
import numpy as np

import pbcurl
from experiments.accelerator.cases import CASES
from pbcurl.cli.process import tune_process


def checked_on_cpu(name, folder, embeddings):
    """Verify the run, and compare the device's embeddings of the case's first rows."""
    try:
        return _process().submit(_check, name, folder, embeddings).result()
    except BrokenProcessPool:
        _process.cache_clear()  # the next case gets a new one
        raise


@cache
def _process():
    """One for all the cases, since starting it takes as long as most checks."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _keep_to_the_cpu)


def _keep_to_the_cpu():
    jax.config.update("jax_platforms", "cpu")
    tune_process()


def _check(name, folder, theirs):
    if jax.default_backend() != "cpu":
        raise RuntimeError("The checking process took the accelerator.")
    case = CASES[name]
    run = pbcurl.load(folder, case.model())
    ours = run.embed(case.data()[0][: len(theirs)])
    return {
        "embedding_gap": float(np.abs(ours - theirs).max() / np.abs(ours).max()),
        "failures": run.verify(*case.data()).failures,
    }
