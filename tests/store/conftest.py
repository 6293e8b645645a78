import pytest

from pbcurl.cli import main
from tests.helpers import train_arguments

ON_THE_GRID = {"prior.variance": "grid", "prior.refit": False, "transfer": True}


@pytest.fixture(scope="session")
def selected_sweep(tmp_path_factory, blobs_file):
    path = tmp_path_factory.mktemp("verification") / "sweep"
    main([*train_arguments(blobs_file, path, ON_THE_GRID | {"seed": "0,1"}), "-m"])
    main(["select", f"runs={path}", "risk=top1"])
    return path
