"""`pbcurl select`."""

from pathlib import Path

from pbcurl.cli.arguments import parse_arguments
from pbcurl.cli.outputs import Outputs
from pbcurl.errors import ConfigError
from pbcurl.report.console import say
from pbcurl.report.selection import print_selection, write_selection
from pbcurl.settings.values import Delta, convert
from pbcurl.store.selection import CRITERIA, default_risk, select
from pbcurl.store.selection_record import SELECTION
from pbcurl.store.sweep import read_sweep
from pbcurl.uses import check_risk_name

_CHOICES = {"by": CRITERIA, "subject": ("network", "posterior")}


def select_command(arguments: list[str]) -> None:
    optional = [*_CHOICES, "risk", "delta", "overwrite"]
    settings = parse_arguments("select", arguments, ["runs"], optional)
    path = Path(settings.pop("runs")).expanduser()
    for key, choices in _CHOICES.items():
        if settings.setdefault(key, choices[0]) not in choices:
            raise ConfigError(f"{key} must be one of {', '.join(choices)}, not {settings[key]!r}.")
    check_risk_name("risk", settings.setdefault("risk", default_risk(path)))
    settings["delta"] = convert("delta", settings.get("delta"), Delta | None)
    outputs = Outputs("select", settings.pop("overwrite", False))
    # In a sweep's folder these files are the sweep's. In any other they may be the user's.
    guarded = [] if read_sweep(path).runs else [path / SELECTION, path / "selection.csv"]
    with outputs.guarding(guarded):
        selection = select(path, **settings)
        write_selection(selection, path)
    print_selection(selection, path)
    say(f"\nThe ranking is in {path / 'selection.json'} and selection.csv")
