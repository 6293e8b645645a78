"""The group and augmentation laws, and units that form one stratum."""

import itertools

import numpy as np
import pytest

from pbcurl.data.laws import GroupLaw
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.units import Units
from pbcurl.data.weights import ONE_CLASS
from pbcurl.errors import ConfigError
from pbcurl.report.sentences import sentence
from pbcurl.uses.embed import tuple_losses
from tests.helpers import blobs, divided, run
from tests.priors.helpers import outline_of

AS_THEY_ARE = {"model.name": "identity", "method": "holdout", "prior.steps": 0}


def test_the_group_law_matches_enumeration(rng):
    sizes = np.array([3, 5, 4])
    unit = np.repeat(np.arange(3), sizes)
    z, rows = rng.normal(size=(12, 2)), np.split(np.arange(12), np.cumsum(sizes)[:-1])
    truth = np.mean(
        [
            np.mean(
                [
                    z[a] @ (z[p] + z[q] - z[list(others)].sum(0)) <= 0
                    for a, p, q in itertools.permutations(own, 3)
                    for others in itertools.combinations(other, 2)
                ]
            )
            for own, other in itertools.permutations(rows, 2)
        ]
    )
    tuples = GroupLaw(2, ONE_CLASS).sample(Units.index(0 * unit, unit, 1), 300_000, rng)
    assert tuple_losses(z, tuples, 2).mean() == pytest.approx(truth, abs=0.003)


def test_groups_without_labels_get_the_group_law_and_count_as_units(rng):
    def groups(n):
        unit = np.repeat(np.arange(n), 3 + np.arange(n) % 4)
        return rng.normal(size=(n, 8))[unit] + 0.7 * rng.normal(size=(len(unit), 8)), None, unit

    result = run(from_arrays(*groups(800), *groups(3000)))
    assert [(c.risk, c.law, c.m) for c in result.certificate.claims] == [
        ("contrastive", "group", 200)
    ] * 2
    truth = result.metrics["test"]["contrastive"]
    assert truth < result.certificate.claim("contrastive").bound < truth + 0.1


def test_the_augmentation_claim_is_about_fresh_views(rng):
    settings = AS_THEY_ARE | {
        "augment.noise": 1.0,
        "augment.mask": 0,
        "monte_carlo.tuples": 400_000,
    }
    certificate = run(from_arrays(rng.normal(size=(5000, 6))), settings).certificate
    own, other = rng.normal(size=(2, 200_000, 6))
    anchor, positives, negatives = (
        x + rng.normal(size=x.shape) / np.sqrt(views)
        for x, views in ((own, 1), (own, 2), (other, 2))
    )
    truth, (claim,) = np.mean((anchor * (positives - negatives)).sum(1) <= 0), certificate.claims
    assert (claim.law, claim.m, certificate.data.views["noise"]) == ("augmentation", 2000, 1)
    assert claim.empirical == pytest.approx(truth, abs=0.012)
    assert truth < claim.bound < truth + 0.04


def test_training_on_views_reads_no_labels_and_no_bound_split(rng):
    x, y = blobs()
    settings = {"tuples": "augmentation", "rho": "population", "prior.refit": False}
    result = run(from_arrays(x, y, x_test=x, y_test=y), settings)
    x[divided(from_arrays(x), settings).split.bound.rows] += 1
    unlabelled = run(from_arrays(x), settings)
    np.testing.assert_equal(result.trained.prior_network, unlabelled.trained.prior_network)
    claim = result.certificate.claim("contrastive")
    assert claim.empirical < result.metrics["untrained"]["contrastive"]
    assert result.metrics["test"]["contrastive"] < claim.bound < 0.4


def test_one_stratum_covers_the_populations_own_mix(rng):
    def population(n):
        y = rng.choice(3, n, p=[0.8, 0.15, 0.05])
        return np.eye(3)[y] + np.array([0.2, 0.8, 1.5])[y, None] * rng.normal(size=(n, 3)), y

    (x, y), (x_test, y_test) = population(3000), population(100_000)
    result = run(from_arrays(x, y, None, x_test, y_test), AS_THEY_ARE | {"rho": "population"})
    claim = result.certificate.claim("top1")
    truth = np.mean((x_test @ result.exported.fitter.class_means.T).argmax(1) != y_test)
    assert result.metrics["test"]["top1"] == pytest.approx(truth, abs=1e-4)
    assert truth < claim.bound < truth + 0.03 and (claim.m, claim.rho) == (2400, (1,))
    assert claim.chance == pytest.approx(0.2, abs=0.04)
    assert "their own mix of classes" in sentence(claim, result.certificate)


def test_groups_that_span_classes_are_one_stratum_and_each_row_keeps_its_label():
    x, y = blobs(each=200)
    groups = np.minimum(np.arange(len(y)) // 4, 249)  # the last one is large
    dataset = from_arrays(x, y, groups)
    result = run(dataset)
    assert [(c.risk, c.m) for c in result.certificate.claims] == [
        (risk, 125) for risk in ("avg2", "top1", "top5")
    ]
    assert 0.05 < result.certificate.claim("top1").empirical < 0.2
    assert "span classes" in outline_of(dataset)
    plain, rows = run(dataset, AS_THEY_ARE), divided(dataset, AS_THEY_ARE).split.bound.rows
    wrong = ((x @ plain.exported.fitter.class_means.T).argmax(1) != y)[rows]
    by_unit = [wrong[groups[rows] == group].mean() for group in set(groups[rows])]
    assert plain.certificate.claim("top1").empirical == pytest.approx(np.mean(by_unit))
    for law in "class", "sequence":
        with pytest.raises(ConfigError, match="span several"):
            divided(dataset, {"tuples": law})
