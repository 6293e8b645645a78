"""The check for accelerators, on the CPU. Nothing here is timed."""

import json
import subprocess
import sys

import pytest

from experiments import common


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
