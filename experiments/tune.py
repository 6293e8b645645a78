"""Try settings without touching the bound split or the test set.

    python -m experiments.tune "data.name=auslan prior.share=0.6" "" "prior.lr=0.01"

The first argument holds the common settings, and each further one a variant. The data is cut down
to the share of each class that tuning may see, and `prior.share` then divides that in two again.

Under `model=features` that share is small, and what a posterior can afford depends on the size of
the bound split. So there the share is repeated until it is as large as the data.

The bounds printed are for comparing variants, and certify nothing.
"""

import sys
import time
from dataclasses import replace

import numpy as np

from experiments.common import parse_settings, run
from pbcurl.config import build_config
from pbcurl.config.tuned import FEATURES_TUNED_ON, TUNED_ON
from pbcurl.data.dataset import Dataset
from pbcurl.data.readers import read_dataset
from pbcurl.data.split import Shares, deal
from pbcurl.data.units import ranks_within


def visible_part(whole: Dataset) -> Dataset:
    """What tuning may see: the head of each class, and no test set."""
    visible = deal(whole, Shares(TUNED_ON[whole.name])).prior
    return replace(whole, train=whole.train.take(visible).loaded(), test=None)


def repeated_part(whole: Dataset) -> Dataset:
    """Likewise for `model=features`, repeated until each class has its true number of units.

    A fifth of it is kept back as a test set, since the repeats flatter every bound.
    """
    visible, units = deal(whole, Shares(FEATURES_TUNED_ON[whole.name])).prior, whole.train.units
    test, visible = visible.cut(visible.counts // 5)
    place = np.remainder(ranks_within(units.counts), visible.counts[units.labels])
    repeated = visible.select(visible.first_unit[units.labels] + place)
    train, kept = (whole.train.take(part).loaded() for part in (repeated, test))
    return replace(whole, train=train, test=kept or None)


def main(common: str, *variants: str) -> None:
    settings = parse_settings(common.split())
    config = build_config(settings)
    part = repeated_part if config.model.name == "features" else visible_part
    dataset = part(read_dataset(config.data))
    for variant in variants or ("",):
        began = time.monotonic()
        result = run(settings | parse_settings(variant.split()), dataset)
        print(f"{variant or 'defaults'}: {time.monotonic() - began:.0f} s")
        for key in result.metrics.keys() & {"prior", "test_posterior"}:
            print(f"  {key}:", *(f"{k} {v:.4f}" for k, v in result.metrics[key].items()))
        for claim in result.certificate.claims:
            prior = claim.holdout or claim
            print(
                f"  {claim.subject:9} {claim.risk:11} bound {claim.bound:.4f}  "
                f"empirical {claim.empirical:.4f}  nats {claim.divergence:7.2f}  "
                f"prior {prior.empirical:.4f}  hold-out {prior.bound:.4f}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
