import pytest

from pbcurl import bounds
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.report.anatomy import advice, formulas, parts, with_more_data
from pbcurl.store.folder import RunFolder
from tests.helpers import blobs, run


@pytest.mark.parametrize("method", ["pac_bayes", "holdout"])
def test_the_parts_of_the_new_forms_add_up_too(method):
    settings = {"method": method, "prior.refit": False}
    claims = run(from_arrays(*blobs()), settings).certificate.claims
    for claim in claims:
        sizes = parts(claim)
        assert sum(sizes.values()) == pytest.approx(claim.bound) and min(sizes.values()) > -1e-9
        assert claim.empirical < with_more_data(claim, 4) < claim.bound
    assert "the betting form" in formulas(claims)[0]
    assert ("For TOP-1, TOP-5: the exact binomial" in formulas(claims)[-1]) == (method == "holdout")


def test_a_bounds_parts_add_up_and_more_data_lowers_it(sweep):
    claim = RunFolder(sweep / "1").read_certificate().claim("top1")
    sizes = parts(claim)
    assert sum(sizes.values()) == pytest.approx(claim.bound) and min(sizes.values()) >= 0
    alone = bounds.kl_bound(claim.empirical, 0, claim.m, claim.delta)
    assert sizes["divergence"] == pytest.approx(claim.bound - alone) and sizes["divergence"] > 0
    assert f"the {max(sizes, key=sizes.get)} for TOP-1" in advice([claim])[0]
    fourfold = bounds.kl_bound(claim.empirical, claim.divergence, 4 * claim.m, claim.delta)
    assert with_more_data(claim, 4) == pytest.approx(fourfold)
