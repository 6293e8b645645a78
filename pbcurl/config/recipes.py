"""Defaults that depend on the data or on other settings. A user's own setting always wins.

A recipe sees the data's name, shape and size, and never its values, so it cannot leak the
bound split. Those for the built-in data sets were tuned inside their prior splits
(`experiments/tune.py`).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pbcurl.certify.risks import named_kinds
from pbcurl.certify.scopes import SCOPES
from pbcurl.config.schema import BASELINES, Config
from pbcurl.data.axes import SMALLEST_SIDE
from pbcurl.data.laws import LAWS
from pbcurl.learn.priors import LEARNERS
from pbcurl.settings import PriorConfig

Settings = dict[str, Any]


@dataclass(frozen=True)
class DataProfile:
    shape: tuple[int, ...]  # of one example
    units: int
    labelled: bool
    grouped: bool
    spanning: bool  # whether some group has rows of several classes
    classes: int = 1
    mixed: bool = False  # whether it is a table with categories or dates
    validates: bool = True  # whether the prior split has room for a validation share

    @property
    def rows(self) -> int:
        """A guess. The true number would tell a recipe the sizes of the bound split's groups."""
        return self.units * (10 if self.grouped else 1)

    @property
    def images(self) -> bool:
        return len(self.shape) == 3 and min(self.shape[:2]) >= SMALLEST_SIDE

    @property
    def wide(self) -> bool:
        return len(self.shape) == 1 and self.shape[0] in _EMBEDDING_WIDTHS and not self.mixed


# The share of each class, at split_seed 0, that was looked at while tuning the recipes.
TUNED_ON = {"digits": 0.5, "auslan": 0.5, "cifar100": 0.7}
# And for `model=features`, whose recipes were tuned on no more than this.
FEATURES_TUNED_ON = {"digits": 0.1, "auslan": 0.125, "cifar100": 0.1}

_PAPER_MODEL: Settings = {"model.norm_bound": None, "temperature": 1.0, "prior.lr": 1e-3}
_CONVOLUTIONS: Settings = {
    "model.dim": 128,
    "augment.shift": 2,
    "prior.optimizer": "muon",
    "prior.lr": 0.05,
}
_MODELS: dict[str, Settings] = {
    "mlp": {"augment.noise": 0.3},
    "adapter": {
        "model.hidden": (),
        "augment.noise": 0.3,
        "temperature": 0.02,
        "prior.lr": 1e-3,
        "prior.weight_decay": 1.0,
        "prior.batch": 384,
        "prior.steps": 500,
    },
    "table": {
        "model.hidden": (64,),
        "model.norm_bound": None,
        "prior.batch": 384,
        "prior.lr": 0.01,
        "prior.weight_decay": 1.0,
    },
    "cnn": _CONVOLUTIONS | {"model.hidden": (96, 128, 128, 256)},
    "resnet": _CONVOLUTIONS | {"model.hidden": (96, 128, 128, 320, 320)},
    "features": {"model.hidden": (8,), "model.dim": 4},
    "paper_mlp": _PAPER_MODEL | {"model.hidden": (50,), "model.dim": 50},
    "paper_cnn": _PAPER_MODEL | {"model.hidden": (64, 64), "model.dim": 100},
    "identity": {
        "model.norm_bound": None,
        "model.standardise": False,
        "prior.share": 0.2,
        "prior.steps": 0,
        "posterior.layers": "all",
    },
    "custom": {"prior.lr": 1e-3, "prior.weight_decay": 0.0, "posterior.layers": "all"},
}
_ROW_VIEWS: Settings = {"augment.noise": 0.3, "augment.mask": 0.3}
_IMAGE_VIEWS: Settings = {
    "augment.noise": 0.0,
    "augment.shift": 0,
    "augment.flip": True,
    "augment.crop": 0.7,
    "augment.colour": 0.4,
    "temperature": 0.2,
}
_CIFAR: Settings = {
    "model.prototypes": True,
    "augment.flip": True,
    "prior.share": 0.75,
    "prior.refit": False,
}
_DATA: dict[tuple[str, str, str], Settings] = {
    ("digits", "mlp", "class"): {"augment.noise": 0.6},
    ("auslan", "mlp", "class"): {
        "augment.noise": 0.0,
        "augment.offset": 1.3,
        "temperature": 0.08,
        "prior.lr": 0.006,
        "prior.batch": 384,
    },
    ("digits", "features", "class"): {"model.standardise": False},
    ("auslan", "features", "class"): {"model.standardise": False},
    ("cifar100", "features", "class"): {"model.hidden": (160, 48), "model.dim": 8},
    ("auslan", "mlp", "sequence"): {"augment.noise": 0.0},
    ("cifar100", "cnn", "class"): _CIFAR | {"prior.validation": 0.04, "prior.steps": 4000},
    ("cifar100", "resnet", "class"): _CIFAR | {"prior.validation": 0.02, "prior.steps": 2900},
    ("cifar100", "cnn", "augmentation"): {
        "prior.share": 0.75,
        "prior.validation": 0.02,
        "prior.refit": False,
        "prior.steps": 2500,
    },
}
# With no prototypes, the mean of a larger block of positives is the nearest thing to one.
_CIFAR_PAIRS: Settings = {
    "temperature": 0.06,
    "prior.positives": 5,
    "prior.batch": 384,
    "prior.steps": 1650,
}
# With few classes, a hidden layer would learn those alone, and spoil the embedding for others.
_MANY_CLASSES = 50
_DEEP_ADAPTER: Settings = {"model.hidden": (512,), "temperature": 0.03, "prior.weight_decay": 0.3}
_FEW_ROWS = 2000
_SMALL_MLP: Settings = {"model.hidden": (256, 128), "prior.steps": 400, "prior.lr": 0.01}
_ZERO_MEAN_HEAD: Settings = {
    "prior.zero_mean": True,
    "prior.variance": "fixed",
    "posterior.layers": "head",
}
_PAPER_OBJECTIVE: Settings = {"posterior.optimizer": "adam", "posterior.lr": 1e-3}
_BASELINE: Settings = {
    "posterior.layers": "all",
    "posterior.optimizer": "adam",
    "posterior.lr": 1e-3,
    "posterior.steps": 3000,
    "model.prototypes": False,
}
# Here each draw sends whole images through the whole network.
_COSTLY_DRAWS: Settings = {
    "monte_carlo.draws": 7500,
    "monte_carlo.tuples_per_draw": 2,
    "monte_carlo.test_draws": 2,
    "posterior.batch": 192,
}

_TABLES = (*_MODELS.values(), *_DATA.values(), _ROW_VIEWS, _IMAGE_VIEWS)
_TABLES += (_CIFAR_PAIRS, _ZERO_MEAN_HEAD, _PAPER_OBJECTIVE, _COSTLY_DRAWS)
_KINDS_DEFAULTS = [kind.defaults for kinds in (SCOPES, LEARNERS) for kind in kinds.values()]
ADAPTIVE = frozenset({"model.name", "loss", "tuples", "theorem", "data.axes", "data.encoder"})
ADAPTIVE = ADAPTIVE.union(
    ["monte_carlo.tuples", "classifier", "prior.name"], *_TABLES, *_KINDS_DEFAULTS
)
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# Rows of this width are taken for embeddings, unless there are so many that outputs as wide would
# be a burden, and that training alone can do as well.
_EMBEDDING_WIDTHS, _MOST_ADAPTED = range(128, 4097), 200_000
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
    if unshaped and trains_on_pairs and (name, "resnet", law) in _DATA:
        model = "resnet"
    embeddings = encoder or (data and data.wide and data.units <= _MOST_ADAPTED)
    if unshaped and trains_on_pairs and embeddings and chosen.get("loss") != "prototype":
        model = "adapter"
    model = chosen.get("model.name", learner.model or model)
    settings = {"model.name": model, "tuples": law, "data.encoder": encoder} | _MODELS[model]
    settings |= {"prior.name": learner.name, "classifier": classifier}
    # These were given arrays in the layout that they expect, or have too few layers for a `cnn`.
    shallow = "model.name" not in chosen and 0 < len(chosen.get("model.hidden", ())) < 3
    settings["data.axes"] = "keep" if model in ("custom", "identity") or shallow else "images"
    if data and model == "features":
        settings |= _feature_sizes(data)
    if model == "adapter" and LAWS[law].on_labels:
        settings["prior.positives"] = 7
        settings |= _DEEP_ADAPTER if data and data.classes >= _MANY_CLASSES else {}
    if encoder and trains_on_pairs:
        settings["prior.share"] = 0.7
    if data and model == "table":
        settings["prior.steps"] = min(3000, max(600, data.rows // 30))
    if data and model in ("cnn", "resnet"):
        settings["prior.steps"] = min(1000, max(100, _ANCHORS_PER_IMAGE * data.rows // 400))
    if data and trains_on_pairs and chosen.get("posterior.objective", "bound") == "bound":
        settings |= _effort_after_a_learned_prior(data)
    small = data and data.units <= _FEW_ROWS and not data.grouped and LAWS[law].on_labels
    if small and unshaped and trains_on_pairs and model == "mlp":
        settings |= _SMALL_MLP
    if LAWS[law].on_views:
        settings |= _IMAGE_VIEWS if images else _ROW_VIEWS
    settings |= _DATA.get((name, model, law), {})
    if name == "cifar100" and model == "resnet" and chosen.get("loss") == "logistic":
        settings |= _CIFAR_PAIRS if LAWS[law].on_labels else {}
    if chosen.get("model.weights") or chosen.get("model.freeze"):
        settings["model.standardise"] = False  # trained weights expect their own preprocessing
    settings |= {**scope.defaults, **learner.defaults}
    if model == "features" and from_scratch:
        settings |= _ZERO_MEAN_HEAD
        settings["prior.zero_mean"] = chosen.get("prior.variance") != "calibrated"
        if name in FEATURES_TUNED_ON and not chosen.get("posterior.validation"):
            settings["prior.share"] = FEATURES_TUNED_ON[name]
    if chosen.get("posterior.objective", "bound") != "bound":
        settings |= _PAPER_OBJECTIVE
    if baseline:
        settings |= _BASELINE
    if matches:  # the validation share sets the threshold, so the prior must not train on it
        settings["prior.refit"] = False
    if "loss" in chosen:
        settings["model.prototypes"] = chosen["loss"] == "prototype"
    so_far = settings | dict(chosen)
    if so_far.get("model.prototypes"):
        settings |= {"loss": "prototype", "model.norm_bound": None}
    if images and so_far.get("posterior.layers") == "all":
        settings |= _COSTLY_DRAWS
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
    if chosen.get("prior.name") == "supervised" or chosen.get("model.name") == "table":
        return "linear"
    papers = chosen.get("model.name", "").startswith("paper")
    papers |= SCOPES[chosen.get("scope", Config.scope)].measures_list
    own = chosen.get("data.name", "digits") not in TUNED_ON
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
