"""`pbcurl select`."""

from pathlib import Path

from pbcurl.certify.risks import CHOICES, primary_labels
from pbcurl.cli.arguments import parse_arguments
from pbcurl.config.parse import convert
from pbcurl.errors import ConfigError
from pbcurl.report.console import say
from pbcurl.report.selection import print_selection, write_selection
from pbcurl.settings import Delta
from pbcurl.store.selection import CRITERIA, default_risk, select

_CHOICES = {"by": CRITERIA, "subject": ("network", "posterior")}


def select_command(arguments: list[str]) -> None:
    settings = parse_arguments("select", arguments, ["runs"], [*_CHOICES, "risk", "delta"])
    path = Path(settings.pop("runs")).expanduser()
    for key, choices in _CHOICES.items():
        if settings.setdefault(key, choices[0]) not in choices:
            raise ConfigError(f"{key} must be one of {', '.join(choices)}, not {settings[key]!r}.")
    if not primary_labels([str(settings.setdefault("risk", default_risk(path)))]):
        raise ConfigError(f"risk must be one of {CHOICES}, not {settings['risk']!r}.")
    settings["delta"] = convert("delta", settings.get("delta"), Delta | None)
    selection = select(path, **settings)
    write_selection(selection, path)
    print_selection(selection, path)
    say(f"\nThe ranking is in {path / 'selection.json'} and selection.csv")
