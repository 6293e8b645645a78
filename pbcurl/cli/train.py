"""`pbcurl train`: one run, or each run of a sweep."""

import sys
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from pbcurl.cli.arguments import command_line
from pbcurl.cli.launch import Refused, is_sweep, launch
from pbcurl.cli.process import share_the_gpu, tune_process
from pbcurl.cli.quoting import TEXTS
from pbcurl.cli.sweep import settings_of
from pbcurl.config.resolve import before_reading
from pbcurl.config.schema import given_settings
from pbcurl.errors import PbcurlError, printable
from pbcurl.store.ownership import fresh_path
from pbcurl.store.sweep import Slot, read_sweep


def train_command(arguments: list[str]) -> None:
    added = []
    if is_sweep(arguments) and not any(argument.startswith("out=") for argument in arguments):
        path = fresh_path("sweep")
        added = [f"out='{path}'"]
        resume = command_line([*arguments, f"out={path}"])
        print(f"To resume: pbcurl train {resume}", file=sys.stderr)
    launch(_job, arguments, added)


def _job(composed: DictConfig) -> None:
    job = HydraConfig.get()
    settings = settings_of(composed, job.overrides.task)
    if job.mode != RunMode.MULTIRUN:
        try:
            _run(settings, list(job.overrides.task))
        except (PbcurlError, OSError) as error:
            raise Refused(error) from error
        return
    if job.runtime.choices["hydra/launcher"] != "basic":
        share_the_gpu()
    sweep = Path(job.runtime.output_dir)
    try:
        planned = read_sweep(sweep).find(settings)
        settings["out"] = str(sweep / (planned.folder if planned else f"unplanned-{job.job.num}"))
        _run(settings, [], Slot(sweep, planned))
    except Exception as error:  # Hydra goes on to the next run, and raises this at the end
        print(f"pbcurl: job {job.job.num} failed: {printable(error)}", file=sys.stderr)
        raise


def _run(settings: dict[str, Any], overrides: list[str], slot: Slot | None = None) -> None:
    known = before_reading(given_settings(settings))  # so that most refusals need no JAX

    from pbcurl.pipeline.train import train
    from pbcurl.report.console import say
    from pbcurl.report.earned import earned
    from pbcurl.report.progress import ConsoleMonitor
    from pbcurl.report.terminal import print_summary

    tune_process(known["compute.distributed"])
    resume = None
    if known["out"] is None:
        settings["out"] = str(fresh_path(known["data.name"]))
        words = [word for word in overrides if word.partition("=")[0] not in TEXTS]
        words += [f"{key}={settings[key]}" for key in TEXTS if settings.get(key)]  # as typed
        resume = "pbcurl train " + command_line(words)
    folder = train(settings, ConsoleMonitor(), resume, slot)
    if folder.writable:
        certificate = folder.read_certificate() if folder.has_certificate() else None
        print_summary(certificate, folder.read_json("metrics.json"), earned(folder))
        say(f"\nThe run is in {folder.path}, with its report.html")
