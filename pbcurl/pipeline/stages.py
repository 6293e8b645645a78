"""A whole run in memory: prior, plan, posterior, certificate, test."""

from dataclasses import dataclass
from typing import Any

from pbcurl.certify.certificate import Certificate
from pbcurl.certify.claims import make_claims
from pbcurl.certify.evidence import Evidence
from pbcurl.certify.plan import Plan, make_plan
from pbcurl.certify.terms import Subject
from pbcurl.config import Config
from pbcurl.config.assemble import terms_for
from pbcurl.learn.baseline import BaselineTraining
from pbcurl.learn.fitting import Fitted, fit_baseline, fit_posterior
from pbcurl.learn.loop import Row, Trainer
from pbcurl.learn.posterior import PosteriorTraining
from pbcurl.learn.prior import fit_prior
from pbcurl.learn.priors import LEARNERS
from pbcurl.learn.validation import Validation
from pbcurl.measure.figures import empirical_risk, input_risks, test_risks, untrained_risk
from pbcurl.measure.ingredients import measure, prior_risk, scope_warnings
from pbcurl.measure.inputs import Inputs
from pbcurl.models.checks import has_frozen_trunk
from pbcurl.models.features import without_head
from pbcurl.models.network import Network
from pbcurl.models.trained import STAYED, Trained
from pbcurl.monitor import Monitor
from pbcurl.pipeline.division import Division
from pbcurl.pipeline.outline import announce, stated_assumptions
from pbcurl.pipeline.setup import contrast_for, lesson_for, posterior_settings
from pbcurl.settings import AugmentConfig


@dataclass(frozen=True)
class Result:
    certificate: Certificate | None  # a baseline has none
    metrics: dict[str, Any]
    plan: Plan
    trained: Trained
    history: list[Row]
    inputs: Inputs
    exported: Evidence  # the exported network's, on the bound split


def run_stages(
    config: Config,
    division: Division,
    network: Network,
    train: Trainer,
    monitor: Monitor,
    own: str | None = None,
) -> Result:
    """`own` is a digest of the model and the functions that the user brought, if any."""
    if config.is_baseline:
        return _run_baseline(config, division, network, train, monitor)
    terms, contrast, seed = terms_for(config), contrast_for(config), config.seed
    seeds, warnings = division.seeds(seed, own), announce(config, division, monitor)

    # The prior split, and any extra rows, give the prior, and its forecasts give the plan.
    lesson = lesson_for(config, division, network, train, monitor)
    layers, features = config.posterior.layers, None
    if config.model.freeze and has_frozen_trunk(network, division.dataset.example_shape):
        layers = "head"
        if config.augment == AugmentConfig() and not LEARNERS[config.prior.name].label_free:
            lesson = lesson.on_features()
            features = lesson.examples
    prior = fit_prior(lesson, None if config.method == "holdout" else layers)
    plan = make_plan(terms, division.sample, prior.forecast)

    # The bound split's values reach a model from here on, and not before.
    whole = division.inputs(network, config.augment, prior.weights, seeds.sampling)
    inputs = whole.prepared(layers == "head", prior.weights, monitor, features)
    fitted = Fitted(Trained(prior.weights), [], {})
    if prior.gaussian:
        settings = posterior_settings(config)
        training = PosteriorTraining(settings, contrast, inputs, prior, plan.claims[0], seed)
        fitted = fit_posterior(training, _validation(config, inputs), seeds.draw, train)
    trained, history = fitted.trained, prior.history + fitted.history

    # The certificate.
    exported = inputs.evidence(trained.network, inputs.bound)
    ingredients = measure(plan, trained, inputs, exported, seed, monitor)
    claims, ledger = make_claims(plan, ingredients, terms.delta)
    stated, warned = stated_assumptions(config, division), (*warnings, *scope_warnings(exported))
    data = division.population
    certificate = Certificate(terms.delta, claims, ledger, data, plan.dropped, stated, warned)

    # Figures that play no part in it.
    metrics = test_risks(terms, trained, inputs, exported.tools, seed, monitor)
    metrics |= {"validation": prior.forecast, "validation_loss": fitted.validation_loss}
    if ingredients.divergences.get(Subject.POSTERIOR, 0) >= STAYED:
        metrics["prior"] = prior_risk(plan, trained, inputs, seed)
    if config.model.name == "features" and not config.model.prototypes:
        metrics["features"] = empirical_risk(plan, inputs, without_head(prior.weights), seed)
    elif history:
        metrics["untrained"] = untrained_risk(plan, inputs if features else whole, seed)
    if config.model.name != "identity" and (config.model.name == "adapter" or config.data.encoder):
        metrics |= input_risks(whole, prior.weights, seed)
    return Result(certificate, _filled(metrics), plan, trained, history, inputs, exported)


def _run_baseline(
    config: Config, division: Division, network: Network, train: Trainer, monitor: Monitor
) -> Result:
    sampling = division.seeds(config.seed, None).sampling
    inputs = division.inputs(network, config.augment, network.initial, sampling)
    supervised = config.method == "supervised"
    training = BaselineTraining(
        config.posterior, contrast_for(config), inputs, supervised, config.seed
    )
    trained, history, losses = fit_baseline(training, inputs, _validation(config, inputs), train)
    exported = inputs.evidence(trained.network, inputs.bound)
    metrics = test_risks(terms_for(config), trained, inputs, exported.tools, config.seed, monitor)
    metrics["validation_loss"] = losses
    return Result(None, _filled(metrics), Plan(()), trained, history, inputs, exported)


def _validation(config: Config, inputs: Inputs) -> Validation | None:
    if inputs.validation is None:
        return None
    return Validation(inputs, contrast_for(config), config.seed, config.split_seed)


def _filled(metrics: dict[str, Any]) -> dict[str, Any]:
    return {name: found for name, found in metrics.items() if found or name.startswith("test")}
