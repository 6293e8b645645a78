"""Defaults that depend on the data or on other settings. A user's own setting always wins.

A recipe sees the data's name and its `DataProfile`, and no example, so it cannot fit the bound
split.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pbcurl.certify.risks import named_kinds
from pbcurl.certify.risks.base import Risk
from pbcurl.certify.scopes import SCOPES
from pbcurl.certify.scopes.base import Scope
from pbcurl.config import tuned
from pbcurl.config.profile import DataProfile
from pbcurl.config.schema import BASELINES, Config
from pbcurl.config.tuned import Settings
from pbcurl.data.laws import LAWS, Law
from pbcurl.learn.priors import LEARNERS
from pbcurl.learn.priors.base import Learner
from pbcurl.settings import PriorConfig

_TABLES = (*tuned.MODELS.values(), *tuned.DATA.values(), tuned.ROW_VIEWS, tuned.IMAGE_VIEWS)
_TABLES += (tuned.CIFAR_PAIRS, tuned.ZERO_MEAN_HEAD, tuned.PAPER_OBJECTIVE, tuned.COSTLY_DRAWS)
_TABLES += (tuned.IDENTITY_PAIRS, tuned.IDENTITY_IMAGES)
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


@dataclass(frozen=True)
class _Case:
    """The few choices that all the other defaults follow from."""

    chosen: Mapping[str, Any]
    data: DataProfile | None
    name: str  # of the data
    encoder: str | None
    images: bool
    scope: type[Scope]
    law: type[Law]
    claimed: Sequence[type[Risk]]
    classifier: str
    learner: Learner

    @classmethod
    def of(cls, chosen: Mapping[str, Any], data: DataProfile | None) -> "_Case":
        name, scope = chosen.get("data.name", "digits"), SCOPES[chosen.get("scope", Config.scope)]
        encoder = chosen.get("data.encoder", TEXT_ENCODER if chosen.get("data.text") else None)
        images = data.images if data else name in ("cifar100", "images") and not encoder
        claimed = named_kinds(chosen.get("claims", ()))
        matches = any(kind.uses_threshold for kind in claimed)
        law = LAWS[
            chosen.get("tuples") or scope.defaults.get("tuples") or _law(chosen, data, matches)
        ]
        classifier = chosen.get("classifier") or _classifier(chosen, data)
        only_classifies = bool(claimed) and all(kind.uses_classifier for kind in claimed)
        is_table = data is not None and len(data.shape) == 1 and not encoder and law.on_labels
        learner = LEARNERS[_prior(chosen, only_classifies and is_table and classifier == "linear")]
        return cls(chosen, data, name, encoder, images, scope, law, claimed, classifier, learner)

    @property
    def baseline(self) -> bool:
        return self.chosen.get("method") in BASELINES

    @property
    def from_scratch(self) -> bool:
        """Whether the posterior has to do the learning, for a claim on new data."""
        return not (self.learner.reads_data or self.scope.measures_list or self.baseline)

    @property
    def trains_on_pairs(self) -> bool:
        return self.learner.reads_pairs and not self.baseline

    @property
    def unshaped(self) -> bool:
        return not any(key.startswith("model.") for key in self.chosen)


def recipe(chosen: Mapping[str, Any], data: DataProfile | None) -> Settings:
    """The defaults that suit these chosen settings and this data. Later steps override."""
    case = _Case.of(chosen, data)
    model = chosen.get("model.name", case.learner.model or _model(case))
    settings = {"model.name": model, "tuples": case.law.name, "data.encoder": case.encoder}
    settings |= {"prior.name": case.learner.name, "classifier": case.classifier}
    settings |= _for_the_model(case, model)
    settings |= _for_the_data(case, model)
    settings |= _for_the_method(case, model)
    return settings | _consequences(case, settings | dict(chosen))


def _model(case: _Case) -> str:
    chosen, data = case.chosen, case.data
    if case.unshaped:
        prototypes = chosen.get("loss") == "prototype"
        embeddings = case.encoder or (data and data.wide and data.units <= _MOST_ADAPTED)
        if case.trains_on_pairs and embeddings and not prototypes:
            return "adapter"
        if case.trains_on_pairs and (case.name, "resnet", case.law.name) in tuned.DATA:
            return "resnet"
        if case.from_scratch and case.law.on_labels and not prototypes:
            return "features"
    return "custom" if chosen.get("model._target_") else "cnn" if case.images else "mlp"


def _for_the_model(case: _Case, model: str) -> Settings:
    chosen, data, settings = case.chosen, case.data, dict(tuned.MODELS[model])
    # These were given arrays in the layout that they expect, or have too few layers for a `cnn`.
    shallow = "model.name" not in chosen and 0 < len(chosen.get("model.hidden", ())) < 3
    settings["data.axes"] = "keep" if model in ("custom", "identity") or shallow else "images"
    if data and model == "features":
        settings |= _feature_sizes(data)
    if model == "adapter" and case.law.on_labels:
        settings["prior.positives"] = 7
        settings |= tuned.DEEP_ADAPTER if data and data.classes >= tuned.MANY_CLASSES else {}
    if data and model == "table":
        settings["prior.steps"] = min(3000, max(600, data.rows // 30))
    if data and model in ("cnn", "resnet"):
        settings["prior.steps"] = min(1000, max(100, _ANCHORS_PER_IMAGE * data.rows // 400))
    if chosen.get("model.weights") or chosen.get("model.freeze"):
        settings["model.standardise"] = False  # trained weights expect their own preprocessing
    return settings


def _for_the_data(case: _Case, model: str) -> Settings:
    chosen, data, law = case.chosen, case.data, case.law
    settings: Settings = {"prior.share": 0.7} if case.encoder and case.trains_on_pairs else {}
    uses_pairs = [kind.uses_gallery or kind.uses_threshold for kind in case.claimed]
    if uses_pairs and all(uses_pairs) and law.name == "group":
        settings |= tuned.IDENTITY_PAIRS
        if data and model == "cnn" and case.trains_on_pairs:
            settings |= tuned.IDENTITY_IMAGES | {"prior.steps": min(2000, max(100, 2 * data.units))}
    if data and case.trains_on_pairs and chosen.get("posterior.objective", "bound") == "bound":
        settings |= _effort_after_a_learned_prior(data)
    small = data and data.units <= tuned.FEW_ROWS and not data.grouped and law.on_labels
    if small and case.unshaped and case.trains_on_pairs and model == "mlp":
        settings |= tuned.SMALL_MLP
    if law.on_views:
        settings |= tuned.IMAGE_VIEWS if case.images else tuned.ROW_VIEWS
    settings |= tuned.DATA.get((case.name, model, law.name), {})
    if case.name == "cifar100" and model == "resnet" and chosen.get("loss") == "logistic":
        settings |= tuned.CIFAR_PAIRS if law.on_labels else {}
    return settings


def _for_the_method(case: _Case, model: str) -> Settings:
    chosen, settings = case.chosen, {**case.scope.defaults, **case.learner.defaults}
    if model == "features" and case.from_scratch:
        settings |= tuned.ZERO_MEAN_HEAD
        settings["prior.zero_mean"] = chosen.get("prior.variance") != "calibrated"
        if case.name in tuned.FEATURES_TUNED_ON and not chosen.get("posterior.validation"):
            settings["prior.share"] = tuned.FEATURES_TUNED_ON[case.name]
    if chosen.get("posterior.objective", "bound") != "bound":
        settings |= tuned.PAPER_OBJECTIVE
    if case.baseline:
        settings |= tuned.BASELINE
    # The validation share sets the threshold, so the prior must not train on it.
    if any(kind.uses_threshold for kind in case.claimed):
        settings["prior.refit"] = False
    if "loss" in chosen:
        settings["model.prototypes"] = chosen["loss"] == "prototype"
    return settings


def _consequences(case: _Case, so_far: Settings) -> Settings:
    """What follows from other settings, whether the user or a recipe made them."""
    settings: Settings = {}
    if so_far.get("model.prototypes"):
        settings |= {"loss": "prototype", "model.norm_bound": None}
    if case.images and so_far.get("posterior.layers") == "all":
        settings |= tuned.COSTLY_DRAWS
    validates = so_far.get("prior.validation") != 0 and (case.data is None or case.data.validates)
    if "theorem" not in so_far:  # Catoni's form is the tighter only if a forecast gives it its λ
        settings["theorem"] = "catoni" if validates and case.learner.reads_data else "kl"
    for stage in "prior", "posterior":
        if case.chosen.get(f"{stage}.epochs"):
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
