"""The terminal, on which a user's text stays text."""

from typing import Any

from rich.console import Console
from rich.text import Text

from pbcurl.errors import printable


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def new_console(**options: Any) -> Console:
    return _PlainConsole(markup=False, highlight=False, emoji=False, **options)


def say(text: str) -> None:
    """Print a line on standard output."""
    print(printable(text))
