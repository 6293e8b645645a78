"""`pbcurl train`: Hydra composes the settings and launches the runs."""

import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args
from unittest.mock import patch

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from pbcurl.cli.arguments import command_line
from pbcurl.cli.process import share_the_gpu, tune_process
from pbcurl.cli.quoting import TEXTS, quoted
from pbcurl.cli.sweep import settings_of
from pbcurl.config import build_config, default_settings
from pbcurl.config.build import FUNCTIONS
from pbcurl.config.parse import unknown_setting
from pbcurl.errors import ConfigError, PbcurlError, printable
from pbcurl.learn.priors import LEARNERS
from pbcurl.settings import DataConfig, ModelConfig
from pbcurl.store.folder import RunFolder
from pbcurl.store.formats import format1
from pbcurl.store.ownership import fresh_path
from pbcurl.store.sweep import Slot, read_plan

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ inside the package, and a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
_LAUNCHER_EXTRAS = {"joblib": "joblib", "submitit_slurm": "slurm", "submitit_local": "slurm"}


class _Refused(BaseException):
    """Carries an error past Hydra, which would print a line of its own before any `Exception`."""


def register_settings() -> None:
    """Give Hydra the schema's keys, defaults and groups, which conf/config.yaml starts from."""
    node = OmegaConf.create()
    for key, value in default_settings().items():
        OmegaConf.update(node, key, value)
    store = ConfigStore.instance()
    store.store("settings", node)
    data, models = (get_args(group.__annotations__["name"]) for group in (DataConfig, ModelConfig))
    for group, names in ("data", data), ("model", models), ("prior", LEARNERS):
        for name in set(names) - {"python", "custom"}:  # which stand for what only `fit` is handed
            store.store(name, {"name": name}, group)


def train_command(arguments: list[str]) -> None:
    register_settings()
    sweep = bool({"-m", "--multirun"} & set(arguments))
    words = [quoted(_as_addition(word), sweep) for word in _as_first_made(arguments)]
    if sweep and not any(argument.startswith("out=") for argument in arguments):
        words.insert(_first_setting(words), f"out='{(path := fresh_path('sweep'))}'")
        print(
            f"To resume: pbcurl train {command_line([*arguments, f'out={path}'])}", file=sys.stderr
        )
    try:
        with _for_hydra(words):
            hydra.main(str(CONF), "config", "1.3")(_job)()
    except _Refused as refused:
        raise refused.args[0] from None
    except (HydraException, OmegaConfBaseException) as error:
        raise _explained(error) from error


@contextmanager
def _for_hydra(arguments: list[str]) -> Iterator[None]:
    """Hydra's launchers start only from `hydra.main`, which reads all this from the process."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # errors come here, unprinted
    with (
        patch.object(sys, "argv", ["pbcurl", *arguments]),
        # Python 3.14 rejects one of Hydra's help strings, which Hydra 1.3.8 has not fixed.
        patch.object(ArgumentParser, "_check_help", lambda *_: None, create=True),
    ):
        yield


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
        planned = read_plan(sweep).find(settings)
        settings["out"] = str(sweep / (planned.folder if planned else f"unplanned-{job.job.num}"))
        _run(settings, [], Slot(sweep, planned))
    except Exception as error:  # Hydra goes on to the next run, and raises this at the end
        print(f"pbcurl: job {job.job.num} failed: {printable(error)}", file=sys.stderr)
        raise


def _run(settings: dict[str, Any], overrides: list[str], slot: Slot | None = None) -> None:
    config = build_config(settings)  # refuses before JAX is imported

    from pbcurl.pipeline.train import train
    from pbcurl.report.console import say
    from pbcurl.report.earned import earned
    from pbcurl.report.progress import ConsoleMonitor
    from pbcurl.report.terminal import print_summary

    tune_process(config.compute.distributed)
    resume = None
    if config.out is None:
        settings["out"] = str(fresh_path(config.data.name))
        words = [word for word in overrides if word.partition("=")[0] not in TEXTS]
        words += [f"{key}={settings[key]}" for key in TEXTS if settings.get(key)]  # as typed
        resume = "pbcurl train " + command_line(words)
    folder = train(settings, ConsoleMonitor(), resume, slot)
    if folder.writable:
        certificate = None if config.is_baseline else folder.read_certificate()
        print_summary(certificate, folder.read_json("metrics.json"), earned(folder))
        say(f"\nThe run is in {folder.path}, with its report.html")


def _as_first_made(arguments: list[str]) -> list[str]:
    """Where `out` holds work of format 1, a preset that has changed since means what it did."""
    outs = [Path(word[4:]).expanduser() for word in arguments if word.startswith("out=")]
    if not (outs and format1.PRESETS.keys() & set(arguments)):
        return arguments
    folder = RunFolder(outs[-1])
    old_run = folder.has("run.json") and folder.read_record().given is None
    if old_run or read_plan(folder.path).made_for == 1:
        return [format1.PRESETS.get(word, word) for word in arguments]
    return arguments


def _first_setting(arguments: list[str]) -> int:
    return next((i for i, argument in enumerate(arguments) if "=" in argument), len(arguments))


def _as_addition(argument: str) -> str:
    """`loss._target_` and its arguments replace a name by a mapping, which Hydra calls adding."""
    return f"++{argument}" if argument.startswith(tuple(f"{k}." for k in FUNCTIONS)) else argument


def _explained(error: Exception) -> ConfigError:
    """Hydra's complaint, in a line."""
    text = str(error)
    if match := re.match(r"Could not override '([^']+)'", text):
        unknown = unknown_setting(match[1], [*default_settings(), "experiment"])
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
