"""The failures that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable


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


def first_few(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
