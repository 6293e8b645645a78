"""Claims from a plan and its measurements, with no network."""

import math

import pytest

from pbcurl.certify.certificate import Certificate, Population
from pbcurl.certify.claim_settings import Subject
from pbcurl.certify.claims import make_claims
from pbcurl.certify.scopes.pool import Pool
from pbcurl.report.sentences import confidence, sentence
from tests.certify.helpers import KL, measured_as, plan_of
from tests.helpers import sample_of


def test_five_tuples_at_a_tiny_delta_are_no_better_than_chance():
    plan = plan_of(KL, sample_of([9, 9], scope=Pool(), tuples=5), {})
    claims, ledger = make_claims(plan, measured_as(plan, 0.0), 1e-6)
    data = Population("blobs", "", "example", False, ("a", "b"), (1, 1), (9, 9), (9, 9), None)
    said = sentence(claims[1], Certificate(1e-6, claims, ledger, data, (), (), ()))
    assert said.startswith("With 99.9999% confidence") and said.endswith("no better than chance.")
    assert confidence(1e-30) == f"99.{'9' * 28}%"
    with pytest.raises(ValueError, match="NaN"):
        make_claims(plan, measured_as(plan, 0.0, {Subject.DRAW: math.nan}), 0.05)
