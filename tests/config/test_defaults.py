"""The defaults, and the manual's list of them."""

import re
from pathlib import Path

from pbcurl.config.schema import SCHEMA, given_settings
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.pipeline.train import resolve_for
from tests.helpers import blobs

ROOT = Path(__file__).parents[2]


def test_chosen_steps_outrank_chosen_epochs_which_outrank_default_steps():
    def steps(given):
        return resolve_for(given_settings(given), from_arrays(*blobs())).settings["prior.steps"]

    assert steps({"prior.epochs": 2}) is None
    assert steps({"prior.epochs": 2, "prior.steps": 7}) == 7


def test_the_docs_list_exactly_the_settings():
    text = (ROOT / "docs" / "configuration.md").read_text()
    cells = " ".join(
        re.findall(r"^\| (`[^|]*)\|", text.partition("## Environment")[0], re.MULTILINE)
    )
    keys = {key.removesuffix(".name") for key in SCHEMA} | {"experiment"}
    assert set(re.findall(r"`([\w.]+)`", cells)) == keys
