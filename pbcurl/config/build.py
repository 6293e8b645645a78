"""From a user's settings to a complete `Config`: general defaults, then recipes, then theirs."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from pbcurl.config.conflicts import check_conflicts
from pbcurl.config.parse import parse, unknown_setting
from pbcurl.config.profile import DataProfile
from pbcurl.config.recipes import ADAPTIVE, recipe
from pbcurl.config.schema import Config

AUTO = "auto"  # as a value: leave this setting to the recipe
FUNCTIONS = ("loss", "posterior.objective")  # the settings that a user's function may stand for
_MAPPINGS = ("model.arguments", *FUNCTIONS)  # and those whose value may be a mapping


def nested(config: Config) -> dict[str, Any]:
    """The settings as they are stored, with "custom" for a function."""

    def plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: "custom" if callable(value) else value for key, value in pairs}

    return dataclasses.asdict(config, dict_factory=plain)


def flatten(settings: Mapping[str, Any] | Config, prefix: str = "") -> dict[str, Any]:
    """Nested settings as one dictionary with dotted keys."""
    flat = {}
    for key, value in (nested(settings) if isinstance(settings, Config) else settings).items():
        if isinstance(value, Mapping) and f"{prefix}{key}" not in _MAPPINGS:
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def default_settings() -> dict[str, Any]:
    """Every dotted key with its default, which is `auto` where a recipe may choose."""
    return {key: AUTO if key in ADAPTIVE else value for key, value in flatten(Config()).items()}


def chosen_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """From nested or dotted settings to the schema's keys, less those left to the recipe."""
    defaults, given = default_settings(), flatten(settings)
    chosen = {k: v for k, v in given.items() if k in defaults and not (k in ADAPTIVE and v == AUTO)}
    parse(Config, chosen)  # alone, so that the recipes only ever see valid values
    for key in given.keys() - defaults.keys():  # the arguments of a `_target_`, as Hydra has them
        owner, _, argument = key.rpartition(".")
        if key.startswith("model.") and given.get("model._target_"):
            owner, argument = "model.arguments", key.removeprefix("model.")
        elif owner not in FUNCTIONS:
            raise unknown_setting(key, defaults)
        others = chosen[owner] if isinstance(chosen.get(owner), Mapping) else {}
        chosen[owner] = dict(sorted({**others, argument: given[key]}.items()))
    return chosen


def build_config(settings: Mapping[str, Any], data: DataProfile | None = None) -> Config:
    """Check `settings`, nested or dotted, and fill in the rest.

    Without `data`, this checks all that can be checked before the data is read.
    """
    chosen = chosen_settings(settings)
    config = parse(Config, recipe(chosen, data) | chosen)
    check_conflicts(config, data)
    return config
