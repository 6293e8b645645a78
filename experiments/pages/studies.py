"""The tables of the four studies in docs/research.md."""

from experiments.pages.cells import bold, bound, load, machines, nats, table
from pbcurl.certify.certificate import upward

# A key of processor.json, and the values of it that are shown.
_PROCESSOR = {
    "dim": ("4", "16", "26", "32", "40"),
    "penalty": ("0.7", "1.5"),
    "labels": ("40", "80", "1000"),
}


def transfer() -> str:
    def bao(row: dict, source: str) -> str:
        lower = max(0.0, -upward(-row[f"{source}.Bao et al., lower"], 2))
        return f"{lower:.2f} to {bound(row[f'{source}.Bao et al., upper'], 2)}"

    def measured(row: dict, name: str) -> str:
        return bound(row[f"measured.{name}"], 1) if f"measured.{name}" in row else ""

    rows = (
        [
            k,
            int(row["m"]),
            f"{row['TOP-1']:.3f}",
            f"{row['cross-entropy']:.2f}",
            *(bao(row, source) for source in ("certified", "measured")),
            *(measured(row, name) for name in ("Nozawa and Sato", "Arora et al.")),
        ]
        for k, row in load("transfer").items()
    )
    header = ["K", "m", "test TOP-1", "test cross-entropy", "Bao et al., certified"]
    header += "Bao et al., measured", "Nozawa and Sato, measured", "Arora et al., measured"
    return table(header, rows)


def kernels() -> str:
    def error(value: float) -> str:
        return "< 1e-8" if value < 1e-8 else f"{value:.0e}" if value < 1e-3 else f"{value:.2g}"

    stored, rows = load("kernels"), []
    for method, exact in stored["exact"].items():
        sampled = stored["sampled"][method]
        errors = [exact["2.0"][key] for key in ("function", "value", "identity")]
        errors += exact["0.25"]["function"], exact["0.25"]["span"]
        errors += (sampled[width]["function"] for width in ("0.25", "1.0", "2.0"))
        rows.append([f"`{method}`", *map(error, errors)])
    longer = stored["nt_xent, weakest, 10× steps"]
    errors = error(longer["function"]), error(longer["span"])
    rows.append(["`nt_xent`, ten times the steps", "", "", "", *errors, "", "", ""])
    header = ["method", "width 2: f", "λ", "2 − 2λ", "width 0.25: f", "their span"]
    header += "f from pairs: width 0.25", "width 1", "width 2"
    return f"{table(header, rows)}\n\n{machines(stored)}"


def unlabelled_priors() -> str:
    by_labels: dict[int, list[dict]] = {}
    for run in load("priors")["top1"]:
        by_labels.setdefault(run["labels"], []).append(run)

    def row(labels: int, runs: list[dict]) -> list[str]:
        best, cells = min(runs, key=lambda run: run["bound"]), []
        for run in runs:
            certified = bound(run["bound"], 2)
            cells.append(f"{bold(certified) if run is best else certified} / {run['test']:.2f}")
        return [f"{labels:,}", *cells, nats(max(run["nats"] for run in runs))]

    priors = [run["prior"] for run in next(iter(by_labels.values()))]
    rows = (row(labels, runs) for labels, runs in by_labels.items())
    return table(["labels", *priors, "the most nats"], rows)


def processor() -> str:
    stored, rows = load("processor"), []
    for varied, values in _PROCESSOR.items():
        for value in values:
            settings, found = stored["default"] | {varied: value}, stored[varied][value]
            keys = "processor", "unlimited", "plain", "pooled"
            figures = (f"{found[key]['excess']:.3f}" for key in keys)
            rows.append([*(settings[key] for key in _PROCESSOR), *figures])
    header = ["dimension", "λ", "labels for f", "processor", "processor, unlimited labels"]
    text = table([*header, "plain", "plain, with f's labels too"], rows)
    error = stored["dim"]["4"]["plain"]["error"]
    return f'{text}\n\nThe standard error of "plain" is {error:.2f}. {machines(stored)}'
