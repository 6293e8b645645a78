"""Planning claims and bounding them, with no network."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from pbcurl import bounds
from pbcurl.certify.certificate import Certificate, Population
from pbcurl.certify.claims import Ingredients, make_claims
from pbcurl.certify.estimate import Estimate, Measurement
from pbcurl.certify.ledger import WHOLE, Ledger, apportion
from pbcurl.certify.plan import make_plan
from pbcurl.certify.risks import RISKS
from pbcurl.certify.risk import Risk
from pbcurl.certify.scopes import SCOPES
from pbcurl.certify.scopes.pool import Pool
from pbcurl.certify.claim_settings import Subject, ClaimSettings
from pbcurl.certify.theorems import THEOREMS
from pbcurl.certify.theorems.kl import KlForm
from pbcurl.config import build_config
from pbcurl.config.assemble import terms_for
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.errors import ConfigError
from pbcurl.priors import PRIORS
from pbcurl.report.sentences import confidence, sentence
from tests.helpers import blobs, sample_of, settled

KL = ClaimSettings(0.05, "kl")
NO_NATS = {Subject.POSTERIOR: 0, Subject.DRAW: 0}


def measured_as(plan, risk, divergences=NO_NATS):
    found = {c.key: Measurement(Estimate(risk)) for c in plan.measured}
    return Ingredients(found, divergences)


def test_claims_that_the_data_cannot_carry_are_dropped_with_the_reason():
    plan = make_plan(KL, sample_of([50, 4, 50]), {})
    assert [claim.risk.name for claim in plan.claims] == ["avg2", "top1"]
    assert "needs 5 units" in plan.dropped[0] and "'class 1' (4)" in plan.dropped[0]
    assert "6 classes" in plan.dropped[1]


def test_only_the_kl_form_needs_the_whole_m():
    plans = (make_plan(ClaimSettings(0.05, name), sample_of([12] * 95), {}) for name in ("kl", "catoni"))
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
    config, division = settled(from_arrays(*blobs(each=each)), settings | {"scope": "pool"})
    plan = make_plan(terms_for(config), division.sample, {})
    assert {config.theorem, *(claim.theorem.name for claim in plan.claims)} == {theorem}


def test_the_named_claims_alone_share_delta():
    terms = ClaimSettings(0.05, "betting", claims=("top1", "top5"))
    plan = make_plan(terms, sample_of([50] * 3), {})
    assert [(claim.risk.name, claim.parts) for claim in plan.claims] == [("top1", WHOLE)]
    assert [note.id for note in plan.dropped] == ["too-few-classes"]
    plan = make_plan(replace(terms, claims=("contrastive",)), sample_of([50] * 3), {})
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
    plan = make_plan(ClaimSettings(0.05, "betting", exported), sample, {})
    assert [claim.theorem.name for claim in plan.claims] == theorems


@pytest.mark.parametrize("forecast", [{}, {"top1": 0.0}, {"top1": 0.1}, {"top1": 0.7}])
@pytest.mark.parametrize("risk", [0.0, 0.03, 0.1, 0.5])
def test_a_poor_forecast_costs_the_mixture_only_a_few_nats(forecast, risk):
    terms = ClaimSettings(0.05, "betting", claims=("top1",))
    (claim,) = make_plan(terms, sample_of([500, 500]), forecast).claims
    bound, nats = claim.theorem.foresee(risk, 0, 1000, 0.05), 1 if risk in forecast.values() else 3
    assert bounds.holdout_bound(risk, 1000, 0.05) < bound
    assert bound < bounds.holdout_bound(risk, 1000, 0.05 / math.exp(nats + 0.8))


def test_chance_is_the_best_blind_guess():
    chances = {c.risk.name: c.chance for c in make_plan(KL, sample_of([90, 10]), {}).claims}
    assert chances == pytest.approx({"contrastive": 0.5, "avg2": 0.1, "top1": 0.1})


def test_five_tuples_at_a_tiny_delta_are_no_better_than_chance():
    plan = make_plan(KL, sample_of([9, 9], scope=Pool(), tuples=5), {})
    claims, ledger = make_claims(plan, measured_as(plan, 0.0), 1e-6)
    data = Population("blobs", "", "example", False, ("a", "b"), (1, 1), (9, 9), (9, 9), None)
    said = sentence(claims[1], Certificate(1e-6, claims, ledger, data, (), (), ()))
    assert said.startswith("With 99.9999% confidence") and said.endswith("no better than chance.")
    assert confidence(1e-30) == f"99.{'9' * 28}%"
    with pytest.raises(ValueError, match="NaN"):
        make_claims(plan, measured_as(plan, 0.0, {Subject.DRAW: math.nan}), 0.05)


def test_the_ledger_cannot_be_overdrawn():
    ledger = Ledger(0.05)
    spent = [ledger.spend("id", "claim", parts) for parts in apportion([1, 1e-12, 3, 7])]
    assert min(spent) > 0 and 0.04999 < sum(spent) <= 0.05
    for parts in WHOLE // 1000, 0, -1:
        with pytest.raises(ValueError):
            ledger.spend("id", "one more", parts)


@pytest.mark.parametrize("table", [THEOREMS, RISKS, SCOPES, PRIORS])
def test_an_unknown_name_is_an_error(table):
    with pytest.raises(ConfigError, match=f"there is no {table.idea} 'new'"):
        table["new"]


def test_a_new_risk_must_say_how_many_units_it_uses():
    assert "t" in Risk.__abstractmethods__


def test_a_new_theorem_is_one_class_and_one_entry(monkeypatch):
    @dataclass(frozen=True)
    class McAllester(KlForm):
        name, family = "mcallester", ("mcallester", "holdout")

        def bound(self, means, divergence, m, delta):
            return bounds.mcallester_bound(means[0], divergence, m, delta)

    monkeypatch.setitem(THEOREMS, McAllester.name, McAllester)
    terms = terms_for(build_config({"theorem": "mcallester"}))
    plan = make_plan(terms, sample_of([4, 500]), {})
    claim = make_claims(plan, measured_as(plan, 0.1), 0.05)[0][-1]
    expected = bounds.mcallester_bound(0.1, 0, 504, claim.delta)
    assert (claim.theorem, claim.bound) == ("mcallester", pytest.approx(expected))
    assert claim.holdout.theorem == "holdout"


def test_no_package_asks_which_theorem_scope_or_prior_it_holds():
    names = "|".join({*THEOREMS, *SCOPES, *PRIORS} - {"holdout", "supervised"})  # also `method`s
    comparison = re.compile(rf'(==|!=|\bin) \(?"({names})"')
    root = Path(bounds.__file__).parents[1]
    asking = {p.name for p in root.rglob("*.py") if comparison.search(p.read_text("utf-8"))}
    # The first is frozen. The others mean the divergence or the Monte Carlo method called kl.
    assert asking == {"format1.py", "conflicts.py", "weights.py", "estimate.py", "selection.py"}
