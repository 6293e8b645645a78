"""The words for what the prior read."""

import numpy as np
import pytest

from pbcurl.config.schema import given_settings
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.pipeline.certification import prior_read
from pbcurl.pipeline.train import prepare, resolve_for
from tests.helpers import blobs


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"prior.name": "random"}, "no label and no pair"),
        ({"model._target_": "a.b", "prior.name": "given"}, "beyond what your model came with"),
        ({"tuples": "sequence"}, "follow each other, and no label"),
        ({"tuples": "sequence", "augment.offset": 1.0}, "follow each other"),
    ],
)
def test_what_the_prior_read_is_not_understated(settings, said):
    x, y = blobs(each=120)
    order = np.argsort(y, kind="stable")
    dataset = from_arrays(x[order], y[order], np.arange(len(y)) // 12)
    resolved = resolve_for(given_settings({"data.name": "python"} | settings), dataset)
    assert prior_read(*prepare(resolved, dataset)).endswith(said)
