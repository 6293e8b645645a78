"""An object whose dataclass fields are settings."""

from collections.abc import Iterator
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from pbcurl.settings.keys import Settings
from pbcurl.settings.profile import DataProfile
from pbcurl.settings.values import convert

T = TypeVar("T")


class Declaration(NamedTuple):
    """What the owner of a setting says of it."""

    type: Any
    default: Any
    adaptive: bool = False  # whether a recipe or a kind may replace the default


def setting(default: T, key: str) -> T:
    """A field whose key is not its class's `prefix` followed by its name."""
    return field(default=default, metadata={"key": key})


def adaptive(default: T, key: str | None = None) -> T:
    """A field whose default a recipe or a kind may replace. The user sees it as `auto`."""
    return field(default=default, metadata={"key": key, "adaptive": True})


def borrowed(default: T, key: str) -> T:
    """A field that reads a setting which another class owns."""
    return field(default=default, metadata={"key": key, "borrowed": True})


@dataclass(frozen=True)
class Configurable:
    """It owns the settings that its fields stand for, and checks them.

    A field that is itself a `Configurable` is made from the same settings. `implied`, `defaults`
    and the two checks are called only by `config.resolve`, and never for a stored run.
    """

    prefix: ClassVar[str] = ""

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Make it from complete settings. No default is consulted."""
        values = {}
        for key, declared in cls._fields():
            if part := _configurable(declared):
                values[declared.name] = part.from_settings(settings)
            else:
                values[declared.name] = convert(key, settings[key], declared.type)
        return cls(**values)

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """The settings that it owns, by key."""
        found: dict[str, Declaration] = {}
        for key, declared in cls._fields():
            if part := _configurable(declared):
                found |= part.declarations()
            elif "borrowed" not in declared.metadata:
                default = getattr(cls(), declared.name)
                found[key] = Declaration(declared.type, default, "adaptive" in declared.metadata)
        return found

    @classmethod
    def implied(cls, given: Settings) -> Settings:
        """The settings that follow from the user's own, before any data is read."""
        return {}

    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        """The defaults that suit it. It may read only settings that nothing later changes."""
        return {}

    def conflicts(self, settings: Settings) -> Iterator[str]:
        """Each reason why it cannot work with these settings."""
        yield from ()

    def data_conflicts(self, settings: Settings, data: DataProfile) -> Iterator[str]:
        """Each reason why it cannot work on this data."""
        yield from ()

    @classmethod
    def _fields(cls) -> Iterator[tuple[str, Field[Any]]]:
        for declared in fields(cls):
            if declared.metadata.get("setting", True):
                yield declared.metadata.get("key") or cls.prefix + declared.name, declared


def _configurable(declared: Field[Any]) -> type[Configurable] | None:
    kind = declared.type
    return kind if isinstance(kind, type) and issubclass(kind, Configurable) else None
