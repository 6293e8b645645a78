"""Bounds on sequences, with and without an asserted dependence."""

import math

import numpy as np
import pytest

from experiments.sequences import MEMORY, moving_averages
from pbcurl.certify.scopes.dependent import Dependent
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.errors import ConfigError
from pbcurl.report.sentences import sentence
from tests.helpers import resolved, run

DEPENDENT = {"scope": "dependent", "dependence.T": MEMORY + 2, "model.hidden": [48]}


@pytest.fixture(scope="module")
def sequences():
    rng = np.random.default_rng(0)
    train, test = moving_averages(80, 1000, rng), moving_averages(40, 1000, rng)
    return from_arrays(**train, **{f"{key}_test": array for key, array in test.items()})


@pytest.mark.parametrize("theorem", ["chi2", "kl"])
def test_dependent_bounds_are_true_and_say_something_where_t_is_true(sequences, theorem):
    result = run(sequences, DEPENDENT | {"theorem": theorem})
    certificate = result.certificate
    claim = certificate.claim("contrastive", "posterior")
    truth = result.metrics["test_posterior"]["contrastive"]
    assert truth < claim.bound < truth + (0.12 if theorem == "chi2" else 0.06)
    assert claim.verdict is None and not certificate.warnings
    assert "if T = 8 is true" in sentence(claim, certificate)
    if theorem == "kl":
        assert claim.m == claim.tuples // 9
        return
    assert [c.subject for c in certificate.claims] == ["posterior"]
    assert claim.divergence == result.trained.posterior.log_chi2(result.trained.prior)
    gap = math.sqrt(17 * math.exp(claim.divergence) / (4 * claim.tuples * claim.theorem_delta))
    assert claim.bound == pytest.approx(claim.empirical_bound + gap)


def test_the_sequence_law_on_new_units_counts_units_and_not_frames(sequences):
    result = run(sequences, {"tuples": "sequence", "method": "holdout", "model.hidden": [48]})
    claim = result.certificate.claim("contrastive")
    assert (claim.law, claim.t, claim.offset) == ("sequence", 3, 0)
    assert claim.m == pytest.approx(40 / 3)
    assert claim.empirical < result.metrics["untrained"]["contrastive"]


def test_a_false_t_is_pointed_out(rng):
    runs_of_30 = np.repeat(rng.integers(2, size=1000), 30).astype(float)
    false, true = (Dependent(asserted=T) for T in (2, 29))
    assert "T = 2 is false" in false.warnings_from(lambda: runs_of_30)[0]
    assert not true.warnings_from(lambda: runs_of_30)
    assert "false for AUSLAN" in false.warnings("auslan")[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scope": "dependent"}, "needs dependence.T"),
        ({"scope": "dependent", "dependence.T": 1}, "at least b=2"),
        ({"dependence.T": 4}, "dependence.T, which needs scope=dependent"),
        ({"theorem": "chi2"}, "needs scope=dependent"),
        (DEPENDENT | {"tuples": "group"}, "needs tuples=sequence"),
        (DEPENDENT | {"dependence.layout": "paper"}, "needs prior=random"),
        (DEPENDENT | {"theorem": "chi2", "method": "holdout"}, "bounds a posterior"),
    ],
)
def test_settings_that_would_leave_t_unpaid_are_refused(sequences, settings, message):
    with pytest.raises(ConfigError, match=message):
        resolved(sequences, settings)
