"""The groups of settings, each with its types, ranges and general defaults.

A package is handed the groups that concern it. `config` puts them together, and
`docs/configuration.md` says what each setting means.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NewType


@dataclass(frozen=True)
class Rule:
    """A condition on a number, and how to say it."""

    holds: Callable[[float], bool]
    text: str


Count = Annotated[int, Rule(lambda v: 1 <= v < 2**31, "a whole number from 1 up")]
Plural = Annotated[int, Rule(lambda v: 2 <= v < 2**31, "a whole number from 2 up")]
Natural = Annotated[int, Rule(lambda v: v >= 0, "a whole number from 0 up")]
Positive = Annotated[float, Rule(lambda v: 0 < v < math.inf, "a positive number")]
NonNegative = Annotated[float, Rule(lambda v: 0 <= v < math.inf, "a number from 0 up")]
Proper = Annotated[float, Rule(lambda v: 0 < v < 1, "a number strictly between 0 and 1")]
Share = Annotated[float, Rule(lambda v: 0 <= v < 1, "a number from 0 up to, but not, 1")]
Delta = Annotated[float, Rule(lambda v: 1e-100 <= v < 1, "a number strictly between 0 and 1")]
LogStd = Annotated[float, Rule(lambda v: -30 <= v <= 30, "a number between -30 and 30")]
Name = NewType("Name", str)  # of a column or a layer; a number is taken as its digits
Function = Callable[..., Any]  # only from Python. A run folder has "custom" in its place
Target = dict[str, Any]  # a user's function, by its `_target_` and its keyword arguments


@dataclass(frozen=True)
class DataConfig:
    name: Literal["digits", "auslan", "cifar100", "arrays", "table", "images", "python"] = "digits"
    root: str | None = None
    path: str | None = None
    test_path: str | None = None
    test_share: Share = 0.0
    test_order: Literal["tail", "separate"] = "tail"
    label: Name | None = None
    group: Name | None = None
    columns: tuple[Name, ...] = ()
    drop: tuple[Name, ...] = ()
    categories: tuple[Name, ...] = ()
    text: Name | None = None
    encoder: str | None = None
    size: Count = 32
    folders: tuple[Literal["label", "group", "other"], ...] = ()
    axes: Literal["images", "keep"] = "images"


@dataclass(frozen=True)
class ModelConfig:
    name: Literal[
        "mlp",
        "adapter",
        "table",
        "cnn",
        "resnet",
        "features",
        "paper_mlp",
        "paper_cnn",
        "identity",
        "custom",
    ] = "mlp"
    hidden: tuple[Count, ...] = (256, 256)
    dim: Count = 64
    norm_bound: Positive | None = 1.0
    prototypes: bool = False
    standardise: bool = True
    _target_: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)  # for `_target_`
    weights: str | None = None
    freeze: tuple[Name, ...] = ()


@dataclass(frozen=True)
class AugmentConfig:
    noise: NonNegative = 0.0
    offset: NonNegative = 0.0
    shift: Natural = 0
    flip: bool = False
    crop: Share = 0.0
    colour: Share = 0.0
    mask: Share = 0.0
    warp: Share = 0.0


@dataclass(frozen=True)
class StageConfig:
    """How one stage of training is optimised."""

    optimizer: Literal["adam", "rmsprop", "sgd", "muon"] = "adam"
    lr: Positive = 3e-3
    schedule: Literal["linear", "cosine", "step", "constant"] = "linear"
    steps: Natural | None = 1000
    epochs: Positive | None = None
    batch: Count = 192


@dataclass(frozen=True)
class PriorConfig(StageConfig):
    name: str = "learned"
    unlabelled: str | None = None
    share: Proper = 0.5
    validation: Share = 0.2
    refit: bool = True
    patience: Count = 5
    weight_decay: NonNegative = 0.05
    variance: Literal["calibrated", "grid", "fixed"] = "calibrated"
    jitter: Proper = 0.02
    log_std: LogStd = -4.0
    zero_mean: bool = False
    positives: Count | None = None


@dataclass(frozen=True)
class PosteriorConfig(StageConfig):
    optimizer: Literal["adam", "rmsprop", "sgd"] = "sgd"
    lr: Positive = 1e-3
    batch: Count = 384
    objective: Literal["bound", "paper", "custom"] | Function | Target = "bound"
    lambda_m: Positive = 1e4
    layers: Literal["head", "all"] = "head"
    batches: Literal["in_batch", "fixed"] = "in_batch"
    validation: Share = 0.0
    stop_by: Literal["s-valid", "det-valid"] | None = None
    patience: Count = 20


@dataclass(frozen=True)
class DependenceConfig:
    T: Count | None = None
    layout: Literal["disjoint", "paper"] = "disjoint"


@dataclass(frozen=True)
class GalleryConfig:
    size: Count = 10_000


@dataclass(frozen=True)
class MatchConfig:
    rate: Proper = 0.01


@dataclass(frozen=True)
class MonteCarloConfig:
    draws: Plural = 10_000
    tuples_per_draw: Count = 16
    tuples: Count = 1_000_000
    test_draws: Count = 10


@dataclass(frozen=True)
class ComputeConfig:
    precision: Literal["float32", "bfloat16"] = "float32"
    deterministic: bool = False
    cpu_devices: Count | None = None
    distributed: bool = False
    coordinator: str | None = None
    processes: Count | None = None
    process_id: Natural | None = None
