import shutil
from pathlib import Path

import pytest

from pbcurl.cli import main
from tests.helpers import train_arguments


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def original(blobs_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "a run, l'été (1)"
    main(train_arguments(blobs_file, out))
    return out


@pytest.fixture
def moved(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "moved"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
