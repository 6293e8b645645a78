"""A finished sweep of any released format is verified, selected from and reported."""

import pytest

import pbcurl
from pbcurl.cli import main
from tests.released.stored import (
    SWEEPS,
    assert_holds,
    assert_tables,
    each,
    files_of,
    named,
    read_json,
    refusal,
)


def assert_verifies_if_certified(sweep):
    if sweep.name == "digits-sweep":  # whose bound split holds data that the defaults were tuned on
        refusal(["verify", f"run={sweep.path}"])
    else:
        main(["verify", f"run={sweep.path}"])


@each(SWEEPS)
def test_its_runs_and_its_stored_selection_verify(stored):
    before = files_of(stored.path)
    assert_verifies_if_certified(stored)
    for planned in read_json(stored.path / "sweep.json")["runs"]:
        assert pbcurl.load(stored.path / planned["folder"]).verify()
    assert files_of(stored.path) == before


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        pytest.param(
            case, words, id=f"{case} {words}".strip(), marks=[pytest.mark.slow] * bool(words)
        )
        for case in SWEEPS
        for words in case.record["select"]
    ],
    indirect=["stored"],
)
def test_it_selects_as_it_did(stored, words):
    main(["select", f"runs={stored.path}", *words.split()])
    assert_holds(read_json(stored.path / "selection.json"), stored.record["select"][words])
    assert_verifies_if_certified(stored)


@each(named("digits-sweep", cases=SWEEPS))
def test_a_choice_on_data_that_the_defaults_were_tuned_on_is_not_certified(stored):
    main(["select", f"runs={stored.path}"])
    selection = read_json(stored.path / "selection.json")
    assert not selection["certified"] and "tuned" in " ".join(selection["doubts"])


@each(SWEEPS, quick=[])
def test_its_report_has_the_same_tables(stored):
    main(["report", f"run={stored.path}"])
    assert_tables(stored.path, stored.record["tables"])
