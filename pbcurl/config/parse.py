"""Turning loose values into a typed dataclass, refusing each bad one by name."""

import dataclasses
import difflib
import numbers
import types
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pbcurl.config.schema import choices
from pbcurl.errors import ConfigError
from pbcurl.settings import Function, Name, Target

T = TypeVar("T")
_PLAIN = {bool: "true or false", str: "text", dict: "a mapping"}


def unknown_setting(key: str, keys: Iterable[str]) -> ConfigError:
    keys = list(keys)
    close = [name for name in keys if name.endswith(f".{key}")]
    close = close or difflib.get_close_matches(key, keys, n=1)
    hint = f"Did you mean {' or '.join(close)}?" if close else "See pbcurl --help."
    return ConfigError(f"there is no setting {key!r}. {hint}")


def parse(cls: type[T], settings: Mapping[str, Any], prefix: str = "") -> T:
    """An instance of the dataclass `cls`, from settings with dotted keys."""
    values = {}
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        key = prefix + field.name
        if isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            values[field.name] = parse(field.type, settings, f"{key}.")
        elif key in settings:
            named = choices().get(key)
            kind = Literal[tuple(named)] if named else field.type  # type: ignore[misc]
            values[field.name] = convert(key, settings[key], kind)
    return cls(**values)


def convert(key: str, value: Any, kind: Any) -> Any:
    """`value` as the type `kind`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        if (callable(value) and Function in arguments) or (
            value is None and type(None) in arguments
        ):
            return value
        if isinstance(value, Mapping) and Target in arguments:
            if not isinstance(value.get("_target_"), str):
                raise ConfigError(f"{key}._target_ must name your function, as in my_module.loss.")
            return dict(value)
        return convert(key, value, arguments[0])
    if kind is Name:
        return str(value) if type(value) is int else convert(key, value, str)
    if origin is Literal:
        if isinstance(value, str) and value in arguments:
            return value
        expected = "one of " + ", ".join(arguments)
    elif origin is tuple:
        if arguments[0] is Name and isinstance(value, str | int):
            value = [value]
        if isinstance(value, list | tuple):
            return tuple(convert(f"each of {key}", item, arguments[0]) for item in value)
        examples = (
            get_args(arguments[0])[:2] if get_origin(arguments[0]) is Literal else ("256",) * 2
        )
        expected = f"a list, such as [{'a,b' if arguments[0] is Name else ','.join(examples)}]"
    elif origin is Annotated:
        base, rule = arguments
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if is_number and rule.holds(value) and (base is float or value % 1 == 0):
            return base(value)
        expected = rule.text
    elif isinstance(value, origin or kind):
        return value
    else:
        expected = _PLAIN[origin or kind]
    raise ConfigError(f"{key} must be {expected}, not {value!r}.")
