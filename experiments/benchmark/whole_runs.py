"""Whole runs as a user meets them, compiling included, with the share of each stage.

    python -m experiments.benchmark.whole_runs [--root DATA_ROOT] [--beside CHECKOUT]

`--root` adds AUSLAN. `--beside` times another checkout of pbcurl in turns with this one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from experiments.benchmark.timing import spread
from experiments.common import machine, save

_ROUNDS = 3
_TWO_FITS = """
import time, pbcurl, sklearn.datasets
x, y = sklearn.datasets.load_digits(return_X_y=True)
pbcurl.fit(x, y, verbose=False)
began = time.perf_counter()
run = pbcurl.fit(x, y, verbose=False, seed=1)
print(time.perf_counter() - began, run.certificate.claim("contrastive").bound)
"""


def command(checkout, cache, *words):
    """A stage lasts from the end of the one before it, as the command's progress lines tell."""
    out, stages = Path(tempfile.mkdtemp(dir=cache)), {}
    arguments = [sys.executable, "-m", "pbcurl", "train", *words, f"out={out}"]
    options = {"cwd": checkout, "env": os.environ | {"PBCURL_CACHE": cache}, "text": True}
    last = time.perf_counter()
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
    ) as process:
        for line in process.stderr:
            if not stages or "  took " in line:
                stage, now = line.partition(":")[0] if stages else "starting", time.perf_counter()
                stages[stage], last = now - last, now
    if process.returncode:
        raise SystemExit(f"pbcurl train {' '.join(words)} failed in {checkout}: {line}")
    stages["files and report"] = time.perf_counter() - last
    claims = json.loads((out / "certificate.json").read_text())["claims"]
    bound = next(claim["bound"] for claim in claims if claim["subject"] != "posterior")
    return {"seconds": sum(stages.values()), "bound": bound, "stages": stages}


def second_fit(checkout):
    printed = subprocess.check_output([sys.executable, "-c", _TWO_FITS], cwd=checkout)
    seconds, bound = map(float, printed.split())
    return {"seconds": seconds, "bound": bound, "stages": {}}


def one_round(checkout, root):
    with tempfile.TemporaryDirectory() as cache:
        yield "digits, empty cache", command(checkout, cache)
        yield "digits, warm cache", command(checkout, cache)
    yield "a second fit", second_fit(checkout)
    if root:
        with tempfile.TemporaryDirectory() as cache:
            yield "auslan", command(checkout, cache, "data=auslan", f"data.root={root}")


def summary(rounds):
    seconds = [found["seconds"] for found in rounds]
    shares = {
        stage: np.mean([found["stages"][stage] / found["seconds"] for found in rounds])
        for stage in rounds[0]["stages"]
    }
    return {"seconds": spread(seconds), "bound": rounds[0]["bound"], "shares": shares}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=os.path.abspath)
    parser.add_argument("--beside")
    arguments, times = parser.parse_args(), defaultdict(lambda: defaultdict(list))
    checkouts = {"pbcurl": Path(__file__).parents[2], "beside": arguments.beside}
    for _ in range(_ROUNDS):
        for side in filter(checkouts.get, checkouts):
            for work, found in one_round(checkouts[side], arguments.root):
                times[work][side].append(found)
    results = {work: {side: summary(r) for side, r in by.items()} for work, by in times.items()}
    for work, sides in results.items():
        for side, found in sides.items():
            seconds = "{median:.1f} s ({least:.1f} to {most:.1f})".format(**found["seconds"])
            print(f"{work}, {side}: {seconds}, bound {found['bound']:.3f}")
            for stage, share in found["shares"].items():
                print(f"    {share:4.0%} {stage}")
    save("whole_runs", results | {"machine": machine()})


if __name__ == "__main__":
    main()
