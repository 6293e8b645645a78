"""A user's own model: making it from a `_target_`, and reading its starting weights."""

import inspect
import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

import safetensors.numpy
from flax import nnx

from pbcurl.data.readers.limits import check_size
from pbcurl.data.readers.numpy_files import load_numpy
from pbcurl.errors import ConfigError, DataError
from pbcurl.models.gaussian import Weights, mismatches
from pbcurl.settings import ModelConfig


def resolve(target: str) -> Any:
    """What a `_target_` names. This runs that code, so the name must come from the user."""
    sys.path.append(folder := os.getcwd())  # as `python -m` has it, and a console script does not
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"_target_={target} could not be imported: {error}.") from error
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]


def instantiate(settings: ModelConfig, shape: tuple[int, ...], rngs: nnx.Rngs) -> nnx.Module:
    """Call the class or function that `model._target_` names."""
    target = settings._target_
    if target is None:
        raise ConfigError("model=custom needs model._target_, or a model passed to pbcurl.fit.")
    factory = resolve(target)
    offered = {"rngs": rngs, "shape": shape, "hidden": settings.hidden, "dim": settings.dim}
    try:
        # A module's metaclass hides the parameters of its class.
        signature = inspect.signature(factory.__init__ if inspect.isclass(factory) else factory)
        wanted = {name: value for name, value in offered.items() if name in signature.parameters}
        model = factory(**wanted | settings.arguments)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ConfigError(f"model._target_={target} could not be made: {error}.") from error
    if not isinstance(model, nnx.Module):
        raise ConfigError(f"{target} gave a {type(model).__name__}, not a flax.nnx.Module.")
    return model


def read_weights(name: str, like: Weights) -> Weights:
    """A file's arrays, which must match the model's. Its names may use dots or slashes."""
    path = Path(name).expanduser()
    if path.suffix == ".npz":
        arrays = load_numpy(path)
    elif path.suffix == ".safetensors":
        check_size(path, path.stat().st_size)
        try:
            arrays = safetensors.numpy.load_file(path)
        except (safetensors.SafetensorError, TypeError) as error:
            raise DataError(f"{path} is truncated, or is not a safetensors file.") from error
    else:
        raise ConfigError(f"model.weights must be a .safetensors or .npz file, not {path.name}.")
    arrays = {key.replace("/", ".").removesuffix(".value"): w for key, w in arrays.items()}
    if differences := mismatches(like, arrays):
        raise DataError(f"{path} does not fit the model: {differences}.")
    return {key: arrays[key].astype(w.dtype) for key, w in like.items()}
