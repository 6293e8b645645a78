import json

import pytest

from pbcurl.config.schema import SHOWN_DEFAULTS
from pbcurl.errors import RunError
from pbcurl.store.sweep import Slot, read_sweep, record_plan


def test_a_run_made_again_on_other_data_or_settings_is_not_the_planned_one(tmp_path):
    record_plan(tmp_path, [{"seed": 1, "prior.lr": 0.1, "out": "here"}], SHOWN_DEFAULTS)
    planned = read_sweep(tmp_path).find({"seed": 1, "prior.lr": 0.1, "out": "there"})
    stamps = [
        Slot(tmp_path, planned).claim_stamp(data, {}) for data in ("first", "first", "edited")
    ]
    assert stamps == [planned.stamp, planned.stamp, None]
    record_plan(tmp_path, [{"seed": 1, "prior.lr": 0.2}], SHOWN_DEFAULTS)
    assert [(run.folder, run.late) for run in read_sweep(tmp_path).runs] == [
        ("0", False),
        ("1", True),
    ]


def test_a_format_1_plan_is_read_but_not_continued(tmp_path):
    planned = {"folder": "0", "settings": {"seed": "1"}, "late": False, "stamp": "a"}
    (tmp_path / "sweep.json").write_text(json.dumps({"format": 1, "runs": [planned]}))
    (tmp_path / ".started").mkdir()
    plan = read_sweep(tmp_path)
    assert (plan.made_for, plan.runs[0].stamp) == (1, "a")
    with pytest.raises(RunError, match="format 1"):
        record_plan(tmp_path, [{"seed": 1}], SHOWN_DEFAULTS)
