"""The failures that a user can act on. The command line prints them without a traceback."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_MOST_PROBLEMS = 10


class PbcurlError(Exception):
    """A refusal: its message names the file, row or setting, and what to do."""


class ConfigError(PbcurlError, ValueError):
    """A setting is unknown, out of range, or at odds with another."""


class DataError(PbcurlError, ValueError):
    """The data is missing, malformed, or too small for the job."""


class RunError(PbcurlError):
    """A run folder cannot be used as asked."""


class EditedCode(RunError):
    """A run folder was made with another model or function of the user's."""


class TrainingDiverged(PbcurlError):
    """The loss or a weight stopped being finite."""


class PbcurlWarning(UserWarning):
    """Something that may undermine a certificate, or that has weakened it."""


class Problems:
    """Faults of one input, gathered so that the user hears of them all at once."""

    def __init__(self) -> None:
        self._found: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self._found.append(str(error))

    def check(self) -> None:
        if len(found := self._found) == 1:
            raise DataError(found[0])
        if found:
            some = f", such as these {_MOST_PROBLEMS}" if len(found) > _MOST_PROBLEMS else ""
            listed = "".join(f"\n- {text}" for text in found[:_MOST_PROBLEMS])
            raise DataError(f"there are {len(found):,} problems{some}:{listed}")


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of a file before any refusal of its data that lacks it."""
    try:
        yield
    except DataError as error:
        if str(error).startswith(f"{source} "):
            raise
        raise DataError(f"{source}: {error}") from error


def printable(text: object) -> str:
    """With control characters spelt out, since a terminal would obey them."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], str(text))


def first_few(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
