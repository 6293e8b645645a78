"""`selection.json`: what it holds, and checking it against the sweep."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pbcurl.store.folder import RunFolder
from pbcurl.store.selection import Selection, default_risk, select
from pbcurl.store.sweep import UNPAID
from pbcurl.store.verification import Verification, differences, verify_run

SELECTION = "selection.json"
_PROSE = ("purpose", "doubts", "format")  # and the version of the winner's certificate


def ranking_rows(selection: Selection) -> list[dict[str, Any]]:
    """A row for each run, with the settings in which the runs differ."""
    first, *others = (candidate.settings for candidate in selection.ranking if candidate.settings)
    varied = [key for key in first if any(other[key] != first[key] for other in others)]
    rows = []
    for candidate in selection.ranking:
        claim = candidate.claim
        row: dict[str, Any] = {"run": candidate.run}
        row |= {key: _setting(candidate.settings.get(key)) for key in varied}
        if selection.by != "bound":
            row[selection.by] = None if candidate.problem else candidate.score
        row |= {"bound": claim and claim.bound, "bound_alone": candidate.bound_alone}
        row |= {"empirical": claim and claim.empirical, "kl": candidate.kl}
        rows.append(row | {"problem": candidate.problem})
    return rows


def _setting(value: Any) -> Any:
    """A user's function as its call, and any other value as it is."""
    if not (isinstance(value, dict) and "_target_" in value):
        return value
    arguments = ", ".join(f"{key}={v}" for key, v in value.items() if key != "_target_")
    return f"{value['_target_']}({arguments})"


def selection_record(selection: Selection) -> dict[str, Any]:
    """The content of `selection.json`."""
    rows = ranking_rows(selection)
    best = selection.best
    return {
        "by": selection.by,
        "risk": selection.risk,
        "subject": selection.subject,
        "candidates": len(rows),
        "certified": selection.certified,
        "doubts": list(map(str, selection.doubts)),
        "best": rows[0] | {"certificate": best.certificate and best.certificate.to_json()},
        "ranking": rows,
    }


def select_again(path: Path) -> Selection:
    """Select by the stored selection's criteria, or by bound if there is none."""
    if not RunFolder(path).has(SELECTION):
        return select(path, "bound", default_risk(path), "network", None)
    stored = RunFolder(path).read_json(SELECTION)
    delta = (stored["best"]["certificate"] or {}).get("delta")
    return select(path, stored["by"], stored["risk"], stored["subject"], delta)


def verify_selection(path: Path) -> Verification:
    """Verify the winner, and make the choice again. The other runs' folders may be left out."""
    stored = RunFolder(path).read_json(SELECTION)
    result = Verification()

    def faults() -> Iterator[str]:
        selection = select_again(path)
        expected = selection_record(selection)
        winner = verify_run(RunFolder.finished(path / selection.best.run))
        result.checked += [f"Run {selection.best.run}: {text}" for text in winner.checked]
        kept = (text for text in winner.trusted if getattr(text, "id", None) != UNPAID.id)
        result.trusted += [text.replace("this run", "this sweep") for text in kept]
        for key in stored.pop("unrecorded", ()):  # by the release that made the choice
            for row in expected["best"], *expected["ranking"]:
                del row[key]
        yield from (f"Run {selection.best.run}: {text}" for text in winner.failures)
        if any(candidate.problem == "missing" for candidate in selection.ranking):
            result.trusted.append("The ranking, since some runs' folders are missing.")
            keys = ("run", "bound", "bound_alone", "certificate")
            for record in stored, expected:
                record |= {"ranking": None, "best": {key: record["best"][key] for key in keys}}
        for record in stored, expected:  # the one note that the selection words for itself
            if certificate := record["best"]["certificate"]:
                certificate["assumptions"] = certificate["assumptions"][:-1]
        yield from differences(stored, expected, f"{SELECTION}:", _PROSE)
        if not selection.certified:
            yield " ".join(["The selection is not certified.", *selection.doubts])

    result.check("The winner's bounds pay for every run of the plan.", faults())
    result.trusted.append("That the plan lists every run that was tried.")
    return result
