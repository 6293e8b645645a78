import numpy as np
from sklearn.datasets import load_digits

from pbcurl.monitor import Monitor
from pbcurl.sources.digits import Digits


def test_the_digits_are_scikit_learns():
    dataset, (x, y) = Digits().read(Monitor()), load_digits(return_X_y=True)
    ours = np.vstack([np.c_[part.x[:], part.y] for part in (dataset.train, dataset.test)])
    np.testing.assert_array_equal(np.unique(ours, axis=0), np.unique(np.c_[x, y], axis=0))
