"""A finished run's network and what was fitted to it, ready for new examples of any input kind."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from flax import nnx
from jaxtyping import Bool, Float

from pbcurl import devices
from pbcurl.data.coding import Coding
from pbcurl.data.pretrained import Pretrained
from pbcurl.data.readers.examples import Batch, Intake
from pbcurl.errors import DataError, RunError
from pbcurl.measure.embedding import Embedder
from pbcurl.models.build import build_network
from pbcurl.models.gaussian import Weights, mismatches
from pbcurl.models.network import CENTRE, SCALE
from pbcurl.models.signature import probe_input, same_probe
from pbcurl.monitor import Monitor
from pbcurl.pipeline.setup import model_for
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import CODING, changes
from pbcurl.store.tools import GALLERY, read_classifier, read_gallery
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.gallery import Gallery, Neighbours
from pbcurl.uses.scores import Embeddings, row_scores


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
        _check_intact(folder, "network.safetensors", "classifier.safetensors", CODING)
        config, record = folder.read_config(), folder.read_record()
        self._folder, self._record, self._shape = folder, record, record.example_shape
        self._encoder, self._monitor = encoder, monitor or Monitor()
        self._labels, self._weights = np.array(record.labels), folder.read_arrays("network")
        self.classifier = read_classifier(folder) if len(self._labels) > 1 else None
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
            if not same_probe(folder.read_arrays("classifier")["probe"], z):
                raise RunError(f"the model computes another function than {folder.path} certifies.")

    def embeddings(self, source: Any, drawn: Weights | None = None) -> Iterator[Batch]:
        """Of an array, a frame, a file or a folder, a few at a time. `drawn` replaces the draw."""
        for batch in self._intake.batches(source, self._monitor):
            yield batch._replace(values=self._embed(self._weights | (drawn or {}), batch.values))

    def embed(self, source: Any, drawn: Weights | None = None) -> Embeddings:
        return np.concatenate([batch.values for batch in self.embeddings(source, drawn)])

    def predictions(self, source: Any) -> Iterator[Batch]:
        classifier = self._need_classifier()
        for batch in self.embeddings(source):
            yield batch._replace(values=self._labels[classifier.predict(batch.values)])

    def probabilities(self, source: Any) -> Float[np.ndarray, "rows classes"]:
        classifier = self._need_classifier()
        if self._folder.read_config().classifier != "linear":
            raise RunError(
                "the mean classifier has no probabilities. Train with classifier=linear."
            )
        return np.exp(classifier.log_probabilities(self.embed(source)))

    def neighbours(self, source: Any, k: int) -> Neighbours:
        if k > len(self._gallery):
            raise RunError(f"k is {k:,}, and the gallery has only {len(self._gallery):,} rows.")
        return self._gallery.nearest(self.embed(source), k)

    def matches(self, first: Any, second: Any) -> Bool[np.ndarray, " rows"]:
        threshold, a, b = self._threshold, self.embed(first), self.embed(second)
        if len(a) != len(b) and 1 not in (len(a), len(b)):
            raise DataError(f"match pairs rows one by one, and a has {len(a):,} but b {len(b):,}.")
        return row_scores(*map(np.ascontiguousarray, np.broadcast_arrays(a, b))) > threshold

    def _need_classifier(self) -> Classifier:
        if self.classifier is None:
            raise RunError("this run had no labels, so it has no classifier. Use embed.")
        return self.classifier

    @cached_property
    def _gallery(self) -> Gallery:
        _check_intact(self._folder, GALLERY)
        if not self._folder.has(GALLERY):
            raise RunError("this run has no gallery. Train with a claim on search: claims=[miss1].")
        return read_gallery(self._folder)

    @cached_property
    def _threshold(self) -> float:
        _check_intact(self._folder, "certificate.json")
        certified = self._folder.has("certificate.json")
        for claim in self._folder.read_certificate().claims if certified else ():
            if claim.threshold is not None:
                return claim.threshold
        raise RunError(
            "this run has no threshold. Train with claims=[false_match,false_non_match]."
        )

    @cached_property
    def _intake(self) -> Intake:
        folder, record, encoder = self._folder, self._record, None
        coding = Coding.from_json(folder.read_json(CODING)) if folder.has(CODING) else None
        if stored := record.encoder:
            name = self._encoder or stored["name"]
            revision = stored["revision"] if name == stored["name"] else None
            encoder = Pretrained(name, self._monitor, revision, stored)
            if encoder.identity.digest != stored["digest"]:
                raise RunError(
                    f"{name} has other weights or settings than the encoder that {folder.path} "
                    "certifies. Give that one's folder as encoder=."
                )
        elif self._encoder:
            raise RunError(f"{folder.path} has no pretrained encoder, so leave encoder= out.")
        return Intake(self._shape, record.columns, coding, encoder)


def _check_intact(folder: RunFolder, *names: str) -> None:
    for change in changes(folder, names):
        raise RunError(f"{folder.path} is damaged. {change}")
