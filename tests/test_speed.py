"""The cache of compiled code, and the check for accelerators. Nothing here is timed."""

import json
import subprocess
import sys

import pytest

from experiments import common


@pytest.mark.slow
def test_a_second_fit_compiles_nothing_and_jax_is_left_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setenv("PBCURL_CACHE", str(tmp_path))
    code = """
import os, warnings, jax, numpy as np, pbcurl
fit, x = pbcurl.fit, np.random.default_rng(0).normal(size=(90, 4))
before, compiled = (dict(jax.config.values), list(warnings.filters)), []
for seed in range(2):
    fit(x, np.arange(90) % 3, seed=seed, method="holdout", prior__steps=5, prior__refit=False)
    compiled.append(set(os.listdir(os.environ["PBCURL_CACHE"] + "/compiled")))
assert compiled[0] and compiled[0] == compiled[1]
assert before == (dict(jax.config.values), list(warnings.filters))
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_the_accelerators_check_certifies_and_times_on_the_cpu(tmp_path):
    code = f"""
from pathlib import Path
from experiments import common
from experiments.accelerator.__main__ import main
common.RESULTS = Path({str(tmp_path)!r})
main("paper_mlp, ")
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=common.RESULTS.parents[1])
    (results,) = (json.loads(path.read_text()) for path in tmp_path.glob("accelerator-*.json"))
    for scope in "pool", "dependent":
        assert results[f"run: paper_mlp, {scope}"]["failures"] == []
    for precision in "float32", "bfloat16":
        assert results[f"step: paper_mlp, {precision}"]["pbcurl_ms"]["median"] > 0
