"""Check a case's run in a process that sees only the CPU, and answer in JSON.

python -m experiments.accelerator.on_cpu CASE FOLDER
"""

import json
import sys

import numpy as np

import pbcurl
from experiments.accelerator.cases import CASES
from pbcurl.cli.process import tune_process

EMBEDDED = "embeddings.npy"  # the device's, beside the run


def check(name, folder):
    case, theirs = CASES[name], np.load(f"{folder}/{EMBEDDED}")
    run = pbcurl.load(f"{folder}/run", case.model())
    ours = run.embed(case.data()[0][: len(theirs)])
    return {
        "embedding_gap": float(np.abs(ours - theirs).max() / np.abs(ours).max()),
        "failures": run.verify(*case.data()).failures,
    }


if __name__ == "__main__":
    tune_process()
    print(json.dumps(check(*sys.argv[1:])))
