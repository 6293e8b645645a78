"""A case, from training on the device to a certificate that the CPU has verified."""

import tempfile
import time

import numpy as np

import pbcurl
from experiments.accelerator.cases import CASES
from experiments.accelerator.on_cpu import checked_on_cpu

_ROWS = 256
_ROUNDING = 1e-4  # of the largest output. TF32 or bfloat16 would be off by ten times that


def certified(name):
    case, began = CASES[name], time.perf_counter()
    run, x = _fit(case), case.data()[0][:_ROWS]
    seconds, z = time.perf_counter() - began, run.embed(x)
    with tempfile.TemporaryDirectory() as folder:
        run.save(f"{folder}/run")
        found = checked_on_cpu(name, f"{folder}/run", z)
    if not found["embedding_gap"] <= _ROUNDING:
        found["failures"].append("The CPU's embeddings differ by more than rounding.")
    if run.settings["compute.deterministic"] and not np.array_equal(_fit(case).embed(x), z):
        found["failures"].append("A second run gave another network.")
    return {"seconds": seconds, "bound": run.certificate.claims[0].bound} | found


def _fit(case):
    return pbcurl.fit(*case.data(), case.model(), verbose=False, **case.settings)
