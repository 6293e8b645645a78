"""What a setting is, and how an object declares, defaults and checks the settings that it owns."""

from pbcurl.settings.configurable import Configurable, adaptive, borrowed, setting
from pbcurl.settings.groups import (
    AugmentConfig,
    ComputeConfig,
    LossConfig,
    MonteCarloConfig,
    PosteriorConfig,
    PriorConfig,
    RunConfig,
    StageConfig,
)
from pbcurl.settings.keys import Settings, flatten, nested
from pbcurl.settings.kinds import KindFiles, Kinds
from pbcurl.settings.profile import DataProfile, clipped

__all__ = [
    "AugmentConfig",
    "ComputeConfig",
    "Configurable",
    "DataProfile",
    "KindFiles",
    "Kinds",
    "LossConfig",
    "MonteCarloConfig",
    "PosteriorConfig",
    "PriorConfig",
    "RunConfig",
    "Settings",
    "StageConfig",
    "adaptive",
    "borrowed",
    "clipped",
    "flatten",
    "nested",
    "setting",
]
