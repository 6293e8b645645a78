"""All of a run's settings. `pbcurl.settings` has its groups, and `recipes` adapts defaults."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pbcurl.certify.scopes import SCOPES
from pbcurl.certify.scopes.base import Scope
from pbcurl.certify.theorems import THEOREMS
from pbcurl.data.laws import LAWS
from pbcurl.learn.priors import LEARNERS
from pbcurl.settings import (
    AugmentConfig,
    ComputeConfig,
    Count,
    DataConfig,
    Delta,
    DependenceConfig,
    Function,
    GalleryConfig,
    MatchConfig,
    ModelConfig,
    MonteCarloConfig,
    Name,
    Natural,
    Positive,
    PosteriorConfig,
    PriorConfig,
    Target,
)

Loss = Literal["logistic", "hinge", "prototype", "nt_xent", "nt_logistic", "spectral", "custom"]
BASELINES = ("contrastive", "supervised")  # methods that make no certificate


def choices() -> dict[str, Iterable[str]]:
    """The values of the settings that name a kind from a table."""
    theorems = [name for name, kind in THEOREMS.items() if kind.family]
    return {"scope": SCOPES, "theorem": theorems, "tuples": LAWS, "prior.name": LEARNERS}


@dataclass(frozen=True)
class Config:
    out: str | None = None
    seed: Natural = 0
    split_seed: Natural = 0
    delta: Delta = 0.05
    scope: str = "unseen"
    method: Literal["pac_bayes", "holdout", "contrastive", "supervised"] = "pac_bayes"
    theorem: str = "betting"
    claims: tuple[Name, ...] = ()
    classifier: Literal["mean", "linear"] = "mean"
    tuples: str = "class"
    b: Count = 2
    rho: Literal["shares", "uniform", "population"] = "shares"
    transfer: bool = False
    pool_size: Count | None = None
    loss: Loss | Function | Target = "logistic"
    k: Count | None = None
    temperature: Positive = 0.125
    dependence: DependenceConfig = field(default_factory=DependenceConfig)
    gallery: GalleryConfig = field(default_factory=GalleryConfig)
    match: MatchConfig = field(default_factory=MatchConfig)
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    augment: AugmentConfig = field(default_factory=AugmentConfig)
    prior: PriorConfig = field(default_factory=PriorConfig)
    posterior: PosteriorConfig = field(default_factory=PosteriorConfig)
    monte_carlo: MonteCarloConfig = field(default_factory=MonteCarloConfig)
    compute: ComputeConfig = field(default_factory=ComputeConfig)

    @property
    def is_baseline(self) -> bool:
        return self.method in BASELINES

    @property
    def has_own_loss(self) -> bool:
        return self.loss == "custom" or not isinstance(self.loss, str)

    @property
    def scope_rules(self) -> Scope:
        return SCOPES[self.scope](self.k, self.pool_size, self.dependence)

    @property
    def splits_data(self) -> bool:
        """Whether a bound split is kept from the prior. The paper's protocols keep none."""
        return self.scope_rules.keeps_bound_split and not self.is_baseline
