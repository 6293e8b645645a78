"""What the prior read and what the posterior earned, in plain words."""

from collections.abc import Mapping
from typing import NamedTuple

from pbcurl.certify.certificate import Certificate
from pbcurl.data.laws import LAWS
from pbcurl.learn.priors import LEARNERS
from pbcurl.models.trained import STAYED
from pbcurl.store.folder import RunFolder
from pbcurl.store.weights import posterior_kl


class Earned(NamedTuple):
    text: str
    stayed: bool  # whether the posterior stayed at its prior


def earned(folder: RunFolder) -> Earned | None:
    """A baseline has no prior, and so None."""
    config = folder.read_config()
    if config.is_baseline:
        return None
    certificate, learner = folder.read_certificate(), LEARNERS[config.prior.name]
    pairs = "the labels" if config.loss == "prototype" else LAWS[config.tuples].pairs
    read = f"The prior read {learner.reads(pairs, trained=config.prior.steps != 0)}."
    if (kl := posterior_kl(folder)) is None:
        return Earned(f"{read} There is no posterior, so these are hold-out bounds.", False)
    if kl < STAYED:
        return Earned(
            f"{read} The posterior stayed at its prior (KL {kl:.2f}), so these bounds show a "
            "hold-out bound at work, and not the paper's method.",
            True,
        )
    change = _change(certificate, folder.read_json("metrics.json"))
    return Earned(f"{read} The posterior moved {kl:,.1f} nats from it{change}.", False)


def _change(certificate: Certificate, metrics: Mapping[str, Mapping[str, float]]) -> str:
    first = certificate.claims[0]
    if (before := metrics.get("prior", {}).get(first.risk)) is None:
        return ""
    return f", which took the {first.risk} risk from {before:.3f} to {first.empirical:.3f}"
