"""The table that lists the kinds of one idea, such as the theorems."""

from typing import TypeVar

from pbcurl.errors import ConfigError

Kind = TypeVar("Kind")


class Kinds(dict[str, Kind]):
    """Kinds by name. An unknown name is an error, never a default."""

    def __init__(self, idea: str, kinds: dict[str, Kind]) -> None:
        super().__init__(kinds)
        self.idea = idea

    def __missing__(self, name: str) -> Kind:
        raise ConfigError(f"there is no {self.idea} {name!r}. There are {', '.join(self)}.")
