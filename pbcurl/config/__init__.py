"""A run's whole settings: their checks, their defaults, and the objects that they stand for."""

from pbcurl.config.build import build_config, chosen_settings, default_settings, flatten, nested
from pbcurl.config.profile import DataProfile
from pbcurl.config.schema import Config

__all__ = [
    "Config",
    "DataProfile",
    "build_config",
    "chosen_settings",
    "default_settings",
    "flatten",
    "nested",
]
