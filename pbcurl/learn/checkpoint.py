"""One stage's training state as one file, replaced atomically."""

import hashlib
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

from pbcurl import devices
from pbcurl.errors import RunError
from pbcurl.files import atomic_write
from pbcurl.monitor import Monitor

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
            file.write(
                safetensors.numpy.save(leaves, {"format": _FORMAT, "sha256": _digest(leaves)})
            )

    def load(self, like: Any, monitor: Monitor) -> tuple[Any, dict[str, Any]] | None:
        """Return what was last saved, in the structure of `like`, or None if it is not whole."""
        if self.path is None or not self.path.exists():
            return None
        try:
            with safetensors.safe_open(self.path, "numpy") as file:
                metadata = file.metadata() or {}
                if metadata.get("format", _FORMAT) != _FORMAT:
                    raise RunError(f"{self.path} has another format. Upgrade pbcurl, or delete it.")
                arrays = {name: file.get_tensor(name) for name in [*_named(like), "record"]}
            if metadata.get("sha256") not in (None, _digest(arrays)):  # the first release has none
                raise ValueError("its digest differs")
            record = json.loads(arrays.pop("record").tobytes())
        except (safetensors.SafetensorError, ValueError):
            monitor.say(f"{self.path} is damaged, so that stage starts again.")
            return None
        return jax.tree.unflatten(jax.tree.structure(like), arrays.values()), record


def _digest(arrays: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays.values())).hexdigest()


def _named(tree: Any) -> dict[str, Any]:
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}
