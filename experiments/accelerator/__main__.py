"""Run every check and timing, and write results/accelerator-BACKEND.json.

    python -m experiments.accelerator [TEXT]

With TEXT, only the jobs whose name holds it. One that fails is recorded, and the rest still run.
"""

import sys
import time
import traceback
from functools import partial

import jax

from experiments.accelerator import step_times
from experiments.accelerator.cases import CASES
from experiments.accelerator.certified import certified
from experiments.common import machine, save
from pbcurl.cli.process import share_the_gpu, tune_process

_LAST_START = 7 * 60  # seconds. No job starts later, so that the whole ends within eight minutes


def attempt(job):
    try:
        return job()
    except Exception as error:
        traceback.print_exc()
        return {"failures": [f"{type(error).__name__}: {str(error)[:500]}"]}


def in_words(found):
    if found.get("failures"):
        return "FAILED. " + " ".join(found["failures"])
    if "bound" in found:
        text = "{seconds:.0f} s, bound {bound:.3f}, verified; embeddings within {embedding_gap:.0e}"
        return text.format(**found)
    return ", ".join(f"{key.removesuffix('_ms')} {v['median']:.2f} ms" for key, v in found.items())


def main(only=""):
    share_the_gpu()  # with PyTorch
    tune_process()
    began, devices = time.monotonic(), f"{jax.device_count()} × {jax.devices()[0].device_kind}"
    print(f"On {devices}, with {machine()}.")
    jobs = {f"run: {name}": partial(certified, name) for name in CASES}
    jobs |= {f"step: {name}": job for name, job in step_times.jobs().items()}
    results = {}
    for name in (name for name in jobs if only in name):
        in_time = time.monotonic() - began < _LAST_START
        results[name] = attempt(jobs[name]) if in_time else {"failures": ["Not run: time was up."]}
        print(f"{name}: {in_words(results[name])}", flush=True)
    whole = {"devices": devices, "host": machine(), "seconds": round(time.monotonic() - began)}
    print(f"It took {whole['seconds']} s.")
    save(f"accelerator-{jax.default_backend()}", whole | results)
    if not results or any(found.get("failures") for found in results.values()):
        sys.exit("Some jobs failed." if results else f"No job's name holds {only!r}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
