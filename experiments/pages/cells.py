"""Reading a results file, and writing figures as Markdown."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pbcurl.certify.certificate import upward

RESULTS = Path(__file__).parents[1] / "results"
DATA = {"cifar100": "CIFAR-100", "auslan": "AUSLAN", "digits": "digits"}
RISKS = {"contrastive": "contrastive", "avg2": "AVG-2", "top1": "TOP-1", "top5": "TOP-5"}


def load(name: str) -> dict[str, Any]:
    stored = json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))
    return {key: value for key, value in stored.items() if key != "format"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        if len(cells) != len(header):
            raise ValueError(f"the row {cells} does not fit the columns {header}")
        return "| " + " | ".join(map(str, cells)) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def bound(value: float, digits: int = 3) -> str:
    """An upper bound, rounded up."""
    return f"{upward(value, digits):,.{digits}f}"


def risk_bound(value: float) -> str:
    return "vacuous" if value >= 1 else bound(value)


def bounds(claims: Mapping[str, Any], *risks: str) -> str:
    """The exported network's, from what `claim_figures` stores."""
    return " / ".join(risk_bound(claims[f"network {name}"]["bound"]) for name in risks)


def risk(value: float | None) -> str:
    """A measured figure, rounded to the nearest."""
    return "" if value is None else f"{value:.3f}"


def risks(figures: Mapping[str, float], *names: str) -> str:
    return " / ".join(risk(figures[name]) for name in names)


def nats(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2f}"


def duration(seconds: float) -> str:
    if seconds >= 300:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def memory(gigabytes: float | None) -> str:
    return "" if gigabytes is None else f"{gigabytes:.1f} GB"


def machines(*records: Mapping[str, Any]) -> str:
    return f"Measured on {'; '.join(dict.fromkeys(record['machine'] for record in records))}."


def bold(cell: str) -> str:
    return f"**{cell}**"
