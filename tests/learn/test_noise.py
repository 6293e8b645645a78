import numpy as np
from scipy import stats

from pbcurl.learn.noise import training_noise


def test_training_noise_is_standard_normal_and_fresh_for_each_key():
    first, second = (training_noise(np.uint32(key), 100_000) for key in ([5, 7], [6, 7]))
    assert stats.kstest(first, "norm").pvalue > 1e-3
    for other in second, np.roll(first, 1):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.015
