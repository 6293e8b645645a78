"""Early stopping, and the validation loss by which a sweep's runs may be ranked."""

import numpy as np
import pytest

from pbcurl.data.readers.arrays import from_arrays
from tests.helpers import blobs, run

OVERFIT = {
    "model.name": "mlp",
    "prior.name": "random",
    "scope": "pool",
    "k": 4,
    "model.hidden": [128],
    "posterior.objective": "paper",
    "posterior.lambda_m": 1e9,
    "posterior.lr": 0.01,
    "posterior.steps": 1000,
    "posterior.validation": 0.2,
    "posterior.patience": 3,
}


@pytest.mark.parametrize(
    ("method", "by"),
    [("pac_bayes", "s-valid"), ("contrastive", "det-valid"), ("supervised", "det-valid")],
)
def test_early_stopping_keeps_the_weights_with_the_least_validation_loss(method, by):
    x_test, y_test = blobs(seed=1)
    dataset = from_arrays(*blobs(), x_test=x_test, y_test=y_test)
    result = run(dataset, OVERFIT | {"method": method, "posterior.stop_by": by})
    losses = [row["validation"] for row in result.history if "validation" in row]
    assert result.history[-1]["step"] < 1000
    assert result.metrics["validation_loss"][by] == pytest.approx(min(losses))
    steps = [row["step"] for row in result.history if "validation" in row]
    assert 12 < steps[-1] - steps[np.argmin(losses)] <= 20  # three epochs of six steps, by tens
    assert result.metrics["test"]["top1"] < 0.25
    assert (result.certificate is None) == (method != "pac_bayes")
