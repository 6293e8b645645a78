"""The sets of defaults that `recipes` chooses among.

Those for the built-in data sets were tuned inside their prior splits (`experiments/tune.py`).
"""

from typing import Any

Settings = dict[str, Any]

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
MODELS: dict[str, Settings] = {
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
ROW_VIEWS: Settings = {"augment.noise": 0.3, "augment.mask": 0.3}
IMAGE_VIEWS: Settings = {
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
DATA: dict[tuple[str, str, str], Settings] = {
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
CIFAR_PAIRS: Settings = {
    "temperature": 0.06,
    "prior.positives": 5,
    "prior.batch": 384,
    "prior.steps": 1650,
}
# With few classes, a hidden layer would learn those alone, and spoil the embedding for others.
MANY_CLASSES = 50
DEEP_ADAPTER: Settings = {"model.hidden": (512,), "temperature": 0.03, "prior.weight_decay": 0.3}
# For search and matching on new identities. Those are far fewer than their rows, so a batch holds
# many of them, and a narrow network trains for long on warped images. Tuned on handwriting.
IDENTITY_PAIRS: Settings = {"b": 1}
IDENTITY_IMAGES: Settings = {
    "model.hidden": (48, 96, 96, 192),
    "augment.warp": 0.2,
    "temperature": 0.06,
    "prior.lr": 0.03,
    "prior.validation": 0.1,
    "prior.patience": 10,
}
FEW_ROWS = 2000
SMALL_MLP: Settings = {"model.hidden": (256, 128), "prior.steps": 400, "prior.lr": 0.01}
ZERO_MEAN_HEAD: Settings = {
    "prior.zero_mean": True,
    "prior.variance": "fixed",
    "posterior.layers": "head",
}
PAPER_OBJECTIVE: Settings = {"posterior.optimizer": "adam", "posterior.lr": 1e-3}
BASELINE: Settings = {
    "posterior.layers": "all",
    "posterior.optimizer": "adam",
    "posterior.lr": 1e-3,
    "posterior.steps": 3000,
    "model.prototypes": False,
}
# Here each draw sends whole images through the whole network.
COSTLY_DRAWS: Settings = {
    "monte_carlo.draws": 7500,
    "monte_carlo.tuples_per_draw": 2,
    "monte_carlo.test_draws": 2,
    "posterior.batch": 192,
}
