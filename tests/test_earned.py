"""The line that says what the prior read and what the posterior earned."""

import contextlib
import io

import pytest

from pbcurl.cli import main
from tests.helpers import train_arguments

MOVES = {"prior.name": "random", "posterior.objective": "paper", "posterior.lr": 0.01}


def printed(words):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        main(words)
    return " ".join(text.getvalue().split())


@pytest.mark.parametrize(
    ("settings", "read", "earned", "compared"),
    [
        ({"posterior.steps": 0}, "which examples share a class", "stayed at its prior", False),
        ({"loss": "prototype", "method": "holdout"}, "the labels", "is no posterior", False),
        (MOVES, "no label and no pair", "took the contrastive risk from", True),
    ],
)
def test_the_summary_and_the_report_say_it(blobs_file, tmp_path, settings, read, earned, compared):
    summary = printed(train_arguments(blobs_file, tmp_path / "run", settings))
    main(["report", f"run={tmp_path / 'run'}"])
    page = (tmp_path / "run/report.html").read_text("utf-8")
    test_risks = summary.partition("Certificate")[0], page.partition('<table id="test"')[2]
    for text, table in zip((summary, page), test_risks, strict=True):
        assert f"The prior read {read}." in text and earned in text
        assert ("prior" in table.partition("</table>")[0]) == compared


def test_a_selection_says_it_for_each_prior(blobs_file, tmp_path):
    main([*train_arguments(blobs_file, tmp_path / "sweep"), "prior=random,learned", "-m"])
    text = printed(["select", f"runs={tmp_path / 'sweep'}"])
    assert "Run 0: The prior read no label" in text and "Run 1: The prior read which" in text
