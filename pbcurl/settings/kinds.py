"""The tables that list the kinds of one idea. An unknown name is an error, never a default."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TypeVar

from pbcurl.errors import ConfigError

Kind = TypeVar("Kind")


class Kinds(dict[str, Kind]):
    """Kinds by name."""

    def __init__(self, idea: str, kinds: dict[str, Kind]) -> None:
        super().__init__(kinds)
        self.idea = idea

    def __missing__(self, name: str) -> Kind:
        raise ConfigError(f"there is no {self.idea} {name!r}. There are {', '.join(self)}.")


class KindFiles(Mapping[str, type[Kind]]):
    """Kinds that have a file each: `paper_mlp` is the class `PaperMlp` in `paper_mlp.py`.

    A file is imported when its kind is asked for, so the names can be listed without JAX.
    """

    def __init__(self, idea: str, package: str, names: list[str]) -> None:
        self._modules = Kinds(idea, {name: f"{package}.{name}" for name in names})

    def __getitem__(self, name: str) -> type[Kind]:
        return getattr(import_module(self._modules[name]), name.title().replace("_", ""))

    def __contains__(self, name: object) -> bool:
        return name in self._modules

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)
