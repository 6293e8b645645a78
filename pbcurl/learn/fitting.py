"""Training on the bound split: a posterior and its one draw, or a baseline in its place."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax

from pbcurl.bounds import grid_penalty
from pbcurl.certify.plan import PlannedClaim
from pbcurl.learn.baseline import BaselineTraining, supervised_loss
from pbcurl.learn.loop import Row, Trainer
from pbcurl.learn.posterior import PosteriorTraining
from pbcurl.learn.step import State
from pbcurl.learn.validation import Validation
from pbcurl.measure.inputs import Inputs
from pbcurl.models.trained import Trained
from pbcurl.streams import Stream

_CRITERIA = ("s-valid", "det-valid")


class Fitted(NamedTuple):
    trained: Trained
    history: list[Row]
    validation_loss: dict[str, float]


def fit_posterior(
    training: PosteriorTraining,
    validation: Validation | None,
    draw_seed: int,
    train: Trainer,
) -> Fitted:
    """Train it, and then draw the network that is exported."""
    settings, frozen, stage = training.settings, training.weights, training.stage()
    claim = training.claim
    if claim.risk.of_posterior:  # else the batches' risk is not the claim's
        stage = replace(stage, annotate=partial(_with_bound, claim))

    def score(state: State, by: str) -> float:
        assert validation is not None
        posterior = training.result(jax.device_get(state))[0]
        if by == "s-valid":
            return validation.of_posterior(frozen, posterior)
        return validation.of_network(frozen | posterior.mean)

    if validation and settings.stop_by:
        stage = validation.stopping(stage, partial(score, by=settings.stop_by), settings.patience)
    outcome = train(stage)
    posterior, prior, grid_index = training.result(outcome.state)
    draw = posterior.draw(Stream.DRAW.generator(draw_seed))  # once, and after Q is frozen
    losses = {by: score(outcome.state, by) for by in _CRITERIA if validation}
    return Fitted(Trained(frozen, prior, posterior, draw, grid_index), outcome.history, losses)


def fit_baseline(
    training: BaselineTraining, inputs: Inputs, validation: Validation | None, train: Trainer
) -> Fitted:
    settings, stage = training.settings, training.stage()

    def score(state: State) -> float:
        assert validation is not None
        state, examples = jax.device_get(state), validation.examples
        if not training.supervised:
            return validation.of_network(training.result(state))
        z = inputs.embed(training.result(state), examples.x)
        return float(supervised_loss(state.params, z, examples.y))

    if validation and settings.stop_by:
        stage = validation.stopping(stage, score, settings.patience)
    outcome = train(stage)
    # A deterministic network is its own mean and its only draw.
    losses = dict.fromkeys(_CRITERIA, score(outcome.state)) if validation else {}
    return Fitted(Trained(training.result(outcome.state)), outcome.history, losses)


def _with_bound(claim: PlannedClaim, row: Row) -> Row:
    """Add the bound that these batches suggest. It is for display, and certifies nothing."""
    penalty = grid_penalty(max(1, round(row["grid_index"]))) if "grid_index" in row else 0.0
    risk = min(1.0, max(0.0, row["risk"] - claim.offset))
    nats = max(0.0, row[claim.theorem.divergence_name]) + penalty
    bound = claim.theorem.foresee(risk, nats, claim.m, claim.theorem_delta)
    return row | {"bound": claim.claimed(bound)}
