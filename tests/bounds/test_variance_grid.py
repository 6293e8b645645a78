import math

import pytest

from pbcurl import bounds


def test_the_variance_grid():
    assert bounds.grid_penalty(1) - math.log(0.05) == pytest.approx(math.log(math.pi**2 / 0.3))
    assert 0.999 < sum(math.exp(-bounds.grid_penalty(j)) for j in range(1, 5000)) < 1
    assert math.exp(2 * bounds.grid_log_std(300)) == pytest.approx(0.1 * math.exp(-3))
    assert bounds.grid_index(bounds.grid_log_std(7)) == pytest.approx(7)
    for off_grid in 0, 0.5, 2.5, math.nan:
        with pytest.raises(ValueError):
            bounds.grid_penalty(off_grid)
