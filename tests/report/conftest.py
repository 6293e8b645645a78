import numpy as np
import pytest

from pbcurl.cli import main
from tests.helpers import blobs, train_arguments

NAMES = np.array(["<script>alert(1)</script>", "=1+1", "$a_{b$ & 50%", "猫|\\x", "\x1b[1m", "f"])


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    path, (x, y) = tmp_path_factory.mktemp("report"), blobs()
    np.savez(data := path / "<img src=x>.npz", x=x, y=NAMES[y], x_test=x + 0.1, y_test=NAMES[y])
    settings = {"posterior.objective": "paper", "posterior.lambda_m": "10,100000", "theorem": "kl"}
    main([*train_arguments(data, path / "sweep", settings), "-m"])
    for folder in path / "sweep", path / "sweep/1":
        main(["report", f"run={folder}"])
    return path / "sweep"
