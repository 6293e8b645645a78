"""Frozen encoders in front of the network: real ones by name, and a user's own trunk."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from flax import nnx
from PIL import Image

import pbcurl
from pbcurl.cli import main
from pbcurl.config.recipes import TEXT_ENCODER
from pbcurl.data.pretrained import Pretrained
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.errors import ConfigError, RunError
from pbcurl.measure.embedding import Embedder
from pbcurl.models.checks import has_frozen_trunk
from pbcurl.models.network import Network
from pbcurl.monitor import Monitor
from pbcurl.pipeline.setup import network_for, settle
from tests.helpers import blobs, run

SHORT = {"prior.steps": 20, "prior.batch": 24, "method": "holdout", "monte_carlo.tuples": 1000}
THINGS = {"fruit": ["apple", "pear", "plum", "peach"], "car": ["Ford", "Fiat", "Volvo", "Audi"]}
FRAME = pd.DataFrame(
    [
        (f"I want {n} of the {thing}", kind)
        for kind in THINGS
        for thing in THINGS[kind]
        for n in range(8)
    ],
    columns=["wish", "kind"],
)


class Parts(nnx.Module):
    def __init__(self, between=None):
        self.trunk, self.head = (nnx.Linear(8, 8, rngs=nnx.Rngs(seed)) for seed in range(2))
        self.between = between

    def __call__(self, x):
        features = self.trunk(x)
        return self.head(self.between(features) if self.between else features)


def test_a_frozen_trunk_sees_each_example_once(monkeypatch):
    through_trunk, call, train = [], Embedder.__call__, Network.train

    def counted(self, weights, x, update=None):
        through_trunk.extend([len(x)] * (not self.network.is_head))
        return call(self, weights, x, update)

    def head_only(self, *arguments):
        assert self.is_head
        return train(self, *arguments)

    monkeypatch.setattr(Embedder, "__call__", counted)
    monkeypatch.setattr(Network, "train", head_only)
    x, y = blobs()
    result = run(from_arrays(x, y), {"model.name": "custom", "model.freeze": ["trunk"]}, Parts())
    assert sum(through_trunk) == len(x) and result.certificate.claim("top1").empirical < 0.3


def test_only_a_model_that_is_exactly_head_of_trunk_is_cut():
    def is_cut(model, freeze=("trunk",)):
        return has_frozen_trunk(Network(model, 1.0, standardise=False, freeze=freeze), (8,))

    assert is_cut(Parts()) and not is_cut(Parts(), ())
    assert not is_cut(Parts(lambda features: features.clip(-1e6, 1e6)))

    class Twin(Parts):
        def __call__(self, x):
            return self.head(self.twin(x))

    (model := Twin()).twin = nnx.Linear(8, 8, rngs=nnx.Rngs(3))
    assert not is_cut(model, ("trunk", "twin"))


def test_wide_rows_get_an_adapter_that_starts_as_the_identity(rng):
    x, y = rng.normal(3, 2, size=(60, 128)), np.arange(60) % 2
    config, division = settle({}, from_arrays(x, y))
    network, prior = network_for(config, division), x[division.split.prior.rows]
    standard = (x - prior.mean(0)) / prior.std(0)
    expected = standard / np.linalg.norm(standard, axis=1, keepdims=True)
    np.testing.assert_allclose(network.embed(network.initial, np.float32(x)), expected, atol=1e-5)
    assert settle({"model.dim": 8}, from_arrays(x, y))[0].model.name == "mlp"


def fetched(name):
    pytest.importorskip("sentence_transformers")
    try:
        return Pretrained(name, Monitor())
    except ConfigError as error:
        pytest.skip(str(error))


@pytest.mark.slow
def test_from_raw_text_to_a_label(tmp_path, monkeypatch):
    encoder = fetched(TEXT_ENCODER)
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(TEXT_ENCODER).encode(list(FRAME.wish))
    np.testing.assert_allclose(encoder.embed_texts(list(FRAME.wish)), expected, atol=1e-5)
    with monkeypatch.context() as cached:  # so the model is not even loaded
        cached.setattr(Pretrained, "_text_model", None)
        run = pbcurl.fit(FRAME, "kind", data__text="wish", out=tmp_path / "run", **SHORT)
        assert run.verify(FRAME)
    assert any(TEXT_ENCODER in text for text in run.certificate.assumptions)
    assert run.metrics["inputs"]["top1"] < 0.1
    assert run.predict(["a ripe mango", "my old Toyota"]).tolist() == ["fruit", "car"]
    assert not run.verify(FRAME.assign(wish=FRAME.wish + "!"))

    copy = shutil.copytree(encoder._folder, tmp_path / "copy")
    assert pbcurl.load(run.path, encoder=copy).predict(["a ripe mango"]) == "fruit"
    weights = safetensors.numpy.load_file(copy / "model.safetensors")
    weights["pooler.dense.bias"] += 1
    safetensors.numpy.save_file(weights, copy / "model.safetensors", {"format": "pt"})
    with pytest.raises(RunError, match="other weights"):
        pbcurl.load(run.path, encoder=copy).predict(["a ripe mango"])
    (copy / "modules.json").write_text(json.dumps([{"type": "mine.Module"}]))
    with pytest.raises(ConfigError, match="asks to run the code"):
        Pretrained(str(copy), Monitor()).embed_texts(["a"])


@pytest.mark.slow
def test_from_photographs_to_a_label(tmp_path, rng):
    fetched(name := "facebook/dinov2-small")
    for i in range(16):
        pixels = rng.integers(60, size=(40 + i, 50, 3)) + 190 * np.eye(3)[i % 2]
        (folder := tmp_path / "photos" / ("red", "green")[i % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(pixels)).save(folder / f"{i}.png")
    words = [f"{key}={value}" for key, value in SHORT.items()]
    words += [f"data.path={tmp_path}/photos", f"data.encoder={name}", f"out={tmp_path}/run"]
    main(["train", "data=images", *words])
    assert pbcurl.load(tmp_path / "run").predict(folder).tolist() == ["green"] * 8
