"""A finished run's network and mean classifier, ready for new examples of any input kind."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flax import nnx

from pbcurl import devices
from pbcurl.data.readers.examples import Batch, example_batches
from pbcurl.errors import RunError
from pbcurl.measure.embedding import Embedder
from pbcurl.models.build import build_network
from pbcurl.models.gaussian import Weights, mismatches
from pbcurl.models.network import CENTRE, SCALE
from pbcurl.models.signature import probe_input, same_probe
from pbcurl.pipeline.setup import model_for
from pbcurl.store.folder import RunFolder


class Exported:
    @devices.single_precision()
    def __init__(self, folder: RunFolder, model: nnx.Module | None, trust: bool) -> None:
        config, record = folder.read_config(), folder.read_record()
        self._shape, self._columns = record.example_shape, record.columns
        self._labels, self._weights = np.array(record.labels), folder.read_arrays("network")
        self._classifier = folder.read_arrays("classifier")
        target, custom = config.model._target_, config.model.name == "custom"
        if custom and model is None and not (target and trust):
            advice = "Pass it back in: pbcurl.load(path, model=…)."
            if target:
                advice = f"Making it would run the code {target!r}. To allow that, add trust=true."
            raise RunError(f"{folder.path} has a model of its author's own. {advice}")
        if model is None:
            model = model_for(config, self._shape, len(self._labels))
        self.network = build_network(config.model, model)
        self._embed = devices.single_precision()(Embedder(self.network))
        stored = {name: w for name, w in self._weights.items() if name not in (CENTRE, SCALE)}
        if differences := mismatches(self.network.initial, stored):
            raise RunError(f"the model does not fit {folder.path}: {differences}.")
        if custom:
            z = self._embed(self._weights, probe_input(self._weights, self._shape))
            if not same_probe(self._classifier["probe"], z):
                raise RunError(f"the model computes another function than {folder.path} certifies.")

    def embeddings(self, source: Any, drawn: Weights | None = None) -> Iterator[Batch]:
        """Of an array, a frame, a file or a folder, a few at a time. `drawn` replaces the draw."""
        for x, files in example_batches(source, self._shape, self._columns):
            yield self._embed(self._weights | (drawn or {}), x), files

    def predictions(self, source: Any) -> Iterator[Batch]:
        if len(self._labels) == 1:
            raise RunError("this run had no labels, so it has no classifier. Use embed.")
        for z, files in self.embeddings(source):
            pieces = np.array_split(z, len(z) * len(self._labels) // 2**22 + 1)
            best = [(piece @ self._classifier["class_means"].T).argmax(1) for piece in pieces]
            yield self._labels[np.concatenate(best)], files
