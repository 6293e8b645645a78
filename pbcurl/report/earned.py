"""What the prior read and what the posterior earned, in plain words."""

from collections.abc import Mapping
from typing import NamedTuple

from pbcurl.certify.certificate import Claim
from pbcurl.config.schema import Config
from pbcurl.data.laws import LAWS
from pbcurl.learn.priors import LEARNERS
from pbcurl.models.trained import STAYED
from pbcurl.store.folder import RunFolder
from pbcurl.store.weights import posterior_kl

Metrics = Mapping[str, Mapping[str, float]]
_BROUGHT = {"custom": "your model", "identity": "your embeddings"}
_CLEAR = 3.5  # a smaller gain, in standard errors of the prior's risk, may be sampling noise


class Earned(NamedTuple):
    text: str
    stayed: bool  # whether the posterior stayed at its prior


def earned(folder: RunFolder) -> Earned | None:
    """A baseline has no prior, and so None."""
    config = folder.read_config()
    if config.is_baseline:
        return None
    read, kl = _read(config), posterior_kl(folder)
    if config.method == "holdout":
        return Earned(f"{read} There is no posterior, so these are hold-out bounds.", False)
    if kl is None:  # its weights were deleted
        return Earned(read, False)
    if kl < STAYED:
        return Earned(
            f"{read} The posterior stayed at its prior (KL {kl:.2f}), so these bounds show a "
            "hold-out bound at work, and not the paper's method.",
            True,
        )
    claim, metrics = folder.read_certificate().claims[0], folder.read_json("metrics.json")
    moved = f"The posterior moved {kl:,.1f} nats from it{_gain(claim, metrics)}."
    return Earned(f"{read} {moved}{_beside_features(claim, metrics)}", False)


def _read(config: Config) -> str:
    pairs = "the labels" if config.loss == "prototype" else LAWS[config.tuples].pairs
    if config.augment.offset:  # offsets are taken from class means
        pairs = pairs.removesuffix(", and no label")
    read = LEARNERS[config.prior.name].reads(pairs, trained=config.prior.steps != 0)
    if config.model.name in _BROUGHT:
        read += f", beyond what {_BROUGHT[config.model.name]} came with"
    elif config.data.encoder:
        read += ", beyond what the pretrained encoder came with"
    if config.prior.variance == "grid" and config.method != "holdout":
        return f"The prior's mean read {read}; its variance was picked from a grid, and paid for."
    return f"The prior read {read}."


def _gain(claim: Claim, metrics: Metrics) -> str:
    prior = metrics.get("prior", {})
    if (before := prior.get(claim.risk)) is None:
        return ""
    if before - claim.empirical < _CLEAR * prior["standard_error"]:
        return f", with no clear gain on its {claim.risk} risk of {before:.3f}"
    change = f"from {before:.3f} to {claim.empirical:.3f}"
    return f", which took the {claim.risk} risk on its training data {change}"


def _beside_features(claim: Claim, metrics: Metrics) -> str:
    if (alone := metrics.get("features", {}).get(claim.risk)) is None:
        return ""
    verdict = ", so it did not improve on them" if alone <= claim.empirical else ""
    return f" The fixed features, with no head, have a risk of {alone:.3f}{verdict}."
