"""A selection as a table, a few sentences, and its two files."""

from pathlib import Path
from typing import Any

import pandas as pd

from pbcurl.certify.certificate import FORMAT, upward
from pbcurl.files import atomic_write
from pbcurl.report.earned import earned
from pbcurl.report.sentences import sentence
from pbcurl.report.tables import inert
from pbcurl.report.terminal import new_console, new_table, print_list
from pbcurl.store.folder import RunFolder
from pbcurl.store.selection import Selection
from pbcurl.store.selection_record import SELECTION, ranking_rows, selection_record


def write_selection(selection: Selection, path: Path) -> None:
    RunFolder(path).write_json(SELECTION, selection_record(selection))
    rows = ranking_rows(selection)
    table = pd.DataFrame(rows, dtype=object).map(inert).assign(format=FORMAT)
    with atomic_write(path / "selection.csv") as file:
        file.write(table.to_csv(index=False).encode())


def print_selection(selection: Selection, path: Path) -> None:
    console = new_console()
    rows, best = ranking_rows(selection), selection.best
    columns = shown_columns(selection, rows)
    crowded = sum(len(key) + 3 for key in columns) > console.width
    table = new_table(*(key.replace(".", ".\n") if crowded else key for key in columns))
    for row in rows:
        table.add_row(*(ranking_cell(key, row[key]) for key in columns))
    console.print(table)
    print_list(console, run_stories(selection, path))
    console.print(f"\nThe best of {len(rows)} by {selection.by} is run {best.run}.", style="bold")
    if not (best.certificate and best.claim):
        console.print(f"It makes no claim on the {selection.subject}'s {selection.risk} risk.")
    elif selection.certified:
        console.print(f"After paying for the choice, with every share of δ divided by {len(rows)}:")
        print_list(console, [sentence(best.claim, best.certificate)])
    else:
        console.print("Its bound is NOT CERTIFIED, because:", style="yellow")
        print_list(console, selection.doubts)
    for warning in best.certificate.warnings if best.certificate else ():
        if warning.id not in {doubt.id for doubt in selection.doubts}:
            console.print(f"Warning: {warning}", style="yellow")


def shown_columns(selection: Selection, rows: list[dict[str, Any]]) -> list[str]:
    """Those that some run fills, less most settings that differ only because their defaults do."""
    settings = selection.best.settings.keys()
    given = {key for c in selection.ranking if c.settings for key in c.given or settings}
    given |= {"model.name", "prior.share"}  # or their effect would be put down to another setting
    filled = (key for key in rows[0] if any(row[key] is not None for row in rows))
    return [key for key in filled if key in given or key not in settings]


def run_stories(selection: Selection, path: Path) -> list[str]:
    """What was read and what was earned, for the best run with each kind of prior."""
    best: dict[str, str] = {}
    for candidate in selection.ranking:
        if candidate.claim and not candidate.problem:
            best.setdefault(candidate.settings["prior.name"], candidate.run)
    stories = {run: earned(RunFolder(path / run)) for run in best.values()}
    return [f"Run {run}: {story.text}" for run, story in stories.items() if story]


def ranking_cell(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if key.startswith("bound"):
        return f"{upward(value, 4):.4f}"
    if key == "kl":
        return f"{value:,.2f}"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
