"""Test risks. They play no part in a certificate."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pbcurl.certify.evidence import ClassMeans, Embeddings, Evidence
from pbcurl.certify.plan import Plan
from pbcurl.certify.risks import risks_for
from pbcurl.certify.risks.base import Risk
from pbcurl.certify.terms import Terms
from pbcurl.data.units import Units
from pbcurl.measure.embedding import Embedder
from pbcurl.measure.inputs import Inputs
from pbcurl.models.gaussian import Weights, rounded
from pbcurl.models.layers import Identity
from pbcurl.models.network import CENTRE, SCALE, Network
from pbcurl.models.trained import Trained
from pbcurl.monitor import Monitor
from pbcurl.streams import Stream

Figures = dict[str, float]
_TUPLES = 100_000
_TUPLES_PER_UNIT, _FEWEST_TUPLES = 60, 10_000
_SHOTS, _PICKS = 5, 5


def figures_of(
    risks: Iterable[Risk], evidence: Evidence, n: int, rng: np.random.Generator
) -> Figures:
    """From at most `n` tuples. With few units, more tuples of them would say no more."""
    n = min(n, max(_FEWEST_TUPLES, _TUPLES_PER_UNIT * len(evidence.part.examples.units)))
    return {key: v for risk in risks for key, v in risk.figures(evidence, n, rng).items()}


def test_risks(
    terms: Terms, trained: Trained, inputs: Inputs, seed: int, monitor: Monitor
) -> dict[str, Figures]:
    """Of the exported network, and of the posterior, its mean and the prior's mean."""
    if inputs.test is None:
        return {}
    networks, frozen = {"test": [trained.network]}, trained.prior_network
    if posterior := trained.posterior:
        rng, draws = Stream.EVALUATION.generator(seed, 0), range(terms.sizes.test_draws)
        networks["test_posterior"] = [frozen | rounded(posterior.draw(rng)) for _ in draws]
        networks |= {"test_mean": [frozen | posterior.mean], "test_prior": [frozen]}
    found, done = {}, 0
    with monitor.task("testing", sum(map(len, networks.values()))) as update:
        for name, group in networks.items():
            # Every subject meets the same tuples and picks, so their differences are their own.
            rng, results = Stream.EVALUATION.generator(seed, 1), []
            risks = risks_for(inputs.sample, terms.transfer if name == "test" else None)
            for weights in group:
                results.append(_tested(risks, inputs, weights, rng, seed))
                update(done := done + 1, {})
            found[name] = _mean(results)
    return found


def untrained_risk(plan: Plan, inputs: Inputs, seed: int) -> Figures:
    """The initial weights' empirical risk, where that may be low with no training at all."""
    first, sample = plan.claims[0], inputs.sample
    compared = sample.law.on_labels and first.terms.yardstick
    if compared or first.risk.uses_classifier:
        return {}
    return empirical_risk(plan, inputs, inputs.embed.network.initial, seed)


def empirical_risk(plan: Plan, inputs: Inputs, weights: Weights, seed: int) -> Figures:
    """The first claim's risk on the bound split, for a network that is only a comparison."""
    first = plan.claims[0]
    sampling = first.risk.sampling(inputs.sample, first.terms.sizes, False)
    losses = first.risk.losses(inputs.evidence(weights, inputs.bound), sampling, seed)
    return {first.risk.name: first.offset + losses.estimate("exact").mean}


def input_risks(inputs: Inputs, weights: Weights, seed: int) -> dict[str, Figures]:
    """Of the examples as their own embeddings: standardised by `weights`, and of length 1."""
    inputs = replace(inputs, embed=Embedder(Network(Identity(), norm_bound=1.0)))
    weights = {name: weights[name] for name in (CENTRE, SCALE)}
    risks, rng = risks_for(inputs.sample), Stream.EVALUATION.generator(seed, 1)
    found = {"test_inputs": _tested(risks, inputs, weights, rng, seed)} if inputs.test else {}
    return found | {
        "inputs": figures_of(risks, inputs.evidence(weights, inputs.bound), _TUPLES, rng)
    }


def few_shot_means(z: Embeddings, units: Units, shots: int, rng: np.random.Generator) -> ClassMeans:
    """Class means over `shots` rows of each class, picked at random."""
    rows = units.singletons()
    shuffled = rows.select(np.argsort(rows.labels + rng.random(len(rows)) / 2))
    return shuffled.cut(np.minimum(rows.counts, shots))[0].class_means(z)


def _tested(
    risks: list[Risk], inputs: Inputs, weights: Weights, rng: np.random.Generator, seed: int
) -> Figures:
    """A classifier's risks come twice: the suffix `_mu5` is for means of five examples."""
    assert inputs.test is not None
    classifiers = [risk for risk in risks if risk.uses_classifier]
    if not classifiers:
        return figures_of(risks, inputs.evidence(weights, inputs.test), _TUPLES, rng)
    z, by_class = inputs.embed(weights, inputs.prior.x), inputs.prior.by_class(inputs.prior.units)
    means = by_class.class_means(z)
    evidence = inputs.evidence(weights, inputs.test, lambda: means)
    found = figures_of([risk for risk in risks if risk.primary], evidence, _TUPLES, rng)
    others = [risk for risk in risks if not risk.primary]
    found |= figures_of(others, evidence, _TUPLES, Stream.EVALUATION.generator(seed, 2))
    picks = (evidence.with_means(few_shot_means(z, by_class, _SHOTS, rng)) for _ in range(_PICKS))
    few_shot = _mean([figures_of(classifiers, pick, _TUPLES, rng) for pick in picks])
    return found | {f"{name}_mu5": value for name, value in few_shot.items()}


def _mean(results: Sequence[Figures]) -> Figures:
    return {name: float(np.mean([result[name] for result in results])) for name in results[0]}
