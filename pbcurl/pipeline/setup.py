"""Everything that is settled before training: the settings, the division and the network."""

import functools
import hashlib
import inspect
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from flax import nnx

from pbcurl.config import Config, build_config
from pbcurl.data.dataset import Dataset
from pbcurl.data.rows import resident
from pbcurl.data.split import hold_out
from pbcurl.errors import ConfigError
from pbcurl.learn.batches import batch_groups
from pbcurl.learn.loop import Trainer
from pbcurl.learn.losses import Contrast
from pbcurl.learn.prior import Lesson
from pbcurl.learn.priors import LEARNERS
from pbcurl.models import signature
from pbcurl.models.build import build_model, build_network
from pbcurl.models.checks import check_encoder
from pbcurl.models.custom import resolve
from pbcurl.models.network import Network
from pbcurl.monitor import Monitor
from pbcurl.pipeline.division import Division, arranged, divide, profile
from pbcurl.settings import Function, PosteriorConfig
from pbcurl.streams import Stream


def settle(settings: Mapping[str, Any], dataset: Dataset) -> tuple[Config, Division]:
    """The settings with the defaults that suit this data, and the data as they divide it."""
    dataset = arranged(build_config(settings), dataset)
    data = profile(dataset)
    config = build_config(settings, data)
    division = divide(config, dataset)
    least = division.sample.law.fewest_units
    validates = hold_out(division.split.prior, config.prior.validation, least) is not None
    return build_config(settings, replace(data, validates=validates)), division


def model_for(config: Config, shape: tuple[int, ...], classes: int) -> nnx.Module:
    return build_model(config.model, shape, classes, config.augment.flip, config.seed)


def network_for(config: Config, division: Division, model: nnx.Module | None = None) -> Network:
    """With its preprocessing from the prior split. `model` stands in for the settings' own."""
    dataset, x = division.dataset, resident(division.prior.x)
    if model is None:
        model = model_for(config, dataset.example_shape, dataset.train.classes)
    network = build_network(config.model, model, x, config.compute.precision)
    if not network.parameters and (config.method != "holdout" or config.prior.steps != 0):
        raise ConfigError(
            "this model has no weight left to train, so it needs method=holdout and prior=given."
        )
    if network.foreign:
        rng = Stream.INITIALISATION.generator(config.seed, 0)
        check_encoder(network, x, config.posterior.layers == "head", rng)
    return network


def contrast_for(config: Config) -> Contrast:
    return Contrast(_function("loss", config.loss), config.temperature, config.k)


def lesson_for(
    config: Config, division: Division, network: Network, train: Trainer, monitor: Monitor
) -> Lesson:
    """What the prior may see: the prior split, and of the bound split only its counts."""
    return Lesson(
        config.prior,
        network,
        division.prior.loaded(),
        division.extra.x if division.extra else None,
        division.sample,
        contrast_for(config),
        config.augment,
        config.seed,
        train,
        monitor,
    )


def posterior_settings(config: Config) -> PosteriorConfig:
    """With a `_target_` made into its function."""
    objective = _function("posterior.objective", config.posterior.objective)
    return replace(config.posterior, objective=objective)


def own_digest(config: Config, division: Division, model: nnx.Module) -> str | None:
    """Of the user's extra rows, functions and starting weights."""
    parts = [division.extra.x.tobytes()] if division.extra else []
    functions = filter(callable, (config.loss, config.posterior.objective))
    parts += map(signature.source_summary, functions)
    if config.model.name == "custom":
        parts.append(signature.source_summary(type(model).__call__))
        parts += [name.encode() + w.tobytes() for name, w in Network(model).initial.items()]
    if config.model.weights:
        parts.append(hashlib.sha256(Path(config.model.weights).expanduser().read_bytes()).digest())
    return signature.digest(parts)


def computation_digest(config: Config, network: Network, shape: tuple[int, ...]) -> str | None:
    """Of what the user's model and functions compute."""
    parts, loss, objective = [], contrast_for(config).loss, posterior_settings(config).objective
    prior_trains = LEARNERS[config.prior.name].reads_data and config.prior.steps != 0
    prior_trains &= not config.is_baseline
    if config.model.name == "custom":
        parts += signature.network_programs(network, shape, prior_trains)
    if callable(loss):  # at the shape that training gives it
        batch = (config.prior if prior_trains else config.posterior).batch
        groups, k = batch_groups(batch, config.b, config.k)
        scores = (np.zeros((groups * (1 + config.b), n), np.float32) for n in (1, k))
        parts.append(_program("loss", loss, *scores))
    if callable(objective):
        parts.append(_program("posterior.objective", objective, *np.ones(3, np.float32)))
    return signature.digest(parts)


def _program(key: str, function: Function, *arguments: Any) -> bytes:
    try:
        return signature.program(function, *arguments)
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise ConfigError(f"your function for {key} could not be called: {cause}") from error


def source_digests(config: Config) -> dict[str, str]:
    """For each `_target_`, a digest of the file that defines it."""
    functions = [v for v in (config.loss, config.posterior.objective) if isinstance(v, dict)]
    names = filter(None, [config.model._target_, *(target["_target_"] for target in functions)])
    files = {name: getattr(inspect.getmodule(resolve(name)), "__file__", None) for name in names}
    return {n: hashlib.sha256(Path(f).read_bytes()).hexdigest() for n, f in files.items() if f}


def _function(key: str, value: Any) -> Any:
    """A `_target_`'s function, given its arguments. Any other value is returned as it is."""
    if value == "custom":
        raise ConfigError(
            f"{key}=custom stands for a function. Pass one to pbcurl.fit, or set {key}._target_."
        )
    if not isinstance(value, dict):
        return value
    arguments = dict(value)
    found = resolve(arguments.pop("_target_"))
    try:
        return (
            found(**arguments) if inspect.isclass(found) else functools.partial(found, **arguments)
        )
    except TypeError as error:
        raise ConfigError(
            f"{key}._target_={value['_target_']} could not be made: {error}."
        ) from error
