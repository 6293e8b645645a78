"""Progress as a bar on a terminal, and as plain lines in a log."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from pbcurl.monitor import Monitor, Update
from pbcurl.report.console import new_console

_LINE_SECONDS = 15.0
_FIGURES = {"loss": "loss {:.3f}", "kl": "KL {:.1f}", "bound": "bound ≈ {:.3f}"}


class ConsoleMonitor(Monitor):
    """Writes to standard error, which leaves standard output to the results."""

    def __init__(self, console: Console | None = None) -> None:
        self._console = console or new_console(stderr=True)

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def warn(self, text: str) -> None:
        self._console.print(f"Warning: {text}", style="yellow", soft_wrap=True)

    @contextmanager
    def task(self, name: str, total: int, done: int = 0) -> Iterator[Update]:
        if done:
            self.say(f"{name}: resuming at {done:,} of {total:,}")
        show = self._bar if self._console.is_interactive else self._lines
        with show(name, total, done) as update:
            yield update

    @contextmanager
    def _bar(self, name: str, total: int, done: int) -> Iterator[Update]:
        columns = (
            TextColumn("{task.description:<24}"),
            BarColumn(bar_width=12),
            TextColumn("{task.fields[figures]}"),
            TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        )
        with Progress(*columns, console=self._console, refresh_per_second=4) as bar:
            task = bar.add_task(name, total=total, completed=done, figures="")
            yield lambda done, row: bar.update(task, completed=done, figures=_figures(row))
            bar.update(task, completed=total)

    @contextmanager
    def _lines(self, name: str, total: int, first: int) -> Iterator[Update]:
        began = printed = time.monotonic()

        def update(done: int, row: Mapping[str, Any]) -> None:
            nonlocal printed
            now = time.monotonic()
            if done == total:
                timing = f"took {_clock(now - began)}"
            elif now - printed > _LINE_SECONDS:
                timing = f"{_clock((now - began) * (total - done) / (done - first))} left"
            else:
                return
            printed = now
            pieces = f"{name}: {done:,}/{total:,}", _figures(row), timing
            self.say("  ".join(filter(None, pieces)))

        yield update


def _figures(row: Mapping[str, Any]) -> str:
    return "  ".join(form.format(row[name]) for name, form in _FIGURES.items() if name in row)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
