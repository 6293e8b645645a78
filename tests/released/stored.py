"""The archive of the first release's runs, and comparisons that leave room for later releases."""

import csv
import json
import tarfile
from pathlib import Path

import pytest

from pbcurl.cli import main

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")
with tarfile.open(ARCHIVE) as archive:
    EXPECTED = json.load(archive.extractfile("expected.json"))

# A later release may give these keys and columns other values: a higher format, or new wording.
FREE = {"format", "assumptions", "warnings", "dropped", "doubts", "purpose", "spent on"}


def assert_holds(found, recorded, where="", tolerance=1e-9):
    """Every recorded key is there, with the same number or name. There may be more keys."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert key in found, f"{where}.{key} is gone"
            if key not in FREE:
                assert_holds(found[key], value, f"{where}.{key}", tolerance)
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), f"{where} has another length"
        for index, value in enumerate(recorded):
            assert_holds(found[index], value, f"{where}[{index}]", tolerance)
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=tolerance, abs=tolerance / 1000), where
    else:
        assert found == recorded, where


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def read_columns(path):
    with open(path, newline="", encoding="utf-8") as file:
        return {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}


def files_of(folder):
    """Those that a release must leave as they are. Hydra writes multirun.yaml every time."""
    skipped = {"report.html", "multirun.yaml", ".lock"}
    paths = [path for path in Path(folder).rglob("*") if path.name not in skipped]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def refusal(arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code
    return str(stop.value.code)


def quick(names, chosen):
    """Parameters for a test, of which all but the chosen ones are slow."""
    return [pytest.param(n, marks=() if n in chosen else pytest.mark.slow) for n in names]
