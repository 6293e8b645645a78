import importlib
import shutil
import sys
import tarfile

import pytest

from tests.released.stored import ARCHIVE


@pytest.fixture(scope="session")
def _unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(folder)
    return folder


@pytest.fixture
def in_archive(_unpacked, tmp_path, monkeypatch):
    """Work in a copy of the archive, which holds `runs/`, `data/` and `own_code.py`."""
    folder = shutil.copytree(_unpacked, tmp_path / "moved")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("COLUMNS", "200")  # so that no table folds a number
    yield folder
    sys.modules.pop("own_code", None)


@pytest.fixture
def own_code(in_archive):
    return importlib.import_module("own_code")
