"""`pbcurl train`: Hydra composes the settings and launches the runs."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from pbcurl.architectures import ARCHITECTURES
from pbcurl.cli.arguments import command_line
from pbcurl.cli.process import share_the_gpu, tune_process
from pbcurl.cli.quoting import TEXTS, quoted
from pbcurl.cli.sweep import settings_of
from pbcurl.config.resolve import before_reading
from pbcurl.config.schema import SHOWN_DEFAULTS, given_settings, unknown_setting
from pbcurl.errors import ConfigError, PbcurlError, printable
from pbcurl.files import CONF
from pbcurl.priors import PRIORS
from pbcurl.settings.keys import FUNCTIONS, nested
from pbcurl.sources import SOURCES
from pbcurl.store.ownership import fresh_path
from pbcurl.store.sweep import Slot, read_sweep

_LAUNCHER_EXTRAS = {"joblib": "joblib", "submitit_slurm": "slurm", "submitit_local": "slurm"}


class _Refused(BaseException):
    """Carries an error past Hydra, which would print a line of its own before any `Exception`."""


def register_settings() -> None:
    """Give Hydra the schema's keys, defaults and groups, which conf/config.yaml starts from."""
    store = ConfigStore.instance()
    store.store("settings", nested(SHOWN_DEFAULTS))
    for group, names in ("data", SOURCES), ("model", ARCHITECTURES), ("prior", PRIORS):
        for name in set(names) - {"python"}:  # which stands for what `fit` is handed
            store.store(name, {"name": name}, group)


def train_command(arguments: list[str]) -> None:
    register_settings()
    sweep = bool({"-m", "--multirun"} & set(arguments))
    words = [quoted(_as_addition(word), sweep) for word in arguments]
    if sweep and not any(argument.startswith("out=") for argument in arguments):
        path = fresh_path("sweep")
        first_setting = next((i for i, word in enumerate(words) if "=" in word), len(words))
        words.insert(first_setting, f"out='{path}'")
        resume = command_line([*arguments, f"out={path}"])
        print(f"To resume: pbcurl train {resume}", file=sys.stderr)
    try:
        with _for_hydra(words):
            hydra.main(str(CONF), "config", "1.3")(_job)()
    except _Refused as refused:
        raise refused.args[0] from None
    except (HydraException, OmegaConfBaseException) as error:
        raise _explained(error) from error


@contextmanager
def _for_hydra(arguments: list[str]) -> Iterator[None]:
    """Set the process up for `hydra.main`, which is the only way to start Hydra's launchers."""
    parser: Any = argparse.ArgumentParser
    argv = sys.argv
    check_help = getattr(parser, "_check_help", None)
    sys.argv = ["pbcurl", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # errors come here, unprinted
    parser._check_help = lambda *_: None  # Python 3.14 rejects a help string of Hydra 1.3.8's
    try:
        yield
    finally:
        sys.argv = argv
        parser._check_help = check_help


def _job(composed: DictConfig) -> None:
    job = HydraConfig.get()
    settings = settings_of(composed, job.overrides.task)
    if job.mode != RunMode.MULTIRUN:
        try:
            _run(settings, list(job.overrides.task))
        except (PbcurlError, OSError) as error:
            raise _Refused(error) from error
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


def _as_addition(argument: str) -> str:
    """Put ++ before `loss._target_` and its like: to Hydra, they add keys to a setting."""
    return f"++{argument}" if argument.startswith(tuple(f"{k}." for k in FUNCTIONS)) else argument


def _explained(error: Exception) -> ConfigError:
    """Hydra's error as a refusal of one line."""
    text = str(error)
    if match := re.match(r"Could not override '([^']+)'", text):
        unknown = unknown_setting(match[1])
        if match[1].startswith("model."):
            return ConfigError(f"{unknown} An argument of your own model is +{match[1]}=….")
        return unknown
    if match := re.match(r"Ambiguous value for argument '(.*)'", text):
        return ConfigError(f"{match[1]} has several values. Add -m for a sweep, or [ ] for a list.")
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        if group == "hydra/launcher" and name in _LAUNCHER_EXTRAS:
            return ConfigError(f"{group}={name} needs pbcurl's [{_LAUNCHER_EXTRAS[name]}] extra.")
        return ConfigError(
            f"{group} must be one of {', '.join(error.options or [])}, not {name!r}."
        )
    return ConfigError(f"could not read the settings: {text.strip().splitlines()[0]}")
