"""Planning claims, with no network."""

import math
from dataclasses import replace

import pytest

from pbcurl import bounds
from pbcurl.certify.claim_settings import ClaimSettings, Subject
from pbcurl.certify.ledger import WHOLE
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.pipeline.certification import plan_claims
from tests.certify.helpers import KL, plan_of
from tests.helpers import blobs, sample_of, settled


def test_claims_that_the_data_cannot_carry_are_dropped_with_the_reason():
    plan = plan_of(KL, sample_of([50, 4, 50]), {})
    assert [claim.risk.name for claim in plan.claims] == ["avg2", "top1"]
    assert "needs 5 units" in plan.dropped[0] and "'class 1' (4)" in plan.dropped[0]
    assert "6 classes" in plan.dropped[1]


def test_only_the_kl_form_needs_the_whole_m():
    plans = (
        plan_of(ClaimSettings(0.05, name), sample_of([12] * 95), {}) for name in ("kl", "catoni")
    )
    assert [plan.claims[1].m for plan in plans] == [190, 228]


@pytest.mark.parametrize(
    ("each", "settings", "theorem"),
    [
        (60, {}, "catoni"),
        (60, {"prior.name": "random"}, "kl"),
        (60, {"prior.validation": 0}, "kl"),
        (5, {}, "kl"),  # too few for a validation share
        (60, {"prior.name": "random", "theorem": "catoni"}, "catoni"),
    ],
)
def test_the_settings_name_the_theorem_that_the_claims_use(each, settings, theorem):
    config, data = settled(from_arrays(*blobs(each=each)), settings | {"scope": "pool"})
    plan = plan_claims(config, data)
    assert {config.claims.theorem, *(claim.theorem.name for claim in plan.claims)} == {theorem}


def test_the_named_claims_alone_share_delta():
    settings = ClaimSettings(0.05, "betting", names=("top1", "top5"))
    plan = plan_of(settings, sample_of([50] * 3), {})
    assert [(claim.risk.name, claim.parts) for claim in plan.claims] == [("top1", WHOLE)]
    assert [note.id for note in plan.dropped] == ["too-few-classes"]
    plan = plan_of(replace(settings, names=("contrastive",)), sample_of([50] * 3), {})
    assert [claim.subject for claim in plan.claims] == [Subject.POSTERIOR, Subject.DRAW]
    assert not plan.dropped


@pytest.mark.parametrize(
    ("sample", "exported", "theorems"),
    [
        (sample_of([90, 10]), Subject.PRIOR, ["betting", "binomial", "binomial"]),
        (sample_of([90, 50, 10]), Subject.PRIOR, ["betting", "betting", "binomial"]),
        (sample_of([90, 10], single_rows=False), Subject.PRIOR, ["betting"] * 3),
        (sample_of([90, 10], rho="uniform"), Subject.PRIOR, ["betting"] * 3),  # n/m = 5
        (sample_of([90, 10]), Subject.DRAW, ["betting"] * 4),
    ],
)
def test_the_binomial_needs_a_coin_and_a_network_that_never_saw_it(sample, exported, theorems):
    plan = plan_of(ClaimSettings(0.05, "betting"), sample, {}, exported)
    assert [claim.theorem.name for claim in plan.claims] == theorems


@pytest.mark.parametrize("forecast", [{}, {"top1": 0.0}, {"top1": 0.1}, {"top1": 0.7}])
@pytest.mark.parametrize("risk", [0.0, 0.03, 0.1, 0.5])
def test_a_poor_forecast_costs_the_mixture_only_a_few_nats(forecast, risk):
    settings = ClaimSettings(0.05, "betting", names=("top1",))
    (claim,) = plan_of(settings, sample_of([500, 500]), forecast).claims
    bound, nats = claim.theorem.foresee(risk, 0, 1000, 0.05), 1 if risk in forecast.values() else 3
    assert bounds.holdout_bound(risk, 1000, 0.05) < bound
    assert bound < bounds.holdout_bound(risk, 1000, 0.05 / math.exp(nats + 0.8))


def test_chance_is_the_best_blind_guess():
    chances = {c.risk.name: c.chance for c in plan_of(KL, sample_of([90, 10]), {}).claims}
    assert chances == pytest.approx({"contrastive": 0.5, "avg2": 0.1, "top1": 0.1})
