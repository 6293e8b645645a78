"""`pbcurl tune`: Hydra launches a rehearsal for each candidate, and the best is named."""

import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from pbcurl.certify.rehearsal import Outlook, Rehearsal, check_target
from pbcurl.cli.arguments import command_line, parse_arguments
from pbcurl.cli.launch import Refused, is_sweep, launch
from pbcurl.cli.process import share_the_gpu, tune_process
from pbcurl.cli.quoting import as_typed
from pbcurl.cli.sweep import settings_of
from pbcurl.config.resolve import before_reading
from pbcurl.config.schema import given_settings
from pbcurl.errors import ConfigError, PbcurlError, printable
from pbcurl.report.console import new_console, say
from pbcurl.uses import check_risk_name, primary_labels

_OWN = ("risk", "target", "out")  # `out` only goes into the command that is printed


def tune_command(arguments: list[str]) -> None:
    own = [word for word in arguments if word.partition("=")[0] in _OWN]
    options = parse_arguments("tune", own, [], list(_OWN))
    if risk := options.get("risk"):
        check_risk_name("risk", risk)
    target = _target(options["target"]) if "target" in options else None
    words = [word for word in arguments if word not in own]
    # Hydra's flags, such as --config-name and its value, are among no job's overrides.
    flags = [word for word in words if word.startswith("-") or not {"=", "~"} & set(word)]
    rest = [flag for flag in flags if not is_sweep([flag])]

    # In the working folder, which a cluster's jobs can reach too.
    with tempfile.TemporaryDirectory(prefix=".pbcurl-tune-", dir=".") as name:
        scratch = Path(name).absolute()

        def job(composed: DictConfig) -> float:
            return _job(composed, scratch, risk)

        added = ["~hydra.callbacks.plan", f"hydra.sweep.dir='{scratch.name}'"]
        try:
            launch(job, words, added if is_sweep(words) else [])
        finally:
            if finished := _finished(scratch):
                _print(finished, target, rest, options.get("out"))


def _target(text: str) -> float:
    try:
        target = float(text)
    except ValueError:
        raise ConfigError(f"target must be a number, not {text!r}.") from None
    check_target(target)
    return target


def _job(composed: DictConfig, scratch: Path, risk: str | None) -> float:
    """Rehearse one candidate. The forecast goes back to Hydra, for a sweeper to minimise."""
    job = HydraConfig.get()
    number = job.job.num if job.mode == RunMode.MULTIRUN else None
    if job.runtime.choices["hydra/launcher"] != "basic":
        share_the_gpu()

    def first_split(digest: str) -> str:
        with open(scratch / "splits", "a") as splits:
            splits.write(f"{digest}\n")
        return (scratch / "splits").read_text().split()[0]

    try:
        settings = settings_of(composed, job.overrides.task)
        tune_process(before_reading(given_settings(settings))["compute.distributed"])

        from pbcurl.pipeline.rehearse import rehearse
        from pbcurl.report.progress import ConsoleMonitor

        rehearsal = rehearse(settings, ConsoleMonitor(), first_split, risk)
    except (PbcurlError, OSError) as error:
        if number is None:
            raise Refused(error) from error
        print(f"pbcurl: job {number} failed: {printable(error)}", file=sys.stderr)
        raise
    content = asdict(rehearsal) | {"words": [as_typed(word) for word in job.overrides.task]}
    (scratch / f"{number or 0}.json").write_text(json.dumps(content))
    return rehearsal.bound


def _finished(scratch: Path) -> list[tuple[list[str], Rehearsal]]:
    """Each candidate's words on the command line, and its rehearsal. The best comes first."""
    found = []
    for path in sorted(scratch.glob("*.json"), key=lambda path: int(path.stem)):
        content = json.loads(path.read_text())
        content["outlooks"] = {risk: Outlook(**o) for risk, o in content["outlooks"].items()}
        found.append((content.pop("words"), Rehearsal(**content)))
    return sorted(found, key=lambda pair: pair[1].bound)


def _print(
    finished: list[tuple[list[str], Rehearsal]],
    target: float | None,
    flags: list[str],
    out: str | None,
) -> None:
    from pbcurl.report.terminal import new_table

    words, best = finished[0]
    if len(risks := {rehearsal.risk for _, rehearsal in finished}) > 1:
        raise ConfigError(f"the candidates claim different risks. Set one, as risk={min(risks)}.")
    common = set(words).intersection(*(others for others, _ in finished))
    labels = primary_labels(best.outlooks)
    rows = [
        {"candidate": " ".join(word for word in others if word not in common) or "as given"}
        | {
            label: f"{rehearsal.bounds[risk]:.3f}" if risk in rehearsal.bounds else "-"
            for risk, label in labels.items()
        }
        for others, rehearsal in finished
    ]
    console = new_console()
    console.print("\nForecast bounds. These are estimates, and no certificate.", style="bold")
    console.print(new_table(rows))
    say("Each rehearsal trained on a part of the prior split, so real bounds are often lower.")
    if target is not None:
        more = best.more_rows(target)
        need = f"needs about {more:,} more rows" if more else "needs no more rows"
        if more is None:
            need = "needs a better network: more rows to measure this one on would not give it"
        say(f"A {labels[best.risk]} bound of {target:g} {need}.")
    words = [word for word in words if not word.startswith("prior.share=")]
    words += [f"prior.share={best.share}", *([f"out={out}"] if out else [])]
    command = command_line([*flags, *words])
    say("Keep prior.share and the data in each later tune or train, so that the split stays.")
    say(f"\nTo certify the best by {labels[best.risk]}:\n  pbcurl train {command}")
