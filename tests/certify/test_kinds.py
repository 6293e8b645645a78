"""Each kind of theorem, risk, scope and prior keeps its knowledge to itself."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from pbcurl import bounds
from pbcurl.certify.claim_settings import ClaimSettings
from pbcurl.certify.claims import make_claims
from pbcurl.certify.risk import Risk
from pbcurl.certify.scopes import SCOPES
from pbcurl.certify.theorems import THEOREMS
from pbcurl.certify.theorems.kl import KlForm
from pbcurl.errors import ConfigError
from pbcurl.priors import PRIORS
from pbcurl.uses import USES, statement_of
from tests.certify.helpers import measured_as, plan_of
from tests.helpers import sample_of


@pytest.mark.parametrize(
    ("find", "idea"),
    [
        (THEOREMS.__getitem__, "theorem"),
        (statement_of, "risk"),
        (SCOPES.__getitem__, "scope"),
        (PRIORS.__getitem__, "prior"),
        (USES.__getitem__, "use"),
    ],
)
def test_an_unknown_name_is_an_error(find, idea):
    with pytest.raises(ConfigError, match=f"there is no {idea} 'new'"):
        find("new")


def test_a_new_risk_must_say_how_many_units_it_uses():
    assert "t" in Risk.__abstractmethods__


def test_a_new_theorem_is_one_class_and_one_entry(monkeypatch):
    @dataclass(frozen=True)
    class McAllester(KlForm):
        name, family = "mcallester", ("mcallester", "holdout")

        def bound(self, means, divergence, m, delta):
            return bounds.mcallester_bound(means[0], divergence, m, delta)

    monkeypatch.setitem(THEOREMS, McAllester.name, McAllester)
    settings = ClaimSettings(0.05, "mcallester")
    plan = plan_of(settings, sample_of([4, 500]), {})
    claim = make_claims(plan, measured_as(plan, 0.1), 0.05)[0][-1]
    expected = bounds.mcallester_bound(0.1, 0, 504, claim.delta)
    assert (claim.theorem, claim.bound) == ("mcallester", pytest.approx(expected))
    assert claim.holdout.theorem == "holdout"


def test_no_package_asks_which_theorem_scope_or_prior_it_holds():
    names = "|".join({*THEOREMS, *SCOPES, *PRIORS} - {"holdout", "supervised"})  # also `method`s
    comparison = re.compile(rf'(==|!=|\bin) \(?"({names})"')
    root = Path(bounds.__file__).parents[1]
    asking = {p.name for p in root.rglob("*.py") if comparison.search(p.read_text("utf-8"))}
    frozen = {"format1.py", "format2.py"}
    # These mean the divergence or the Monte Carlo method called kl.
    assert asking - frozen <= {"pac_bayes.py", "weights.py", "estimate.py", "selection.py"}
