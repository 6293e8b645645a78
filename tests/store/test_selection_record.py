"""Verifying a sweep's selection."""

import shutil

import pytest

from pbcurl.certify.ledger import Ledger
from pbcurl.cli import main
from pbcurl.notes import Note
from pbcurl.store.folder import RunFolder
from pbcurl.store.selection_record import verify_selection
from pbcurl.store.sweep import UNPAID
from pbcurl.store.verification import verify_run
from tests.released.stored import FORMAT_1
from tests.store.editing import edit


def test_a_selection_verifies_with_its_winner_alone(selected_sweep, tmp_path, capsys):
    path = shutil.copytree(selected_sweep, tmp_path / "sweep")
    main(["verify", f"run={path}"])
    shutil.rmtree(path / RunFolder(path).read_json("selection.json")["ranking"][1]["run"])
    main(["verify", f"runs={path}"])
    edit(path / "selection.json", ("candidates",), lambda value: 1)
    with pytest.raises(SystemExit):
        main(["verify", f"run={path}"])
    assert "candidates is 1, and should be 2" in capsys.readouterr().out


def test_rewording_does_not_stop_a_run_or_a_selection_from_verifying(selected_sweep, monkeypatch):
    spend, reworded = Ledger.spend, Note("In other words.", UNPAID.id)
    monkeypatch.setattr(Ledger, "spend", lambda self, id, _, parts: spend(self, id, "new", parts))
    for module in "selection", "selection_record":
        monkeypatch.setattr(f"pbcurl.store.{module}.UNPAID", reworded)
    monkeypatch.setattr("pbcurl.store.selection.Note", lambda _, id: Note("In other words.", id))
    assert verify_run(RunFolder(FORMAT_1)) and verify_selection(selected_sweep)


def test_a_selection_needs_no_losers_weights_and_keeps_its_winners_notes(selected_sweep, tmp_path):
    path = shutil.copytree(selected_sweep, tmp_path / "sweep")
    loser = path / RunFolder(path).read_json("selection.json")["ranking"][1]["run"]
    for weights in loser.glob("*.safetensors"):
        weights.unlink()
    assert verify_selection(path)
    edit(path / "selection.json", ("best", "certificate", "assumptions", 0), lambda _: "None.")
    assert "assumptions[0]" in verify_selection(path).failures[0]
