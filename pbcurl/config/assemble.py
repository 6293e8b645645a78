"""From settings to the objects that the other packages take. None of these needs JAX."""

from pbcurl.bounds import grid_index, grid_penalty
from pbcurl.certify.terms import Subject, Terms, Transfer
from pbcurl.config.schema import Config
from pbcurl.data.laws import LAWS, Law
from pbcurl.data.split import Shares
from pbcurl.data.weights import ClassWeights
from pbcurl.learn.priors import LEARNERS
from pbcurl.uses.tools import Uses

_EXPECTED_NATS = 1.0  # a posterior stays close to a learned prior


def terms_for(config: Config) -> Terms:
    prior, nats = config.prior, _EXPECTED_NATS
    if prior.variance == "grid":
        nats += grid_penalty(round(grid_index(prior.log_std)))
    loss = "hinge" if config.loss == "hinge" else "logistic"
    return Terms(
        config.delta,
        config.theorem,
        Subject.PRIOR if config.method == "holdout" else Subject.DRAW,
        config.monte_carlo,
        config.claims,
        Transfer(loss, config.k, config.model.norm_bound) if config.transfer else None,
        not prior.zero_mean,
        nats,
        LEARNERS[prior.name].nats_per_draw,
    )


def uses_for(config: Config, prior_rows: int) -> Uses:
    """The gallery has no more rows than the prior split."""
    trained = config.prior.steps != 0 and LEARNERS[config.prior.name].reads_pairs
    return Uses(
        config.claims,
        config.classifier,
        min(config.gallery.size, prior_rows),
        config.match.rate,
        config.prior.validation if trained else None,
        config.seed,
    )


def shares_for(config: Config) -> Shares:
    return Shares(
        config.prior.share if config.splits_data else None,
        config.posterior.validation,
        config.data.test_share,
        config.data.test_order == "separate",
        config.split_seed,
    )


def law_for(config: Config, classes: ClassWeights) -> Law:
    return LAWS[config.tuples](config.b, classes)
