"""The archives of released runs, and comparisons that leave room for later releases."""

import contextlib
import csv
import functools
import io
import json
import sys
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import yaml

from pbcurl.cli import main

ARCHIVES = {number: Path(__file__).with_name(f"format-{number}.tar.xz") for number in (1, 2)}
FORMAT_1 = Path(__file__).with_name("format-1")  # one more run of that format, unpacked

# A later release may give these keys and columns other values: a higher format, or new wording.
FREE = {"format", "assumptions", "warnings", "dropped", "doubts", "purpose", "spent on"}
# And it need not have these. The `lam` within a claim's `parameters` stays.
RETIRED_SETTING, RETIRED_CLAIM_KEY = "data.test_order", "lam"


def _expected(path):
    with tarfile.open(path) as archive:
        return json.load(archive.extractfile("expected.json"))


EXPECTED = {number: _expected(path) for number, path in ARCHIVES.items()}


@dataclass(frozen=True)
class Stored:
    """A run, a sweep or a pickle in an archive, and the `record` of what its release gave."""

    format: int
    name: str
    record: dict = field(repr=False)

    def __str__(self):
        return f"{self.format}-{self.name}"

    @property
    def path(self):
        return Path("runs", self.name)

    @property
    def data_words(self):
        """Where the data is now. config.yaml names a folder that is gone."""
        return [word for word in self.record["command"] if word.startswith("data.path=")]

    @property
    def trust_words(self):
        return ["trust=true"] if self.name == "own" else []

    def settings(self):
        """Those of config.yaml, by their dotted keys."""
        content = yaml.safe_load((self.path / "config.yaml").read_text(encoding="utf-8"))
        del content["format"]
        found = {}
        for name, value in content.items():
            if isinstance(value, dict):
                found |= {f"{name}.{key}": inner for key, inner in value.items()}
            else:
                found[name] = value
        found.pop(RETIRED_SETTING, None)
        return found

    def needs_its_encoder(self):
        if self.name == "pretrained":
            encoder = read_json(self.path / "run.json")["encoder"]
            if problem := _fetch(encoder["name"], encoder["revision"]):
                pytest.skip(problem)

    def needs_the_same_python(self):
        if list(sys.version_info[:2]) != EXPECTED[self.format]["python"]:
            pytest.skip("the run knows a user's code by its bytecode, which differs by Python")


@functools.cache
def _fetch(name, revision):
    """Returns why the encoder cannot be had, if so."""
    pytest.importorskip("sentence_transformers")
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "model.safetensors", revision=revision)
    except Exception as error:  # its errors have no common type
        return f"Hugging Face did not give {name}: {error}"
    return None


def _group(key):
    return [Stored(n, *item) for n in EXPECTED for item in EXPECTED[n][key].items()]


def _entries(*names):
    return [Stored(n, name, e[name]) for n, e in EXPECTED.items() for name in names if name in e]


RUNS, UNFINISHED = _group("runs"), _group("unfinished")
FITS, PICKLED, SWEEPS = _entries("fit"), _entries("pickled"), _entries("sweep", "digits-sweep")


def having(key, cases=RUNS):
    return [case for case in cases if case.record.get(key)]


def named(*names, cases=RUNS):
    """A name is as in "own", or as in "2-own" for that format's alone."""
    return [case for case in cases if {case.name, str(case)} & set(names)]


def each(cases, quick=None):
    """Run a test on each as `stored`. If some are named as `quick`, the others are slow."""
    assert cases
    fast = cases if quick is None else named(*quick, cases=cases)
    params = [
        pytest.param(case, id=str(case), marks=() if case in fast else pytest.mark.slow)
        for case in cases
    ]
    return pytest.mark.parametrize("stored", params, indirect=True)


def assert_holds(found, recorded, where="", tolerance=1e-9):
    """Every recorded key is there, with the same number or name. There may be more keys."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            if key == RETIRED_SETTING or (key == RETIRED_CLAIM_KEY and "theorem" in recorded):
                continue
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


def assert_close(found, recorded):
    np.testing.assert_allclose(found, recorded, rtol=0, atol=1e-5)


def assert_tables(folder, tables):
    assert "<html" in Path(folder, "report.html").read_text(encoding="utf-8")
    for name, columns in tables.items():
        assert_holds(read_columns(f"{folder}/tables/{name}.csv"), columns, name)
        assert all(Path(f"{folder}/tables/{name}.{kind}").read_bytes() for kind in ("md", "tex"))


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


def add_reports(folder):
    """The archives leave reports out, and `train` takes seconds to draw one that is missing."""
    for path in Path(folder).rglob("manifest.json"):
        path.with_name("report.html").write_text("<html></html>")


def printed_by(arguments):
    """A command's output, on one line."""
    # Not capsys: under it, Hydra's first set-up of logging makes absl close pytest's stderr.
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main(arguments)
    return " ".join(printed.getvalue().split())


def refusal(arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code
    return str(stop.value.code)
