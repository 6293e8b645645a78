"""Recording a Hydra sweep's plan before its first run starts."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, cast

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from pbcurl.cli.outputs import Outputs
from pbcurl.config.schema import SHOWN_DEFAULTS
from pbcurl.errors import PbcurlError, RunError
from pbcurl.settings import flatten
from pbcurl.store.sweep import read_sweep, record_plan

_WRITERS = {"selection.json": "select", "selection.csv": "select", "report.html": "report"}


def settings_of(composed: DictConfig, overrides: Iterable[str] = ()) -> dict[str, Any]:
    """A job's settings, resolved and with dotted keys, less the defaults that nobody typed."""
    job = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    settings = flatten(cast(dict[str, Any], OmegaConf.to_container(job, resolve=True)))
    typed = {word.partition("=")[0].lstrip("+") for word in overrides}
    defaults = {key: list(v) if isinstance(v, tuple) else v for key, v in SHOWN_DEFAULTS.items()}
    return {
        key: value
        for key, value in settings.items()
        if key in typed or key not in defaults or repr(value) != repr(defaults[key])
    }


def _jobs(overrides: list[Override]) -> Iterator[list[str]]:
    """Every combination of the swept values, in the basic sweeper's order. The last word wins."""
    values = {}
    for override in overrides:
        key = override.get_key_element()
        if override.is_sweep_override():
            values[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
        else:
            values[key] = [f"{key}={override.get_value_element_as_str()}"]
    return map(list, itertools.product(*values.values()))


def _check_folder(path: Path) -> None:
    """Refuse a file, a run, and a folder where a user's file has a name that a sweep writes to."""
    if path.is_file() or (path / "run.json").exists():
        raise RunError(f"out={path} is not a sweep. Choose a new folder.")
    foreign = []
    if not read_sweep(path).runs:  # which refuses a sweep.json that is no plan
        found = (name for name in _WRITERS if (path / name).exists())
        foreign = [name for name in found if not Outputs(_WRITERS[name]).wrote(path / name)]
    launch = path / "multirun.yaml"  # Hydra's copy of the settings, which name the callback below
    if launch.exists() and b"_target_: pbcurl.cli." not in launch.read_bytes():
        foreign.append(launch.name)
    if foreign:
        raise RunError(f"out={path} holds a {foreign[0]} that is no sweep's. Choose a new folder.")


class RecordPlan(Callback):
    """The callback that conf/config.yaml gives to Hydra."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        path = Path(config.hydra.sweep.dir)
        try:
            _check_folder(path)
            if launched := _launched(config):
                record_plan(path, launched, SHOWN_DEFAULTS)
        except (PbcurlError, OSError) as error:
            sys.exit(f"pbcurl: {error}")  # Hydra would turn an exception into a warning


def _launched(config: DictConfig) -> list[dict[str, Any]]:
    """The settings of each run that the sweep will launch, if they are known in advance."""
    sweeper = config.hydra.sweeper
    if not sweeper._target_.endswith(".BasicSweeper"):
        return []  # another sweeper may choose its runs as it goes
    loader = GlobalHydra.instance().config_loader()
    words = [f"{key}={value}" for key, value in (sweeper.params or {}).items()]
    words += OmegaConf.to_container(config.hydra.overrides.task)  # type: ignore[arg-type]
    try:
        jobs = _jobs(OverridesParser.create(loader).parse_overrides(words))
        return [settings_of(loader.load_sweep_config(config, job), job) for job in jobs]
    except (HydraException, OmegaConfBaseException):
        return []  # the sweeper meets the same error next, or else makes unplanned runs
