"""Try settings without touching the bound split or the test set.

    python -m experiments.tune "data.name=auslan prior.share=0.6" "" "prior.lr=0.01"

The first argument holds the common settings, and each further one a variant. The data is cut down
to the share of each class that tuning may see, and `prior.share` then divides that in two again.
The bounds printed are for comparing variants, and certify nothing.
"""

import sys
import time
from dataclasses import replace

from experiments.common import parse_settings, run
from pbcurl.config import build_config
from pbcurl.config.recipes import TUNED_ON
from pbcurl.data.dataset import Dataset
from pbcurl.data.readers import read_dataset
from pbcurl.data.split import Shares, deal


def visible_part(whole: Dataset) -> Dataset:
    """What tuning may see: the head of each class, and no test set."""
    visible = deal(whole, Shares(TUNED_ON[whole.name])).prior
    return replace(whole, train=whole.train.take(visible).loaded(), test=None)


def main(common: str, *variants: str) -> None:
    settings = parse_settings(common.split())
    dataset = visible_part(read_dataset(build_config(settings).data))
    for variant in variants or ("",):
        began = time.monotonic()
        result = run(settings | parse_settings(variant.split()), dataset)
        print(f"{variant or 'defaults'}: {time.monotonic() - began:.0f} s")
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
