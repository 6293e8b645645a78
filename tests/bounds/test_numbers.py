import math

import pytest

from pbcurl import bounds


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (bounds.kl_inverse, (0.1, 0.1)),
        (bounds.kl_bound, (0.1, 1, 100, 0.05)),
        (bounds.catoni_bound, (0.1, 1, 100, 0.05, 0.5)),
        (bounds.best_catoni_lambda, (0.1, 1, 100, 0.05)),
        (bounds.holdout_bound, (0.1, 100, 0.05)),
        (bounds.bernstein_mean_bound, (0.1, 0.01, 100, 0.05)),
        (bounds.gaussian_kl, (0, 0, 0, 0)),
        (bounds.gaussian_log_ratio, (0, 0, 0, 0, 0)),
    ],
)
def test_a_nan_ingredient_is_an_error(function, arguments):
    for position in range(len(arguments)):
        with pytest.raises(ValueError):
            function(*arguments[:position], math.nan, *arguments[position + 1 :])
