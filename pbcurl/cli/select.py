"""`pbcurl select`."""

from pathlib import Path

from pbcurl.certify.risks import PRIMARY
from pbcurl.cli.arguments import parse_arguments
from pbcurl.config.parse import convert
from pbcurl.errors import ConfigError
from pbcurl.report.console import say
from pbcurl.report.selection import print_selection, write_selection
from pbcurl.settings import Delta
from pbcurl.store.selection import CRITERIA, default_risk, select

_CHOICES = {"by": CRITERIA, "risk": tuple(PRIMARY), "subject": ("network", "posterior")}


def select_command(arguments: list[str]) -> None:
    settings = parse_arguments("select", arguments, ["runs"], [*_CHOICES, "delta"])
    path = Path(settings.pop("runs")).expanduser()
    for key, choices in _CHOICES.items():
        default = default_risk(path) if key == "risk" else choices[0]
        if settings.setdefault(key, default) not in choices:
            raise ConfigError(f"{key} must be one of {', '.join(choices)}, not {settings[key]!r}.")
    settings["delta"] = convert("delta", settings.get("delta"), Delta | None)
    selection = select(path, **settings)
    write_selection(selection, path)
    print_selection(selection, path)
    say(f"\nThe ranking is in {path / 'selection.json'} and selection.csv")
