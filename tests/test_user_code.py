import json
import sys
from pathlib import Path

import pytest

from pbcurl.cli import main
from tests.helpers import train_arguments
from tests.own_code import write_fixture  # noqa: F401


@pytest.mark.slow
def test_a_loss_and_an_objective_are_swept_by_their_targets(write, blobs_file):
    functions = {"loss._target_": "mine.loss", "loss.margin": "1,4", "prior.validation": 0}
    functions |= {"posterior.objective._target_": "mine.Objective", "posterior.objective.weight": 1}
    main([*train_arguments(blobs_file, "sweep", functions), "-m"])
    Path("mine.py").unlink()  # nothing after training needs it
    del sys.modules["mine"]
    main(["select", "runs=sweep"])
    main(["verify", "run=sweep/0", "measure=true"])
    selection = json.loads(Path("sweep/selection.json").read_text())
    rows = sorted(selection["ranking"], key=lambda row: row["run"])
    assert [row["loss"] for row in rows] == ["mine.loss(margin=1)", "mine.loss(margin=4)"]
    assert selection["certified"] and rows[0]["empirical"] != rows[1]["empirical"]
