"""Encoders that lack weights, or that no longer compute what a run was made with."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

import pbcurl
from pbcurl.data.cache import cached
from pbcurl.data.pretrained import Pretrained
from pbcurl.errors import ConfigError, RunError
from pbcurl.monitor import Monitor
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import write_manifest
from tests.data.helpers import AS_IS, TINY, WISHES, tiny_text_model

st = pytest.importorskip("sentence_transformers")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return tiny_text_model(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def encoder(original, tmp_path, monkeypatch):
    monkeypatch.setenv("PBCURL_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(original, tmp_path / "encoder")


def spoil(folder, part, misshapen=False):
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    names = [name for name in weights if part in name]
    assert names
    for name in names:
        weight = weights.pop(name)
        if misshapen:
            weights[name] = weight[:-1]
    safetensors.numpy.save_file(weights, folder / "model.safetensors", {"format": "pt"})


def embed(folder):
    return Pretrained(str(folder), Monitor()).embed_texts(["the pear"])


@pytest.mark.parametrize("misshapen", [False, True])
@pytest.mark.parametrize(
    ("module", "part"),
    [("", "query.weight"), ("", "embeddings.LayerNorm.bias"), ("2_Dense", "linear.bias")],
)
def test_missing_weights_are_refused_by_name(encoder, module, part, misshapen):
    spoil(encoder / module, part, misshapen)
    with pytest.raises(ConfigError, match=part):
        embed(encoder)


def test_weights_that_are_never_read_may_be_missing(encoder):
    expected = embed(encoder)
    spoil(encoder, "pooler")
    np.testing.assert_array_equal(embed(encoder), expected)


def test_embeddings_that_were_cached_unchecked_are_not_used(encoder):
    spoil(encoder, "query.weight")
    digest = Pretrained(str(encoder), Monitor()).identity.digest
    cached("embeddings", f'{digest} ["the pear"]', lambda: {"z": np.ones((1, 8), np.float32)})
    with pytest.raises(ConfigError, match="lack"):
        embed(encoder)


def test_a_run_refuses_an_encoder_that_has_drifted(encoder, tmp_path, monkeypatch):
    def fit():
        settings = {"data.text": "wish", "data.encoder": encoder, "out": tmp_path / "run"}
        return pbcurl.fit(WISHES, "kind", **settings, **AS_IS)

    def drift(by):
        monkeypatch.setattr(st.SentenceTransformer, "encode", lambda *a, **k: encode(*a, **k) * by)

    run, encode = fit(), st.SentenceTransformer.encode
    folder = RunFolder(run.path)
    record = folder.read_json("run.json")
    assert np.shape(record["encoder"]["probe"]) == (3, 8)
    drift(1.0001)
    assert pbcurl.load(run.path).predict(WISHES).shape == (len(WISHES),)
    assert run.verify(WISHES)
    drift(-1)
    with pytest.raises(RunError, match="no longer gives"):
        pbcurl.load(run.path).predict(WISHES)  # all of which is in the cache
    with pytest.raises(ConfigError, match="Delete"):
        embed(encoder)
    monkeypatch.setenv("PBCURL_CACHE", str(tmp_path / "another cache"))
    assert "no longer gives" in run.verify(WISHES).failures[0]
    folder.write_json("run.json", record | {"finished": False})
    with pytest.raises(RunError, match="no longer gives"):
        fit()

    del record["encoder"]["probe"]
    write_manifest(folder, record)
    folder.write_json("run.json", record)
    assert pbcurl.load(run.path).embed(WISHES).shape == (len(WISHES), 8)


def test_an_image_encoder_is_probed_too(tmp_path):
    def embedded(name, stored=None):
        encoder = Pretrained(str(tmp_path / name), Monitor(), stored, probed=True)
        list(encoder.embed_images([tmp_path / "a.png"]))
        return json.loads(json.dumps(vars(encoder.identity)))

    Image.new("RGB", (40, 40), "red").save(tmp_path / "a.png")
    for name in "ViT", "ViTMAE":
        sizes = {"image_size": 32, "patch_size": 8, "initializer_range": 0.5}
        config = getattr(transformers, f"{name}Config")(**sizes, **TINY)
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path / name)
        transformers.ViTImageProcessor(size=32).save_pretrained(tmp_path / name)
    stored = embedded("ViT")
    assert embedded("ViT", stored) == stored
    with pytest.raises(RunError, match="no longer gives"):
        embedded("ViT", stored | {"probe": stored["probe"][::-1]})
    masking = embedded("ViTMAE") | {"pooling": "token"}  # as in format 2
    with pytest.raises(ConfigError, match="each time"):
        embedded("ViTMAE", masking)
