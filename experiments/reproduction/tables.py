"""The recorded figures beside the paper's, as Markdown and LaTeX."""

import json

import pandas as pd

from experiments.common import RESULTS
from experiments.reproduction.published import COLUMNS, published
from pbcurl.certify.certificate import upward
from pbcurl.report.tables import exports

_RISKS = {"avg2": "AVG-2", "top1": "TOP-1", "top5": "TOP-5"}
_BOUND_ROWS = {
    "empirical": "training risk",
    "test_contrastive": "test risk",
    "divergence": "KL or χ²",
    "lambda_m": "λm",
    "paper_bound": "bound, as the paper computes it",
    "certified": "bound, as certified",
}


def _number(value: float | None) -> str:
    if value is None or pd.isna(value):
        return "-"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3f}"


def _tables(table: str, records: list[dict]) -> dict[str, pd.DataFrame]:
    """The test risks and the bounds, with a row for each source."""
    risks, bounds = {}, {}
    for record in sorted(records, key=lambda record: COLUMNS.index(record["column"])):
        column, seeds = record["column"], pd.DataFrame(record["seeds"].values())
        ours = seeds.mean().to_dict() | seeds.filter(["lambda_m"]).median().to_dict()
        ours |= {"certified": upward(ours["certified"])} if "certified" in ours else {}
        sources = {"paper": published(table, column), "pbcurl": ours}
        risks[column] = {
            (label, source): " / ".join(_number(own.get(key)) for key in (risk, f"{risk}_mu5"))
            for risk, label in _RISKS.items()
            for source, own in sources.items()
            if risk in own
        }
        for source, own in sources.items():
            if "paper_bound" in own:
                bounds[column, source] = {
                    label: _number(own.get(key)) for key, label in _BOUND_ROWS.items()
                }
    frames = {
        f"{table}: test risks, μ / μ-5": pd.DataFrame(risks).rename_axis(["risk", "from"]),
        f"{table}: bounds on the contrastive risk": bounds
        and pd.DataFrame(bounds).T.rename_axis(["selected by", "from"]),
    }
    return {title: frame.reset_index() for title, frame in frames.items() if len(frame)}


def write_tables(name: str) -> None:
    stored = json.loads((RESULTS / f"{name}.json").read_text())
    records = [record for record in stored.values() if isinstance(record, dict)]
    markdown, latex = [], []
    for table in sorted({record["table"] for record in records}):
        own = [record for record in records if record["table"] == table]
        budget = _budgets(own)
        budget += " T = 2 is false here, so these bounds are not guarantees." * ("non-iid" in table)
        for title, frame in _tables(table, own).items():
            texts = exports(frame)
            markdown += [f"## {title}", texts["md"].strip()]
            latex.append(f"% {title}. {budget}\n{texts['tex']}")
        markdown.append(budget)
    heading = "# The paper's tables, reproduced\n\nMeans over the seeds; λm is their median."
    (RESULTS / f"{name}.md").write_text("\n\n".join([heading, *markdown]) + "\n")
    (RESULTS / f"{name}.tex").write_text("\n".join(latex))


def _budgets(records: list[dict]) -> str:
    """Columns can be run apart, so they may differ in budget."""
    columns: dict[str, list[str]] = {}
    for record in records:
        columns.setdefault(record["budget"], []).append(record["column"])
    if len(columns) == 1:
        return f"Budget: {records[0]['budget']}."
    return " ".join(f"Budget of {', '.join(names)}: {text}." for text, names in columns.items())
