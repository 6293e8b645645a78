"""Importing what a `_target_` names. That runs the code, so the name must come from the user."""

import functools
import inspect
import os
import pkgutil
import sys
from typing import Any, cast

from pbcurl.errors import ConfigError
from pbcurl.settings.values import Function, Target


def import_target(target: str) -> Any:
    """Import the class or function with that dotted name."""
    sys.path.append(folder := os.getcwd())  # as `python -m` has it, and a console script does not
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"_target_={target} could not be imported: {error}.") from error
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]


def loaded(key: str, value: str | Function | Target) -> str | Function:
    """Return the value of the setting `key`, with a `_target_` made into its function."""
    if value == "custom":
        raise ConfigError(
            f"{key}=custom stands for a function. Pass one to pbcurl.fit, or set {key}._target_."
        )
    if not isinstance(value, dict):
        return value
    arguments = dict(value)
    found = import_target(arguments.pop("_target_"))
    if not inspect.isclass(found):
        return functools.partial(found, **arguments)
    try:
        return cast(Function, found(**arguments))
    except TypeError as error:
        raise ConfigError(
            f"{key}._target_={value['_target_']} could not be made: {error}."
        ) from error
