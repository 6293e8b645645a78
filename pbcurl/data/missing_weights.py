"""Finding the weights that transformers makes up, because a checkpoint lacks them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_LOADING = threading.Lock()


@contextmanager
def missing_weights_as_nan() -> Iterator[list[str]]:
    """In models loaded meanwhile, weights that are missing or misshapen are NaN and not random.

    An embedding is then finite only if it reads none of them. Gives the list of their names.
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
