"""The released formats, and the upgrade from each to the next.

A released format never changes, and its file here uses nothing else of the package. Upgrading
happens in memory, and leaves a run's files as they are.
"""

from collections.abc import Callable
from typing import Any

from pbcurl.store.formats import format1, format2

Json = dict[str, Any]


def upgraded(name: str, read: Callable[[str], tuple[int, Json] | None]) -> Json | None:
    """A file's content in today's format. `read` gives a file's format and content, or None."""

    def as_format_2(name: str) -> tuple[int, Json] | None:
        stored = read(name)
        return (2, format1.upgrade(name, stored[1])) if stored and stored[0] == 1 else stored

    stored = as_format_2(name)
    if stored and stored[0] == 2:
        return format2.upgrade(name, stored[1], lambda other: (as_format_2(other) or (2, {}))[1])
    return stored[1] if stored else None
