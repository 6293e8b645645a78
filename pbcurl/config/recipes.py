"""Defaults that depend on the data or on other settings. A user's own setting always wins.

A recipe sees the data's name, shape and size, and never its values, so it cannot leak the
bound split.
"""

from collections.abc import Mapping
from typing import Any

from pbcurl.certify.risks import named_kinds
from pbcurl.certify.scopes import SCOPES
from pbcurl.config import tuned
from pbcurl.config.profile import DataProfile
from pbcurl.config.schema import BASELINES, Config
from pbcurl.config.tuned import Settings
from pbcurl.data.laws import LAWS
from pbcurl.learn.priors import LEARNERS
from pbcurl.settings import PriorConfig

_TABLES = (*tuned.MODELS.values(), *tuned.DATA.values(), tuned.ROW_VIEWS, tuned.IMAGE_VIEWS)
_TABLES += (tuned.CIFAR_PAIRS, tuned.ZERO_MEAN_HEAD, tuned.PAPER_OBJECTIVE, tuned.COSTLY_DRAWS)
_KINDS_DEFAULTS = [kind.defaults for kinds in (SCOPES, LEARNERS) for kind in kinds.values()]
ADAPTIVE = frozenset({"model.name", "loss", "tuples", "theorem", "data.axes", "data.encoder"})
ADAPTIVE = ADAPTIVE.union(
    ["monte_carlo.tuples", "classifier", "prior.name"], *_TABLES, *_KINDS_DEFAULTS
)
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# With more embeddings than this, outputs as wide are a burden, and training alone can do as well.
_MOST_ADAPTED = 200_000
MOST_LINEAR_CLASSES = 1000
_FILTERS = 64
_ANCHORS_PER_IMAGE = 100  # beyond this, the prior only memorises a small set of images


def recipe(chosen: Mapping[str, Any], data: DataProfile | None) -> Settings:
    """The defaults that suit these chosen settings and this data."""
    name, scope = chosen.get("data.name", "digits"), SCOPES[chosen.get("scope", Config.scope)]
    encoder = chosen.get("data.encoder", TEXT_ENCODER if chosen.get("data.text") else None)
    images = data.images if data else name in ("cifar100", "images") and not encoder
    claimed = named_kinds(chosen.get("claims", ()))
    matches = any(kind.uses_threshold for kind in claimed)
    law = chosen.get("tuples") or scope.defaults.get("tuples") or _law(chosen, data, matches)
    classifier = chosen.get("classifier") or _classifier(chosen, data)
    only_classifies = bool(claimed) and all(kind.uses_classifier for kind in claimed)
    is_table = data is not None and len(data.shape) == 1 and not encoder and LAWS[law].on_labels
    learner = LEARNERS[_prior(chosen, only_classifies and is_table and classifier == "linear")]
    baseline = chosen.get("method") in BASELINES
    from_scratch = not (learner.reads_data or scope.measures_list or baseline)
    model = "custom" if chosen.get("model._target_") else "cnn" if images else "mlp"
    unshaped = not any(key.startswith("model.") for key in chosen)
    if unshaped and from_scratch and LAWS[law].on_labels and chosen.get("loss") != "prototype":
        model = "features"
    trains_on_pairs = learner.reads_pairs and not baseline
    if unshaped and trains_on_pairs and (name, "resnet", law) in tuned.DATA:
        model = "resnet"
    embeddings = encoder or (data and data.wide and data.units <= _MOST_ADAPTED)
    if unshaped and trains_on_pairs and embeddings and chosen.get("loss") != "prototype":
        model = "adapter"
    model = chosen.get("model.name", learner.model or model)
    settings = {"model.name": model, "tuples": law, "data.encoder": encoder} | tuned.MODELS[model]
    settings |= {"prior.name": learner.name, "classifier": classifier}
    # These were given arrays in the layout that they expect, or have too few layers for a `cnn`.
    shallow = "model.name" not in chosen and 0 < len(chosen.get("model.hidden", ())) < 3
    settings["data.axes"] = "keep" if model in ("custom", "identity") or shallow else "images"
    if data and model == "features":
        settings |= _feature_sizes(data)
    if model == "adapter" and LAWS[law].on_labels:
        settings["prior.positives"] = 7
        settings |= tuned.DEEP_ADAPTER if data and data.classes >= tuned.MANY_CLASSES else {}
    if encoder and trains_on_pairs:
        settings["prior.share"] = 0.7
    if data and model == "table":
        settings["prior.steps"] = min(3000, max(600, data.rows // 30))
    if data and model in ("cnn", "resnet"):
        settings["prior.steps"] = min(1000, max(100, _ANCHORS_PER_IMAGE * data.rows // 400))
    if data and trains_on_pairs and chosen.get("posterior.objective", "bound") == "bound":
        settings |= _effort_after_a_learned_prior(data)
    small = data and data.units <= tuned.FEW_ROWS and not data.grouped and LAWS[law].on_labels
    if small and unshaped and trains_on_pairs and model == "mlp":
        settings |= tuned.SMALL_MLP
    if LAWS[law].on_views:
        settings |= tuned.IMAGE_VIEWS if images else tuned.ROW_VIEWS
    settings |= tuned.DATA.get((name, model, law), {})
    if name == "cifar100" and model == "resnet" and chosen.get("loss") == "logistic":
        settings |= tuned.CIFAR_PAIRS if LAWS[law].on_labels else {}
    if chosen.get("model.weights") or chosen.get("model.freeze"):
        settings["model.standardise"] = False  # trained weights expect their own preprocessing
    settings |= {**scope.defaults, **learner.defaults}
    if model == "features" and from_scratch:
        settings |= tuned.ZERO_MEAN_HEAD
        settings["prior.zero_mean"] = chosen.get("prior.variance") != "calibrated"
        if name in tuned.FEATURES_TUNED_ON and not chosen.get("posterior.validation"):
            settings["prior.share"] = tuned.FEATURES_TUNED_ON[name]
    if chosen.get("posterior.objective", "bound") != "bound":
        settings |= tuned.PAPER_OBJECTIVE
    if baseline:
        settings |= tuned.BASELINE
    if matches:  # the validation share sets the threshold, so the prior must not train on it
        settings["prior.refit"] = False
    if "loss" in chosen:
        settings["model.prototypes"] = chosen["loss"] == "prototype"
    so_far = settings | dict(chosen)
    if so_far.get("model.prototypes"):
        settings |= {"loss": "prototype", "model.norm_bound": None}
    if images and so_far.get("posterior.layers") == "all":
        settings |= tuned.COSTLY_DRAWS
    validates = so_far.get("prior.validation") != 0 and (data is None or data.validates)
    # Catoni's form is the tighter only if a forecast gives it its λ.
    settings.setdefault("theorem", "catoni" if validates and learner.reads_data else "kl")
    for stage in "prior", "posterior":
        if chosen.get(f"{stage}.epochs"):
            settings[f"{stage}.steps"] = None
    return settings


def _effort_after_a_learned_prior(data: DataProfile) -> Settings:
    """With few units the posterior cannot afford to move, and a bound's slack is large anyway.

    Sampling's slack falls as the root of the draws, and the theorem's as the root of the units, so
    draws in proportion to the units keep the one a small share of the other.
    """
    return {
        "posterior.steps": min(1000, max(150, data.units // 10)),
        "monte_carlo.tuples": min(1_000_000, max(100_000, 150 * data.units)),
        "monte_carlo.draws": min(10_000, max(7000, 2 * data.units)),
        "monte_carlo.test_draws": 10 if data.units > 10_000 else 3,
    }


def _feature_sizes(data: DataProfile) -> Settings:
    """Each weight of the head costs nats, so more data affords more directions."""
    directions = min(64, max(8, round(data.units**0.5 / 7)))
    hidden = (_FILTERS, directions) if data.images else (directions,)
    return {"model.hidden": hidden, "model.dim": max(4, directions // 3)}


def _classifier(chosen: Mapping[str, Any], data: DataProfile | None) -> str:
    """The built-in data sets, and the paper's models and scopes, keep the paper's."""
    learner = LEARNERS[chosen.get("prior.name", PriorConfig.name)]
    if chosen.get("model.name", learner.model) == "table":
        return "linear"
    papers = chosen.get("model.name", "").startswith("paper")
    papers |= SCOPES[chosen.get("scope", Config.scope)].measures_list
    own = chosen.get("data.name", "digits") not in tuned.TUNED_ON
    fits = data is not None and 1 < data.classes <= MOST_LINEAR_CLASSES
    return "linear" if own and fits and not papers else "mean"


def _prior(chosen: Mapping[str, Any], classifies_a_table: bool) -> str:
    """Where only a table's classifier is claimed, the network is trained for that alone."""
    shaped = any(key.startswith(("model.", "loss", "temperature", "transfer")) for key in chosen)
    supervised = chosen.get("model.name") == "table" or (classifies_a_table and not shaped)
    return str(chosen.get("prior.name", "supervised" if supervised else PriorConfig.name))


def _law(chosen: Mapping[str, Any], data: DataProfile | None, matches: bool) -> str:
    if data and (not data.labelled or (matches and data.grouped)):
        return "group" if data.grouped else "augmentation"
    return "none" if chosen.get("rho") == "population" or (data and data.spanning) else "class"
