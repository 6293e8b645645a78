"""A frozen, pretrained encoder of texts or of images, in front of the network.

It is known by a digest of its files, and by what it makes of a few probe inputs. Training imports
PyTorch only for what the cache lacks.
"""

import hashlib
import importlib.metadata
import importlib.util
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from pbcurl.data.cache import cached
from pbcurl.data.probes import PROBE_TEXTS, check_probe, probe_images, same_embeddings
from pbcurl.data.torch_encoders import (
    Embed,
    load_image_model,
    load_text_model,
    own_pooling,
    own_prompt,
)
from pbcurl.errors import ConfigError, DataError
from pbcurl.files import cache_folder
from pbcurl.monitor import Monitor
from pbcurl.settings import Configurable, Settings, adaptive

RECORDED = "recorded_encoder"  # the key of a run's record of it, beside the settings
_SUFFIXES = (".safetensors", ".json", ".txt", ".model")  # weights and settings, and never code
_OTHER_RUNTIMES = ("onnx", "openvino")
_LIBRARIES = (
    "torch",
    "torchvision",
    "transformers",
    "sentence-transformers",
    "tokenizers",
    "pillow",
)
_TEXTS_AT_ONCE = 1024  # in one entry of the cache
_IMAGES_AT_ONCE = 128
_EXTRA = "data.encoder needs the extra `pretrained`: pip install 'pbcurl[pretrained]'."


@dataclass(frozen=True)
class Identity:
    """What a run records of its encoder."""

    name: str
    revision: str | None  # on the hub
    digest: str
    prompt: str | None  # put before each text
    pooling: str | None  # of an image's states
    probe: list[list[float]] | None = field(default=None, repr=False)  # once it has been used


class _Model(NamedTuple):
    embed: Embed
    probe: np.ndarray  # from the model itself, and never from the cache


class Pretrained:
    """An encoder whose embeddings are cached. Its model is loaded only when it is needed.

    Args:
        name: A folder, or a model's name on Hugging Face.
        stored: A run's record of its encoder, which gives the revision, the prompt and the pooling.
        probed: Whether to load the model in any case, and refuse it unless it gives that probe.
    """

    def __init__(
        self,
        name: str,
        monitor: Monitor,
        stored: Mapping[str, Any] | None = None,
        probed: bool = False,
    ) -> None:
        if not importlib.util.find_spec("sentence_transformers"):
            raise ConfigError(_EXTRA)
        self._monitor = monitor
        self._folder = Path(name).expanduser()
        if self._folder.is_dir():
            name, revision = str(self._folder.absolute()), None
        else:
            revision = stored["revision"] if stored and stored["name"] == name else None
            self._folder = _downloaded(name, revision)
            revision = self._folder.name
        digest = _digest(name, self._folder)
        if stored and stored["digest"] == digest:
            prompt, pooling = stored["prompt"], stored["pooling"]
        else:
            prompt, pooling = own_prompt(name, self._folder), own_pooling(name, self._folder)
        self.identity = Identity(name, revision, digest, prompt, pooling)
        self._stored = stored if probed else None
        self._models: dict[str, _Model] = {}

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        # Texts of like length share a batch, so that little of it is padding.
        order = np.argsort([len(text) for text in texts], kind="stable")
        ordered = [texts[at] for at in order]
        parts = self._embedded("texts", ordered, _TEXTS_AT_ONCE, json.dumps)
        return np.concatenate(list(parts))[np.argsort(order)]

    def embed_images(self, files: Sequence[Path]) -> Iterator[np.ndarray]:
        def content(batch: Sequence[Path]) -> str:
            return " ".join(_file_digest(file).hex() for file in batch)

        return self._embedded("images", files, _IMAGES_AT_ONCE, content)

    def _embedded(
        self, what: str, items: Sequence[Any], size: int, content: Callable[[Any], str]
    ) -> Iterator[np.ndarray]:
        """Embed `size` texts or images at a time. `content` gives a batch's key in the cache."""

        def compute(batch: Sequence[Any]) -> dict[str, np.ndarray]:
            return {"z": np.asarray(self._checked_model(what)(batch), np.float32)}

        if self._stored:
            check_probe(self._stored, vars(self.identity) | {"probe": self._loaded(what).probe})
        # The cache keeps the probe with the embeddings, so that it needs no model either.
        kept = cached("embeddings", f"{self._key} {what}", lambda: {"z": self._loaded(what).probe})
        probe = [[float(f"{value:.6g}") for value in row] for row in kept["z"]]
        self.identity = replace(self.identity, probe=probe)
        if self._stored:
            self._checked_model(what)
        with self._monitor.task(f"encoding the {what}", len(items)) as update:
            for start in range(0, len(items), size):
                batch = items[start : start + size]
                key = f"{self._key} {content(batch)}"
                z = cached("embeddings", key, partial(compute, batch))["z"]
                if not np.isfinite(z).all():
                    raise DataError(f"{self.identity.name} gives some {what} no finite embedding.")
                update(start + len(batch), {})
                yield z

    @cached_property
    def _key(self) -> str:
        """The prefix of its cache keys. Other versions of the libraries may embed differently."""
        known = self.identity
        return json.dumps([known.digest, known.prompt, known.pooling, *map(_version, _LIBRARIES)])

    def _loaded(self, what: str) -> _Model:
        """Load the model of texts or of images, and refuse one that is not deterministic."""
        if what not in self._models:
            name = self.identity.name
            if what == "images":
                embed = load_image_model(name, self._folder, self.identity.pooling)
            else:
                embed = load_text_model(name, self._folder, self.identity.prompt)
            inputs = probe_images() if what == "images" else PROBE_TEXTS
            if not np.isfinite(z := embed(inputs)).all():
                raise DataError(f"{name} gives some {what} no finite embedding.")
            if not same_embeddings(z, embed(inputs)):
                raise ConfigError(f"{name} gives the same {what} other embeddings each time.")
            self._models[what] = _Model(embed, z)
        return self._models[what]

    def _checked_model(self, what: str) -> Embed:
        """The model, unless the cache holds embeddings from it that it no longer gives."""
        model = self._loaded(what)
        if not same_embeddings(self.identity.probe or [], model.probe):
            raise ConfigError(
                f"{self.identity.name} no longer gives the embeddings that the cache has from it. "
                f"Delete {cache_folder() / 'embeddings'}, and try again."
            )
        return model.embed


@dataclass(frozen=True)
class EncoderSettings(Configurable):
    """`data.encoder`, and what a run has recorded of it, if its data is being read again."""

    prefix = "data."

    encoder: str | None = adaptive(None)
    recorded: Mapping[str, Any] | None = field(default=None, metadata={"setting": False})

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return replace(super().from_settings(settings), recorded=settings.get(RECORDED))

    def pretrained(self, monitor: Monitor) -> Pretrained | None:
        return Pretrained(self.encoder, monitor, self.recorded) if self.encoder else None


def file_codes(files: Sequence[Path]) -> np.ndarray:
    """The SHA-256 of each file's content, as (files, 32) bytes."""
    return np.frombuffer(b"".join(map(_file_digest, files)), np.uint8).reshape(len(files), -1)


def _version(library: str) -> str:
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return "none"


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _downloaded(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    patterns: dict[str, Any] = {
        "allow_patterns": [f"*{suffix}" for suffix in _SUFFIXES],
        "ignore_patterns": [f"{folder}/*" for folder in _OTHER_RUNTIMES],
    }
    try:
        return Path(snapshot_download(name, revision=revision, **patterns))
    except Exception as error:  # its errors have no common type
        cause = str(error).strip().partition("\n")[0]
        raise ConfigError(
            f"the encoder {name!r} is no folder, and Hugging Face did not give it: {cause}"
        ) from error


def _digest(name: str, folder: Path) -> str:
    """A SHA-256 of the encoder's weights, tokeniser and settings."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*")}
    holders = [folder, *(file.parent for file in folder.rglob("pytorch_model.bin"))]
    if not all(any(holder.glob("*.safetensors")) for holder in holders):
        raise ConfigError(f"the encoder {name} lacks .safetensors weights, and no others are read.")
    digest = hashlib.sha256()
    for key, file in sorted(files.items()):
        if file.suffix in _SUFFIXES and not key.startswith((".", *_OTHER_RUNTIMES)):
            digest.update(key.encode() + _file_digest(file))
    return digest.hexdigest()
