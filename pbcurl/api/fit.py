"""Training and certifying, from Python."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from flax import nnx

from pbcurl.api.run import Run
from pbcurl.data.readers.frames import TEXT, is_texts
from pbcurl.errors import ConfigError
from pbcurl.monitor import Monitor
from pbcurl.pipeline.train import train
from pbcurl.report.progress import ConsoleMonitor
from pbcurl.settings import flatten
from pbcurl.sources.python import read_objects


def fit(
    x: Any,
    y: Any = None,
    groups: Any = None,
    model: nnx.Module | str | Mapping[str, Any] | None = None,
    *,
    x_test: Any = None,
    y_test: Any = None,
    groups_test: Any = None,
    verbose: bool = True,
    **settings: Any,
) -> Run:
    """Train an encoder and certify it.

    Args:
        x: An array of shape (examples, …), a DataFrame, or a list of texts.
        y: A label for each row, or the name of that column of `x`. Without labels, the claims are
            contrastive ones.
        groups: A group for each row, such as its patient, or the name of that column. **Give it
            whenever rows are related**, or the certificate does not hold.
        model: Your own `flax.nnx.Module`, which is left unchanged; or a built-in model's name.
        x_test, y_test, groups_test: A test set. It plays no part in the certificate.
        verbose: Whether to show progress.
        settings: Any setting of the command line, as `delta=0.01`, `prior="given"`,
            `prior={"steps": 300}` or `prior__steps=300`. `loss` and `posterior__objective` may be
            functions. With `out`, the run is kept in that folder, and resumes from it.
    """
    module = nnx.clone(model) if isinstance(model, nnx.Module) else None
    if model is not None:
        if module is None and not isinstance(model, str | Mapping):
            raise ConfigError(f"model must be a flax.nnx.Module or a name, not {model!r}.")
        settings["model"] = model if module is None else "custom"
    chosen = {"data.name": "python"}
    for key, value in flatten({k.replace("__", ".", 1): v for k, v in settings.items()}).items():
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        chosen[f"{key}.name" if key in ("model", "prior", "data") else key] = value
    if chosen["data.name"] != "python":
        raise ConfigError("fit takes its data as x, y and groups, so leave data out.")
    if is_texts(x):
        chosen.setdefault("data.text", TEXT)
    if isinstance(y, str):
        chosen["data.label"] = y
        y = None
    if isinstance(groups, str):
        chosen["data.group"] = groups
        groups = None
    read = partial(read_objects, (x, y, groups), (x_test, y_test, groups_test))
    folder = train(chosen, ConsoleMonitor() if verbose else Monitor(), read=read, model=module)
    return Run(folder, module, trust=True)
