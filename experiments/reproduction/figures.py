"""From a finished sweep to one seed's figures in one of the paper's columns."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from experiments.reproduction.protocol import Column
from pbcurl.bounds import grid_penalty, kl_bound
from pbcurl.store.folder import RunFolder
from pbcurl.store.selection import select
from pbcurl.store.weights import read_trained

_PAPER_A = 4  # in 1 + aT, as the authors' code has it


def as_in_paper(folder: RunFolder) -> dict[str, float]:
    """The posterior's bound with all of δ, no Monte Carlo correction, and χ² reversed."""
    certificate = folder.read_certificate()
    claim = certificate.claim("contrastive", "posterior")
    penalty, divergence = grid_penalty(claim.grid_index), claim.divergence
    if claim.theorem == "chi2":
        trained = read_trained(folder)
        reverse = trained.prior.log_chi2(trained.posterior)
        factor = (1 + _PAPER_A * claim.dependence) / (4 * claim.m * certificate.delta)
        divergence = math.expm1(reverse)
        bound = claim.empirical + math.sqrt(factor * math.exp(reverse + penalty))
    else:
        bound = kl_bound(claim.empirical, divergence + penalty, claim.m, certificate.delta)
    return {
        "empirical": claim.empirical,
        "divergence": divergence,
        "grid_index": claim.grid_index,
        "paper_bound": bound,
    }


def chosen_run(column: Column, sweep: Path) -> dict[str, Any]:
    """The figures of the run that the column's criterion picks."""
    ranking = select(sweep, column.by, "contrastive", "posterior", None).ranking
    best = ranking[0]
    if column.by == "bound":  # by the paper's figure, which still ranks runs when it is above 1
        usable = [candidate for candidate in ranking if candidate.problem is None]
        best = min(usable, key=lambda c: as_in_paper(RunFolder(sweep / c.run))["paper_bound"])
    folder = RunFolder(sweep / best.run)
    metrics = folder.read_json("metrics.json")
    figures = dict(metrics[column.tested])
    figures["test_contrastive"] = metrics.get("test_posterior", figures)["contrastive"]
    del figures["contrastive"]
    if best.claim:
        figures |= as_in_paper(folder) | {"certified": best.claim.bound, "runs": len(ranking)}
        if best.claim.theorem != "chi2":
            figures["lambda_m"] = best.settings["posterior.lambda_m"]
    if column.by != "bound":
        history = folder.read_history()
        figures |= _flatness(history["validation"].dropna().to_numpy())
    return figures


def _flatness(losses: np.ndarray) -> dict[str, float]:
    """Whether the validation loss, one for each epoch, had stopped falling."""
    return {
        "epochs": len(losses),
        "best_epoch": int(losses.argmin()) + 1,
        "validation_loss": losses.min(),
        "validation_loss_three_epochs_before_the_end": losses[:-3].min(),
    }
