"""A frozen, pretrained encoder of texts or of images, in front of the network.

It is known by a digest of its files, and by what it makes of a few probe inputs. Training imports
PyTorch only for what the cache lacks.
"""

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from pbcurl.data.cache import cached
from pbcurl.data.missing_weights import missing_weights_as_nan
from pbcurl.data.probes import PROBE_TEXTS, check_probe, probe_images, same_embeddings
from pbcurl.errors import ConfigError, DataError, first_few
from pbcurl.files import cache_folder
from pbcurl.monitor import Monitor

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
_TEXTS_AT_ONCE, _IMAGES_AT_ONCE, _IMAGES_A_PASS = 1024, 128, 16
_EXTRA = "data.encoder needs the extra `pretrained`: pip install 'pbcurl[pretrained]'."


@dataclass(frozen=True)
class Identity:
    """What a run records of its encoder."""

    name: str
    revision: str | None  # on the hub
    digest: str
    probe: list[list[float]] | None = field(default=None, repr=False)  # once it has been used


class Pretrained:
    def __init__(
        self,
        name: str,
        monitor: Monitor,
        revision: str | None = None,
        stored: Mapping[str, Any] | None = None,
    ) -> None:
        """`name` is a folder, or a model's name on Hugging Face.

        `stored` is a run's record of its encoder, whose probe this one must reproduce.
        """
        if not importlib.util.find_spec("sentence_transformers"):
            raise ConfigError(_EXTRA)
        self._monitor, self._folder = monitor, Path(name).expanduser()
        if self._folder.is_dir():
            name, revision = str(self._folder.absolute()), None
        else:
            self._folder = _downloaded(name, revision)
            revision = self._folder.name
        self.identity = Identity(name, revision, _digest(name, self._folder))
        self._stored = stored
        self._probes: dict[str, np.ndarray] = {}

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        def embed(batch: Sequence[str]) -> np.ndarray:
            return self._text_model.encode(list(batch), batch_size=64, show_progress_bar=False)

        # Texts of like length share a batch, so that little of it is padding.
        order = np.argsort([len(text) for text in texts], kind="stable")
        ordered = [texts[at] for at in order]
        parts = self._embedded("texts", ordered, _TEXTS_AT_ONCE, json.dumps, embed)
        return np.concatenate(list(parts))[np.argsort(order)]

    def embed_images(
        self, files: Sequence[Path], open_image: Callable[[Path], Any]
    ) -> Iterator[np.ndarray]:
        def embed(batch: Sequence[Path]) -> np.ndarray:
            passes = (batch[i : i + _IMAGES_A_PASS] for i in range(0, len(batch), _IMAGES_A_PASS))
            return np.concatenate([self._image_model(map(open_image, some)) for some in passes])

        def content(batch: Sequence[Path]) -> str:
            return " ".join(_file_digest(file).hex() for file in batch)

        return self._embedded("images", files, _IMAGES_AT_ONCE, content, embed)

    def _embedded(
        self,
        what: str,
        items: Sequence[Any],
        size: int,
        content: Callable[[Any], str],
        embed: Callable[[Any], np.ndarray],
    ) -> Iterator[np.ndarray]:
        def compute(batch: Sequence[Any]) -> dict[str, np.ndarray]:
            self._check_loaded(what)
            return {"z": np.asarray(embed(batch), np.float32)}

        if self._stored:
            check_probe(self._stored, vars(self.identity) | {"probe": self._probe(what)})
        # The cache keeps the probe with the embeddings, so that it needs no model either.
        z = cached("embeddings", f"{self._key} {what}", lambda: {"z": self._probe(what)})["z"]
        probe = [[float(f"{value:.6g}") for value in row] for row in z]
        self.identity = replace(self.identity, probe=probe)
        if self._stored:
            self._check_loaded(what)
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
        """Of its embeddings in the cache. Other versions of the libraries may compute others."""
        return " ".join([self.identity.digest, *map(_version, _LIBRARIES)])

    def _probe(self, what: str) -> np.ndarray:
        """The embeddings of the probe inputs, from the model itself and never from the cache."""

        def embed() -> np.ndarray:
            if what == "images":
                return self._image_model(probe_images())
            return self._text_model.encode(list(PROBE_TEXTS), show_progress_bar=False)

        if what not in self._probes:
            name, z = self.identity.name, embed()
            if not np.isfinite(z).all():
                raise DataError(f"{name} gives some {what} no finite embedding.")
            if not same_embeddings(z, embed()):
                raise ConfigError(f"{name} gives the same {what} other embeddings each time.")
            self._probes[what] = z
        return self._probes[what]

    def _check_loaded(self, what: str) -> None:
        """Refuse to mix the model's embeddings with cached ones that it would not give."""
        if not same_embeddings(self.identity.probe or [], self._probe(what)):
            raise ConfigError(
                f"{self.identity.name} no longer gives the embeddings that the cache has from it. "
                f"Delete {cache_folder() / 'embeddings'}, and try again."
            )

    @cached_property
    def _text_model(self) -> Any:
        with self._loading("texts"):
            from sentence_transformers import SentenceTransformer

            listed = self._folder / "modules.json"
            for module in json.loads(listed.read_bytes()) if listed.exists() else ():
                if not module["type"].startswith("sentence_transformers."):
                    raise ValueError(f"it asks to run the code {module['type']!r}")
            options = {"use_safetensors": True, "dtype": "float32"}
            with missing_weights_as_nan() as lacking:  # its own modules, such as Dense, raise
                model = SentenceTransformer(
                    str(self._folder), trust_remote_code=False, model_kwargs=options
                )
            if lacking:
                z = model.encode(list(PROBE_TEXTS), show_progress_bar=False)
                if not np.isfinite(z).all():
                    raise ValueError(
                        f"its files lack weights of the right shape for {first_few(lacking)}"
                    )
            return model

    @cached_property
    def _image_model(self) -> Callable[[Any], np.ndarray]:
        with self._loading("images"):
            import torch
            from transformers import AutoImageProcessor, AutoModel

            processor = AutoImageProcessor.from_pretrained(self._folder, trust_remote_code=False)
            model, loading = AutoModel.from_pretrained(
                self._folder,
                trust_remote_code=False,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
            )
            # A classifier's checkpoint has no pooling layer, which would be left at random.
            if lacking := [key for key in loading["missing_keys"] if not key.startswith("pooler")]:
                raise ValueError(f"its weights lack {lacking[0]}")
        model = getattr(model, "vision_model", model).eval()
        model.to("cuda" if torch.cuda.is_available() else "cpu")

        def embed(images: Any) -> np.ndarray:
            pixels = processor(list(images), return_tensors="pt")["pixel_values"]
            with torch.inference_mode():
                out = model(pixel_values=pixels.to(next(model.parameters()).device))
            pooled = None if loading["missing_keys"] else out.get("pooler_output")
            return (
                (out.last_hidden_state[:, 0] if pooled is None else pooled).flatten(1).cpu().numpy()
            )

        return embed

    @contextlib.contextmanager
    def _loading(self, what: str) -> Iterator[None]:
        try:
            from transformers.utils import logging

            logging.set_verbosity_error()
            logging.disable_progress_bar()
            yield
        except Exception as error:  # these libraries raise errors of every type
            cause, _, rest = str(error).strip().partition("\n")
            if cause.endswith(":"):  # PyTorch names the weights on the next line
                cause += " " + rest.strip().partition("\n")[0]
            name = self.identity.name
            raise ConfigError(
                f"{name} cannot be loaded as an encoder of {what}: {cause}"
            ) from error


def file_codes(files: Sequence[Path]) -> np.ndarray:
    """(files, 32) bytes that stand for each file's content."""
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

    wanted, others = [f"*{end}" for end in _SUFFIXES], [f"{at}/*" for at in _OTHER_RUNTIMES]
    try:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=wanted, ignore_patterns=others
            )
        )
    except Exception as error:  # its errors have no common type
        cause = str(error).strip().partition("\n")[0]
        raise ConfigError(
            f"the encoder {name!r} is no folder, and Hugging Face did not give it: {cause}"
        ) from error


def _digest(name: str, folder: Path) -> str:
    """Of its weights, its tokeniser and its settings."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*")}
    holders = [folder, *(file.parent for file in folder.rglob("pytorch_model.bin"))]
    if not all(any(holder.glob("*.safetensors")) for holder in holders):
        raise ConfigError(f"the encoder {name} lacks .safetensors weights, and no others are read.")
    digest = hashlib.sha256()
    for key, file in sorted(files.items()):
        if file.suffix in _SUFFIXES and not key.startswith((".", *_OTHER_RUNTIMES)):
            digest.update(key.encode() + _file_digest(file))
    return digest.hexdigest()
