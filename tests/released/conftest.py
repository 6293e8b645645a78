import functools
import importlib
import shutil
import sys
import tarfile

import pytest

from tests.released.stored import ARCHIVES

collect_ignore_glob = ["make_*.py", "recording.py"]  # which run under older releases


@pytest.fixture(scope="session")
def _unpacked(tmp_path_factory):
    @functools.cache
    def unpacked(number):
        folder = tmp_path_factory.mktemp(f"format-{number}")
        with tarfile.open(ARCHIVES[number]) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            archive.extractall(folder)
        return folder

    return unpacked


@pytest.fixture
def stored(request, _unpacked, tmp_path, monkeypatch):
    """Work in a copy of its archive, which holds `runs/`, `data/` and `own_code.py`."""
    folder = shutil.copytree(_unpacked(request.param.format), tmp_path / "moved")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("COLUMNS", "200")  # so that no table folds a number
    yield request.param
    sys.modules.pop("own_code", None)


@pytest.fixture
def own_code(stored):
    return importlib.import_module("own_code")
