"""scikit-learn's 8×8 digits (Alpaydin and Kaynak, UCI), which need no download."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pbcurl.data.dataset import Dataset, Examples
from pbcurl.data.split import with_test_share
from pbcurl.monitor import Monitor
from pbcurl.sources.base import Source

_TEST_SHARE = 0.2
_NOTE = "The digits come from 13 writers, so the claims do not extend to other people's writing."


class Digits(Source):
    tuned_on = 0.5

    def read(self, monitor: Monitor) -> Dataset:
        # The file behind `load_digits`: importing scikit-learn takes a tenth of a whole run.
        package = find_spec("sklearn")
        assert package and package.origin
        file = Path(package.origin).parent / "datasets/data/digits.csv.gz"
        table = np.loadtxt(file, delimiter=",")
        x = table[:, :-1].astype(np.float32)
        y = table[:, -1].astype(np.int64)
        everything = Examples(x, y, np.arange(len(y)), classes=10)
        names = tuple(str(digit) for digit in range(10))
        whole = Dataset("digits", everything, None, names, "image", (_NOTE,), salt=0)
        return with_test_share(whole, _TEST_SHARE)
