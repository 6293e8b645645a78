"""How well a bound ranks AUSLAN runs by their test risk, beside the two validation losses.

    python -m experiments.ranking DATA_ROOT

One sweep under scope `unseen`, into runs/ranking. Repeat the command to resume it.
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from experiments.common import RESULTS, save
from pbcurl.store.folder import RunFolder
from pbcurl.store.selection import CRITERIA, select

SWEEP = Path("runs/ranking")
WORDS = [
    "data=auslan",
    "seed=1",
    "posterior.validation=0.125",
    "posterior.steps=100",
    "monte_carlo.draws=2000",
    "monte_carlo.tuples=200000",
    "monte_carlo.test_draws=1",
    "prior.lr=0.0003,0.003,0.03",
    "prior.steps=30,150,600",
    "augment.offset=0,1.3",
]


def main(root: str) -> None:
    words = ["train", "-m", *WORDS, f"data.root={root}", f"out={SWEEP}"]
    subprocess.run([sys.executable, "-m", "pbcurl", *words], check=True)
    table = pd.DataFrame(
        {
            by: {c.run: c.score for c in select(SWEEP, by, "contrastive", "network", None).ranking}
            for by in CRITERIA
        }
    )
    tests = (RunFolder(SWEEP / run).read_json("metrics.json")["test"] for run in table.index)
    table["test"] = [figures["contrastive"] for figures in tests]

    figure, summary = Figure(figsize=(9, 3), layout="constrained"), {}
    for by, axes in zip(CRITERIA, figure.subplots(1, 3, sharey=True), strict=True):
        rank, winner = table[by].corr(table["test"], "spearman"), table.loc[table[by].idxmin()]
        summary[by] = {"spearman": rank, "test risk of the winner": winner["test"]}
        axes.scatter(table[by], table["test"], s=18)
        axes.scatter(winner[by], winner["test"], s=110, fc="none", ec="C3", label="chosen")
        axes.set(xlabel=by, title=f"Spearman's ρ = {rank:.2f}")
    figure.axes[0].set_ylabel("test contrastive risk")
    figure.axes[0].legend(frameon=False)
    figure.savefig(RESULTS / "ranking.png", dpi=110)
    save("ranking", summary | {"runs": table.to_dict("index")})


if __name__ == "__main__":
    main(*sys.argv[1:])
