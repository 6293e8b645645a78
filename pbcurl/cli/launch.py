"""Letting Hydra compose the settings and launch a command's jobs."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from pbcurl.architectures import ARCHITECTURES
from pbcurl.cli.quoting import quoted
from pbcurl.config.schema import SHOWN_DEFAULTS, unknown_setting
from pbcurl.errors import ConfigError
from pbcurl.files import CONF
from pbcurl.priors import PRIORS
from pbcurl.settings.keys import FUNCTIONS, nested
from pbcurl.sources import SOURCES

_LAUNCHER_EXTRAS = {"joblib": "joblib", "submitit_slurm": "slurm", "submitit_local": "slurm"}


class Refused(BaseException):
    """Carries an error past Hydra, which would print a line of its own before any `Exception`."""


def register_settings() -> None:
    """Give Hydra the schema's keys, defaults and groups, which conf/config.yaml starts from."""
    store = ConfigStore.instance()
    store.store("settings", nested(SHOWN_DEFAULTS))
    for group, names in ("data", SOURCES), ("model", ARCHITECTURES), ("prior", PRIORS):
        for name in set(names) - {"python"}:  # which stands for what `fit` is handed
            store.store(name, {"name": name}, group)


def is_sweep(arguments: list[str]) -> bool:
    return bool({"-m", "--multirun"} & set(arguments))


def launch(job: Callable[[DictConfig], Any], arguments: list[str], added: list[str]) -> None:
    """Run the job once, or for each run of a sweep. `added` are more words, in Hydra's grammar."""
    register_settings()
    words = [quoted(_as_addition(word), is_sweep(arguments)) for word in arguments]
    first_setting = next((i for i, word in enumerate(words) if "=" in word), len(words))
    words[first_setting:first_setting] = added
    try:
        with _for_hydra(words):
            hydra.main(str(CONF), "config", "1.3")(job)()
    except Refused as refused:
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
