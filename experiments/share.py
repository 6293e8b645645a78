"""Which `prior.share` gives the lowest bounds, judged inside the prior split.

    python -m experiments.share DATA_ROOT [digits auslan]

A larger share lowers the risk and leaves a smaller m. The first effect is measured by training on
parts of the data that tuning may see, and extended as a + b/n. The second is projected from the
claims of one run on that same data.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from experiments.common import read, run, save
from experiments.tune import visible_part
from pbcurl.report.anatomy import with_more_data

SHARES = (0.42, 0.5, 0.58, 0.67, 0.75)
FOLDS = 4
RISKS = ["contrastive", "avg2", "top1", "top5"]


def learning_curve(settings: dict, dataset, sizes: np.ndarray) -> pd.DataFrame:
    """Test risks by the prior's units in a class. Each fold of the units is the test set once."""
    units, rows = dataset.train.units, []
    rank = np.arange(len(units)) - units.first_unit[units.labels]
    for fold in range(FOLDS):
        test, rest = (units.select(np.flatnonzero((rank % FOLDS == fold) == x)) for x in (1, 0))
        for size in sizes:  # and one unit more, since a run needs a bound split
            train = rest.cut(np.minimum(rest.counts, size + 1))[0]
            parts = {"train": dataset.train.take(train), "test": dataset.train.take(test)}
            quick = {"method": "holdout", "prior.validation": 0, "prior.share": 0.99}
            tested = run(settings | quick, replace(dataset, **parts)).metrics["test"]
            rows.append({"size": size} | {risk: tested[risk] for risk in RISKS})
    return pd.DataFrame(rows).groupby("size").mean()


def main(root: str, *names: str) -> None:
    for name in names or ("digits", "auslan"):
        settings = {"data.name": name, "data.root": root}
        whole = read(settings)
        visible, each = visible_part(whole), whole.train.units.counts.mean()
        largest = visible.train.units.counts.min() * (FOLDS - 1) // FOLDS - 1
        curve = learning_curve(settings, visible, np.array([2, 3, 4]) * largest // 4)
        slope, limit = np.polyfit(1 / curve.index, curve, 1)
        certificate = run(settings | {"prior.share": 0.58}, visible).certificate
        measured, table = np.mean(certificate.data.bound_units), {}
        for share in SHARES:
            claims, factor = map(certificate.claim, RISKS), (1 - share) * each / measured
            slack = [with_more_data(claim, factor) - claim.empirical for claim in claims]
            table[share] = dict(zip(RISKS, limit + slope / (share * each) + slack, strict=True))
        print(name, curve.round(4), pd.DataFrame(table).T.round(4), sep="\n")
        save("share", {name: {"test risks": curve.to_dict("index"), "projected bounds": table}})


if __name__ == "__main__":
    main(*sys.argv[1:])
