"""The certificate against the number of labels, for four priors.

    python -m experiments.priors

The labelled data is a part of the digits' training set, and all of that set is the unlabelled file.
The four share one network and one split.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common import RESULTS, read, run, save
from pbcurl.data.readers.arrays import from_arrays

PRIORS = {"random": "random", "autoencoder": "autoencoder", "pretext": "pretext"}
PRIORS |= {"contrastive": "learned"}
COMMON = {"data.name": "python", "seed": 1, "prior.share": 0.3, "prior.validation": 0}
COMMON |= {
    "model.name": "mlp",
    "model.hidden": [128],
    "model.dim": 32,
    "prior.steps": 1000,
    "prior.lr": 0.003,
    "posterior.steps": 500,
    "posterior.batch": 192,
}
COMMON |= {"monte_carlo.draws": 1000, "monte_carlo.tuples": 100_000, "monte_carlo.test_draws": 1}


def main() -> None:
    digits, rows = read({"data.name": "digits"}), []
    train, test = digits.train, digits.test
    with tempfile.TemporaryDirectory() as folder:
        np.save(extra := Path(folder, "all.npy"), train.x)
        for each in 7, 14, 35, 100:
            few = train.take(train.units.cut(np.full(train.classes, each))[0]).loaded()
            dataset = from_arrays(few.x, few.y, None, test.x, test.y)
            for name, prior in PRIORS.items():
                own = {"prior.unlabelled": str(extra)} if name in ("autoencoder", "pretext") else {}
                result = run(COMMON | {"prior.name": prior} | own, dataset)
                claim, tested = result.certificate.claim("top1"), result.metrics["test"]["top1"]
                row = {"prior": name, "labels": len(few), "bound": claim.bound, "test": tested}
                rows.append(row | {"nats": claim.divergence})
                print(rows[-1], flush=True)
    save("priors", {"top1": rows})

    figure, table = Figure(figsize=(8, 3.2), layout="constrained"), pd.DataFrame(rows)
    titles = {"bound": "certified TOP-1", "test": "test TOP-1"}
    for axes, (key, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        for name, own in table.groupby("prior", sort=False):
            axes.plot(own.labels, own[key], "o-", ms=4, label=name)
        axes.set(xscale="log", xlabel="labelled examples", title=title, ylim=(0, 1))
        axes.set_xticks(own.labels, map(str, own.labels))
        axes.minorticks_off()
    axes.legend(title="prior", frameon=False)
    figure.savefig(RESULTS / "priors.png", dpi=100)


if __name__ == "__main__":
    main()
