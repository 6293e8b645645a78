"""A finished run's network and mean classifier, ready for new examples of any input kind."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from flax import nnx

from pbcurl import devices
from pbcurl.data.coding import Coding
from pbcurl.data.pretrained import Pretrained
from pbcurl.data.readers.examples import Batch, Intake
from pbcurl.errors import RunError
from pbcurl.measure.embedding import Embedder
from pbcurl.models.build import build_network
from pbcurl.models.gaussian import Weights, mismatches
from pbcurl.models.network import CENTRE, SCALE
from pbcurl.models.signature import probe_input, same_probe
from pbcurl.monitor import Monitor
from pbcurl.pipeline.setup import model_for
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import CODING, changes


class Exported:
    @devices.single_precision()
    def __init__(
        self,
        folder: RunFolder,
        model: nnx.Module | None,
        trust: bool,
        encoder: str | None = None,
        monitor: Monitor | None = None,
    ) -> None:
        """`encoder` is where the run's pretrained encoder now is, if it has moved."""
        for change in changes(folder, ("network.safetensors", "classifier.safetensors", CODING)):
            raise RunError(f"{folder.path} is damaged. {change}")
        config, record = folder.read_config(), folder.read_record()
        self._folder, self._record, self._shape = folder, record, record.example_shape
        self._encoder, self._monitor = encoder, monitor or Monitor()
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
        for batch in self._intake.batches(source, self._monitor):
            yield batch._replace(values=self._embed(self._weights | (drawn or {}), batch.values))

    def predictions(self, source: Any) -> Iterator[Batch]:
        if len(self._labels) == 1:
            raise RunError("this run had no labels, so it has no classifier. Use embed.")
        for batch in self.embeddings(source):
            z = batch.values
            pieces = np.array_split(z, len(z) * len(self._labels) // 2**22 + 1)
            best = [(piece @ self._classifier["class_means"].T).argmax(1) for piece in pieces]
            yield batch._replace(values=self._labels[np.concatenate(best)])

    @cached_property
    def _intake(self) -> Intake:
        folder, record, encoder = self._folder, self._record, None
        coding = Coding.from_json(folder.read_json(CODING)) if folder.has(CODING) else None
        if stored := record.encoder:
            name = self._encoder or stored["name"]
            revision = stored["revision"] if name == stored["name"] else None
            encoder = Pretrained(name, self._monitor, revision)
            if encoder.identity.digest != stored["digest"]:
                raise RunError(
                    f"{name} has other weights or settings than the encoder that {folder.path} "
                    "certifies. Give that one's folder as encoder=."
                )
        elif self._encoder:
            raise RunError(f"{folder.path} has no pretrained encoder, so leave encoder= out.")
        return Intake(self._shape, record.columns, coding, encoder)
