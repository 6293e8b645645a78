"""Loading a pretrained model of texts or of images as a function, and refusing one with gaps.

transformers gives random values to the weights that a checkpoint lacks, and only logs it.
"""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pbcurl.data.probes import PROBE_TEXTS
from pbcurl.data.readers.pictures import picture
from pbcurl.errors import ConfigError, first_few

# From texts, or from Pillow images or their files, to a row for each.
Embed = Callable[[Sequence[Any]], np.ndarray]
_IMAGES_A_PASS = 16
_LOADING = threading.Lock()


def load_text_model(name: str, folder: Path) -> Embed:
    """Load a sentence-transformers model. It may lack only weights that it never reads."""

    def embed(texts: Sequence[str]) -> np.ndarray:
        return model.encode(list(texts), batch_size=64, show_progress_bar=False)

    with _loading(name, "texts"):
        from sentence_transformers import SentenceTransformer

        listed = folder / "modules.json"
        for module in json.loads(listed.read_bytes()) if listed.exists() else ():
            if not module["type"].startswith("sentence_transformers."):
                raise ValueError(f"it asks to run the code {module['type']!r}")
        options = {"use_safetensors": True, "dtype": "float32"}
        with _missing_weights_as_nan() as lacking:  # its own modules, such as Dense, raise
            model = SentenceTransformer(str(folder), trust_remote_code=False, model_kwargs=options)
        if lacking and not np.isfinite(embed(PROBE_TEXTS)).all():
            raise ValueError(f"its files lack weights of the right shape for {first_few(lacking)}")
    return embed


def load_image_model(name: str, folder: Path) -> Embed:
    """Load a transformers model. An embedding is its pooled output, or else its first token's."""
    with _loading(name, "images"):
        import torch
        from transformers import AutoImageProcessor, AutoModel

        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        model, loading = AutoModel.from_pretrained(
            folder,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
        # A classifier's checkpoint has no pooling layer, which would be left at random.
        if lacking := [key for key in loading["missing_keys"] if not key.startswith("pooler")]:
            raise ValueError(f"its weights lack {lacking[0]}")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = getattr(model, "vision_model", model).eval().to(device)

    def embed(images: Sequence[Any]) -> np.ndarray:
        opened = [picture(image) if isinstance(image, Path) else image for image in images]
        pixels = processor(opened, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            out = model(pixel_values=pixels.to(device))
        pooled = None if loading["missing_keys"] else out.get("pooler_output")
        return (out.last_hidden_state[:, 0] if pooled is None else pooled).flatten(1).cpu().numpy()

    return lambda images: np.concatenate(
        [embed(images[at : at + _IMAGES_A_PASS]) for at in range(0, len(images), _IMAGES_A_PASS)]
    )


@contextmanager
def _loading(name: str, what: str) -> Iterator[None]:
    """Silence transformers, and turn any failure into a refusal of one line."""
    try:
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        yield
    except Exception as error:  # these libraries raise errors of every type
        cause, _, rest = str(error).strip().partition("\n")
        if cause.endswith(":"):  # PyTorch names the weights on the next line
            cause += " " + rest.strip().partition("\n")[0]
        raise ConfigError(f"{name} cannot be loaded as an encoder of {what}: {cause}") from error


@contextmanager
def _missing_weights_as_nan() -> Iterator[list[str]]:
    """In models loaded meanwhile, weights that are missing or misshapen are NaN and not random.

    An embedding is then finite only if it reads none of them. It yields a list of their names.
    """
    from transformers import PreTrainedModel

    names: list[str] = []

    def load(cls: type, *arguments: Any, **options: Any) -> Any:
        forced = {"output_loading_info": True, "ignore_mismatched_sizes": True}
        model, info = original.__func__(cls, *arguments, **options | forced)
        tensors = model.state_dict()
        for name in sorted({*info["missing_keys"], *(key for key, *_ in info["mismatched_keys"])}):
            if tensors[name].is_floating_point():
                tensors[name].fill_(float("nan"))
                names.append(name)
        return (model, info) if options.get("output_loading_info") else model

    # sentence-transformers makes this call itself, and has no way to pass its report on.
    base: Any = PreTrainedModel
    with _LOADING:
        original = vars(base)["from_pretrained"]
        base.from_pretrained = classmethod(load)
        try:
            yield names
        finally:
            base.from_pretrained = original
