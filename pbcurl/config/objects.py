"""Complete settings as objects. This consults no default, recipe or check."""

from dataclasses import dataclass
from typing import Any

from pbcurl.architectures import ARCHITECTURES
from pbcurl.architectures.base import Architecture
from pbcurl.certify.claim_settings import ClaimSettings
from pbcurl.certify.scopes import SCOPES
from pbcurl.certify.scopes.base import Scope
from pbcurl.data.laws import LAWS, Law
from pbcurl.methods import METHODS
from pbcurl.methods.base import Method
from pbcurl.priors import PRIORS
from pbcurl.priors.base import Learner
from pbcurl.settings import AugmentConfig, ComputeConfig, LossConfig, RunConfig, Settings
from pbcurl.sources import SOURCES
from pbcurl.sources.base import Source
from pbcurl.uses import uses_of
from pbcurl.uses.base import Use


@dataclass(frozen=True)
class Config:
    """All that the stages of a run are told."""

    source: Source
    architecture: Architecture
    prior: Learner
    method: Method
    uses: tuple[Use[Any], ...]
    scope: Scope
    law: Law  # its class weights are set once the data is split
    claims: ClaimSettings
    loss: LossConfig
    augment: AugmentConfig
    compute: ComputeConfig
    run: RunConfig
    tuned_on: float | None = None  # the share of each class that its defaults were tuned on

    @classmethod
    def from_settings(cls, settings: Settings, tuned_on: float | None = None) -> "Config":
        return cls(
            SOURCES[settings["data.name"]].from_settings(settings),
            ARCHITECTURES[settings["model.name"]].from_settings(settings),
            PRIORS[settings["prior.name"]].from_settings(settings),
            METHODS[settings["method"]].from_settings(settings),
            uses_of(settings),
            SCOPES[settings["scope"]].from_settings(settings),
            LAWS[settings["tuples"]].from_settings(settings),
            ClaimSettings.from_settings(settings),
            LossConfig.from_settings(settings),
            AugmentConfig.from_settings(settings),
            ComputeConfig.from_settings(settings),
            RunConfig.from_settings(settings),
            tuned_on,
        )

    @property
    def splits_data(self) -> bool:
        """Whether a bound split is kept from the prior. The paper's protocols keep none."""
        return self.scope.keeps_bound_split and self.method.certifies
