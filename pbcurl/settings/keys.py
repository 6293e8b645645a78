"""Settings by dotted key, as the code passes them, and nested, as files hold them."""

from collections.abc import Mapping
from typing import Any

Settings = Mapping[str, Any]  # by dotted key, such as "prior.lr"

FUNCTIONS = ("loss", "posterior.objective")  # the settings that may be a user's function
_MAPPINGS = ("model.arguments", *FUNCTIONS)  # the settings whose value may be a mapping


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings as one dictionary with dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping) and key not in _MAPPINGS:
            flat |= flatten(value, f"{key}.")
        else:
            flat[key] = value
    return flat


def nested(settings: Settings) -> dict[str, Any]:
    """The reverse of `flatten`."""
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        group, _, name = key.rpartition(".")
        branch = tree.setdefault(group, {}) if group else tree
        branch[name] = value
    return tree


def as_stored(settings: Settings) -> dict[str, Any]:
    """The settings with "custom" in the place of each function, which a file cannot hold."""
    return {key: "custom" if callable(value) else value for key, value in settings.items()}
