"""From the paper's recipe to the default one, a change at a time, under scope `unseen`.

    python -m experiments.ablation DATA_ROOT [digits auslan cifar100]

Every row is a run of its own at δ = 0.05. The rows explain the defaults and did not choose them.
"""

import sys
from dataclasses import replace

import numpy as np

from experiments.common import claim_figures, read, run, save
from pbcurl.bounds import best_catoni_lambda, catoni_bound
from pbcurl.certify.ledger import WHOLE
from pbcurl.sources import SOURCES

# Each step undoes some settings of the paper's recipe, which leaves their defaults.
STEPS = {
    "minimise the bound itself": {
        "posterior.objective": "paper",
        "posterior.batches": "fixed",
        "posterior.batch": 100,
        "posterior.schedule": "step",
        "posterior.steps": 10_000,
    },
    "learn the prior": {"prior.name": "random"},
    "calibrate its variance": {"prior.variance": "grid"},
    "a wider encoder, unit norm, InfoNCE": {"model.name": "paper_mlp", "k": 4},
    "augmentation": {"augment.noise": 0, "augment.offset": 0},
    "early stopping and refit": {"prior.validation": 0},
    "a posterior over the head only": {"posterior.layers": "all"},
    "the betting form: the default": {"theorem": "kl"},
}
WEAK_PRIOR = {"prior.steps": 10, "posterior.layers": "all", "prior.jitter": 0.2}
SIDE_ROWS = {
    "theorem=catoni": {"theorem": "catoni"},
    "claims=[contrastive]": {"claims": ["contrastive"]},
    "method=holdout": {"method": "holdout"},
    "prior.share=0.75": {"prior.share": 0.75},
    "a prior of 10 steps, all layers, jitter 0.2": WEAK_PRIOR,
}

# CIFAR-100 runs are long, so its rows share a short budget, and most skip the posterior.
SHORT = {"theorem": "kl", "prior.steps": 400, "method": "holdout", "loss": "logistic"}
SHORT |= {"model.name": "cnn"}
PLAIN = {"augment.flip": False, "augment.shift": 0}
CIFAR_ROWS = {
    "the paper's recipe": {
        "model.name": "paper_cnn",
        "theorem": "kl",
        "prior.name": "random",
        "prior.share": 0.75,
        "k": 4,
        "posterior.objective": "paper",
        "posterior.batch": 100,
        "posterior.steps": 750,
        "monte_carlo.draws": 2000,
    },
    "learn the prior, and hold out": SHORT
    | {"model.name": "paper_cnn", "k": 4}
    | {"prior.share": 0.75, "prior.validation": 0.04, "prior.refit": False},
    "model=cnn, Muon, InfoNCE": SHORT | PLAIN,
    "prototypes": SHORT | PLAIN | {"loss": "prototype"},
    "shifts and flips": SHORT | {"loss": "prototype"},
}


def rows_for(name):
    if name == "cifar100":
        return CIFAR_ROWS
    settings = {"prior.share": SOURCES[name].tuned_on}
    for undone in STEPS.values():
        settings |= undone
    rows = {"the paper's recipe": settings}
    for label, undone in STEPS.items():
        rows[label] = settings = {k: v for k, v in settings.items() if k not in undone}
    return rows | SIDE_ROWS


def recomputed(result):
    """Catoni's contrastive bound without each refinement that is not a setting."""
    claim = result.certificate.claim("contrastive")
    sample, ledger, measured = (
        result.plan.claims[0].sample,
        result.certificate.ledger,
        claim.estimate,
    )
    even = result.certificate.delta * (WHOLE // len(ledger)) / WHOLE

    def bound(
        risk, m=claim.m, delta=claim.theorem_delta, lam=claim.parameters["lam"], offset=claim.offset
    ):
        return offset + catoni_bound(risk, claim.divergence, m, delta, lam)

    lam = best_catoni_lambda(claim.empirical, 1, claim.m, claim.theorem_delta)
    return {
        "no collision identity": bound(claim.empirical_bound, lam=lam, offset=0),
        "whole m": bound(measured.upper(claim.estimate_delta), m=sample.whole_m(claim.t)),
        "equal shares of δ": bound(measured.upper(even), delta=even),
    }


def main(root: str, *names: str) -> None:
    for name in names or ("digits", "auslan", "cifar100"):
        common = {"data.name": name, "data.root": root, "seed": 1}
        dataset = replace(read(common), test=None)
        table = {}
        for label, settings in rows_for(name).items():
            result = run(common | settings, dataset)
            table[label] = {"settings": settings, "claims": claim_figures(result.certificate)}
            if label == "theorem=catoni":
                table[label]["contrastive bound with"] = recomputed(result)
            bounds = np.round([claim.bound for claim in result.certificate.claims], 3)
            print(f"{name}, {label}: {bounds}", flush=True)
        save("ablation", {name: table})


if __name__ == "__main__":
    main(*sys.argv[1:])
