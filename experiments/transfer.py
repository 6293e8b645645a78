"""The transfer bounds against the loss that they bound, as the number of negatives K grows.

    python -m experiments.transfer

For each K, an encoder of the digits is trained with K negatives and certified with transfer=true.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common import RESULTS, read, run, save
from pbcurl import bounds

CLASSES, NORM = 10, 1.0
SETTINGS = {"transfer": True, "rho": "uniform", "method": "holdout", "b": 1, "seed": 1}
SETTINGS |= {"temperature": 1.0, "prior.steps": 400, "prior.validation": 0}
SETTINGS |= {"model.hidden": [256, 256], "prior.lr": 0.003}
SETTINGS |= {"model.norm_bound": NORM, "monte_carlo.tuples": 400_000}


def theorems(loss: float, lowest: float, k: int) -> dict[str, float]:
    rho = [1 / CLASSES] * CLASSES
    return {
        "Bao et al., upper": bounds.bao_upper(loss, rho, k, NORM),
        "Bao et al., lower": bounds.bao_lower(lowest, rho, k, NORM),
        "Arora et al.": bounds.arora_upper(loss, CLASSES, k),
        "Nozawa and Sato": bounds.nozawa_sato_upper(loss, CLASSES, k),
    }


def intraclass_deviation(z: np.ndarray, y: np.ndarray) -> float:
    """Arora et al.'s s(f): the mean over classes of √‖Σ_c‖₂ · E‖f(x)‖."""
    parts = [z[y == label] for label in range(CLASSES)]
    norms = [np.linalg.norm(part, axis=1).mean() for part in parts]
    return float(np.mean(np.sqrt([np.linalg.norm(np.cov(p.T), 2) for p in parts]) * norms))


def measured(k: int) -> dict:
    result = run(SETTINGS | {"k": k}, digits := read({"data.name": "digits"}))
    upper, lower = (result.certificate.claim("infonce_loss", side=s) for s in ("upper", "lower"))
    z = result.inputs.embed(result.trained.network, result.inputs.test.examples.x)
    return {
        "m": upper.m,
        "cross-entropy": result.metrics["test"]["cross_entropy"],
        "TOP-1": result.metrics["test"]["top1"],
        "collision": 1 - (1 - 1 / CLASSES) ** k,
        "coverage": bounds.coverage_probability(CLASSES, k + 1),
        "intraclass deviation": intraclass_deviation(z, digits.test.y),
        "certified": theorems(upper.bound, lower.bound, k),
        "measured": theorems(upper.empirical, lower.empirical, k),
    }


def main() -> None:
    rows = {k: measured(k) for k in (1, 2, 4, 9, 16, 32, 64)}
    table = pd.json_normalize(list(rows.values())).set_axis(list(rows)).replace(np.inf, np.nan)
    save("transfer", {str(k): row.dropna().to_dict() for k, row in table.iterrows()})

    figure = Figure(figsize=(11, 3.4), layout="constrained")
    losses, chances, deviation = figure.subplots(1, 3, width_ratios=(2, 1, 1), sharex=True)
    for index, name in enumerate(rows[1]["measured"]):
        losses.plot(table[f"measured.{name}"], "o-", ms=3, color=f"C{index}", label=name)
        losses.plot(table[f"certified.{name}"], "--", color=f"C{index}")
    losses.plot(table["cross-entropy"], "ks-", ms=3, label="the test cross-entropy")
    losses.axhline(np.log(CLASSES), color="0.6", ls=":", label="chance")
    losses.set_yscale("symlog", linthresh=4, linscale=2)
    losses.set_yticks([-2, 0, 2, 4, 100, 10_000], ["−2", "0", "2", "4", "100", "10,000"])
    losses.set(ylabel="nats", title="from the measured loss (solid) and the certified (dashed)")
    losses.legend(frameon=False, fontsize=8)
    chances.plot(table[["collision", "coverage"]], "o-", ms=3, label=["collision", "coverage"])
    chances.legend(frameon=False, fontsize=8)
    chances.set_title("probabilities")
    deviation.plot(table["intraclass deviation"], "ko-", ms=3)
    deviation.set(title="intraclass deviation", ylim=(0, None))
    for axes in figure.axes:
        axes.set(xscale="log", xlabel="K")
        axes.set_xticks(table.index, map(str, table.index))
        axes.minorticks_off()
    figure.savefig(RESULTS / "transfer.png", dpi=100)


if __name__ == "__main__":
    main()
