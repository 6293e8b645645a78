"""A split that the user gives."""

import numpy as np
import pandas as pd
import pytest

import pbcurl
from pbcurl.cli import main
from pbcurl.errors import PbcurlError
from tests.helpers import blobs

LINEAR = {"model": "identity", "method": "holdout", "claims": ["top1"], "verbose": False}
ROLES = np.repeat(["bound", "prior", "test"], [60, 40, 20])


def test_a_column_gives_each_row_its_role_and_is_no_feature(tmp_path):
    x, y = blobs(classes=2)
    frame = pd.DataFrame(x).add_prefix("f").assign(kind=y, Part=np.char.title(ROLES))
    frame.to_csv(tmp_path / "data.csv", index=False)
    words = ["data=table", "data.label=kind", "data.split=part", "model=identity", "method=holdout"]
    main(["train", *words, f"data.path={tmp_path / 'data.csv'}", f"out={tmp_path / 'run'}"])
    run = pbcurl.load(tmp_path / "run")
    assert (run.split == ROLES).all() and "top1" in run.metrics["test"]
    assert "given-split" in [note.id for note in run.certificate.assumptions]
    assert run.predict(frame.drop(columns="Part")).shape == (120,)
    main(["verify", f"run={run.path}", "measure=true"])


def test_an_earlier_runs_split_can_be_kept_when_a_row_goes():
    x, y = blobs(classes=2)
    kept = pbcurl.fit(x, y, **LINEAR).split[1:]
    run = pbcurl.fit(x[1:], y[1:], split=kept, **LINEAR)
    assert (run.split == kept).all() and run.verify(x[1:], y[1:], split=kept)
    assert not run.verify(x[1:], y[1:], split=kept[::-1])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"split": ROLES[1:]}, "one role for each of 120 rows"),
        ({"split": np.where(ROLES == "prior", "train", ROLES)}, "not 'train'"),
        ({"split": np.tile(["prior", "bound"], 60)}, "no prior example of '1'"),
        ({"split": ROLES, "groups": np.arange(120) % 30}, "wholly in one split"),
        ({"split": ROLES, "data__test_share": 0.2}, "which rows are the test set"),
    ],
)
def test_a_split_that_cannot_be_used_is_refused(given, cause):
    with pytest.raises(PbcurlError, match=cause):
        pbcurl.fit(*blobs(classes=2), **given, **LINEAR)
