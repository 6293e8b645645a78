"""Test risks. They play no part in a certificate."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pbcurl.certify.evidence import Evidence
from pbcurl.certify.plan import Plan
from pbcurl.certify.risks import risks_for
from pbcurl.certify.risks.base import Risk
from pbcurl.certify.terms import Terms
from pbcurl.data.units import Units
from pbcurl.data.weights import ClassWeights
from pbcurl.measure.embedding import Embedder
from pbcurl.measure.inputs import Inputs
from pbcurl.models.gaussian import Weights, rounded
from pbcurl.models.layers import Identity
from pbcurl.models.network import CENTRE, SCALE, Network
from pbcurl.models.trained import Trained
from pbcurl.monitor import Monitor
from pbcurl.streams import Stream
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.scores import Embeddings
from pbcurl.uses.tools import Tools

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
    terms: Terms, trained: Trained, inputs: Inputs, exported: Tools, seed: int, monitor: Monitor
) -> dict[str, Figures]:
    """Of the exported network, and of the posterior, its mean and the prior's mean."""
    found = {"test_new": _on_new_classes(inputs, exported, seed)} if inputs.test_new else {}
    if inputs.test is None:
        return found and found | {"test": found["test_new"]}
    networks, frozen = {"test": [trained.network]}, trained.prior_network
    if posterior := trained.posterior:
        rng, draws = Stream.EVALUATION.generator(seed, 0), range(terms.sizes.test_draws)
        networks["test_posterior"] = [frozen | rounded(posterior.draw(rng)) for _ in draws]
        networks |= {"test_mean": [frozen | posterior.mean], "test_prior": [frozen]}
    done = 0
    with monitor.task("testing", sum(map(len, networks.values()))) as update:
        for name, group in networks.items():
            # Every subject meets the same tuples and picks, so their differences are their own.
            rng, results = Stream.EVALUATION.generator(seed, 1), []
            risks = risks_for(inputs.sample, terms.transfer if name == "test" else None)
            for weights in group:
                tools = (
                    exported if name == "test" else replace(inputs.tools(weights), like=exported)
                )
                results.append(
                    _tested(risks, Evidence(inputs.sample, inputs.test, tools), rng, seed)
                )
                update(done := done + 1, {})
            found[name] = _mean(results)
    return found


def _on_new_classes(inputs: Inputs, tools: Tools, seed: int) -> Figures:
    """The risks that need nothing of a class from the prior split, with these classes' shares."""
    assert inputs.test_new is not None
    sample, units = inputs.sample, inputs.test_new.examples.units
    if sample.law.on_labels and len(units.counts) == 1:
        return {}
    law = replace(sample.law, classes=ClassWeights.of(units.counts, "shares"))
    risks = [risk for risk in risks_for(sample) if not risk.uses_classifier]
    risks = [risk for risk in risks if law.on_identities or not risk.uses_gallery]
    evidence = Evidence(replace(sample, law=law), inputs.test_new, tools)
    return figures_of(risks, evidence, _TUPLES, Stream.EVALUATION.generator(seed, 1))


def untrained_risk(plan: Plan, inputs: Inputs, seed: int) -> Figures:
    """The initial weights' empirical risk, where that may be low with no training at all."""
    first, sample = plan.claims[0], inputs.sample
    compared = sample.law.on_labels and first.terms.yardstick
    if compared or not first.risk.of_posterior:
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
    found, evidence = {}, inputs.evidence(weights, inputs.bound)
    if inputs.test:
        found["test_inputs"] = _tested(risks, replace(evidence, part=inputs.test), rng, seed)
    return found | {"inputs": figures_of(risks, evidence, _TUPLES, rng)}


def few_shot_means(z: Embeddings, units: Units, shots: int, rng: np.random.Generator) -> np.ndarray:
    """Class means over `shots` rows of each class, picked at random."""
    rows = units.singletons()
    shuffled = rows.select(np.argsort(rows.labels + rng.random(len(rows)) / 2))
    return shuffled.cut(np.minimum(rows.counts, shots))[0].class_means(z)


def _tested(risks: list[Risk], evidence: Evidence, rng: np.random.Generator, seed: int) -> Figures:
    """A classifier's risks come again for the mean classifier, with a suffix.

    `_mu5` is for means of five examples, and `_mu` for whole means, if another is certified.
    """
    found = figures_of([risk for risk in risks if risk.primary], evidence, _TUPLES, rng)
    others = [risk for risk in risks if not risk.primary]
    found |= figures_of(others, evidence, _TUPLES, Stream.EVALUATION.generator(seed, 2))
    if not (classifiers := [risk for risk in risks if risk.tested_with_means]):
        return found
    tools = evidence.tools
    by_class = tools.prior.by_class(tools.prior.units)
    means = {"mu5": [few_shot_means(tools.z, by_class, _SHOTS, rng) for _ in range(_PICKS)]}
    if tools.uses.classifier != "mean":
        means["mu"] = [tools.class_means]
    for suffix, picks in means.items():
        scored = (evidence.with_classifier(Classifier.of_means(pick)) for pick in picks)
        each = [figures_of(classifiers, one, _TUPLES, rng) for one in scored]
        found |= {f"{name}_{suffix}": value for name, value in _mean(each).items()}
    return found


def _mean(results: Sequence[Figures]) -> Figures:
    return {name: float(np.mean([result[name] for result in results])) for name in results[0]}
