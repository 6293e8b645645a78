"""Test risks."""

import pytest

from tests.helpers import blobs
from tests.uses.helpers import fit


@pytest.mark.parametrize("first_class", [2, 4])
def test_a_test_set_with_new_classes_gets_the_figures_that_apply(first_class, tmp_path):
    (x, y), (x_test, y_test) = blobs(4), blobs(8, seed=1)
    given = {"x_test": x_test[y_test >= first_class], "y_test": y_test[y_test >= first_class]}
    run = fit(x, y, claims=["contrastive", "top1", "miss1"], out=tmp_path, **given)
    alone = fit(*blobs(8, seed=2), x_test=x_test, y_test=y_test)
    assert run.metrics["test_new"].keys() == {"contrastive"} and run.verify(x, y, **given)
    shift = (1 / 4 - 1 / 8) / 2  # of the floor, from eight classes to four
    expected = alone.metrics["test"]["contrastive"] + shift
    assert run.metrics["test_new"]["contrastive"] == pytest.approx(expected, abs=0.03)
    assert ("top1" in run.metrics["test"]) == (first_class < 4)
