"""One stage's training state as one file, replaced atomically."""

import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

from pbcurl import devices
from pbcurl.errors import RunError
from pbcurl.files import atomic_write

_FORMAT = "1"


class Checkpoint:
    """Arrays in a known structure, and a JSON record. With no path, it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self.path = path

    def save(self, arrays: Any, record: dict[str, Any]) -> None:
        if self.path is None or not devices.is_writer():
            return
        leaves = {name: np.array(leaf, order="C") for name, leaf in _named(arrays).items()}
        # The record can outgrow a header, so it is stored as an array of bytes.
        leaves["record"] = np.frombuffer(json.dumps(record).encode(), np.uint8)
        self.path.parent.mkdir(exist_ok=True)
        with atomic_write(self.path) as file:
            file.write(safetensors.numpy.save(leaves, {"format": _FORMAT}))

    def load(self, like: Any) -> tuple[Any, dict[str, Any]] | None:
        """What was last saved, if anything, in the structure of `like`."""
        if self.path is None or not self.path.exists():
            return None
        try:
            with safetensors.safe_open(self.path, "numpy") as file:
                if file.metadata() != {"format": _FORMAT}:
                    raise ValueError("its format is unknown")
                leaves = [file.get_tensor(name) for name in _named(like)]
                record = json.loads(file.get_tensor("record").tobytes())
        except (safetensors.SafetensorError, ValueError) as error:
            raise RunError(
                f"cannot resume from {self.path} ({error}). Delete it to train that stage again."
            ) from error
        return jax.tree.unflatten(jax.tree.structure(like), leaves), record


def _named(tree: Any) -> dict[str, Any]:
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}
