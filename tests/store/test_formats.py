"""The upgrades from earlier formats. tests/released has many more runs of each."""

import shutil

import numpy as np
import pytest

import pbcurl
from pbcurl.cli import main
from pbcurl.store.formats import format2
from tests.helpers import blobs
from tests.released.stored import FORMAT_1


def test_a_format_1_run_still_opens(tmp_path):
    """The fixture is never made again: it stands for the runs that users have stored."""
    path = shutil.copytree(FORMAT_1, tmp_path / "run")
    run, (x, y) = pbcurl.load(path), blobs(each=200, seed=1)
    assert run.verify() and run.certificate.claim("top1").bound == pytest.approx(0.2704, abs=1e-4)
    assert np.mean(run.predict(x) != y) < run.certificate.claim("top1").bound
    assert len(run.history) and run.settings["model.dim"] == 6
    main(["certify", f"run={path}", "delta=0.01"])
    main(["report", f"run={path}"])
    assert run.verify() and (path / "report.html").stat().st_size


def test_an_empty_map_stays_empty():
    stored = {"map": {"of": "test", "embeddings": [], "labels": []}}
    assert format2.upgrade("diagnostics.json", stored, dict) == {
        "map": {"of": "test", "points": {}}
    }
