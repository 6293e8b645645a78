"""The worked examples of the manual, run as they are written but with less training."""

import functools
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pbcurl
from pbcurl.cli import main
from tests.helpers import blobs

DOCS = Path(__file__).parents[1] / "docs"
SHORT = {"posterior.steps": 10, "monte_carlo.draws": 20, "monte_carlo.tuples": 1000}
SHORT |= {
    "prior.validation": 0,
    "prior.variance": "fixed",
    "prior.batch": 24,
    "posterior.batch": 24,
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.mark.slow
def test_your_own_data(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    x, y = blobs(classes=2, each=120)
    features = pd.DataFrame(x).add_prefix("emb_")
    visits = features.assign(diagnosis=np.array(["ill", "well"])[y], notes="none")
    visits.assign(patient=np.arange(240) % 60).to_csv("visits.csv")
    features.to_csv("new.csv")
    features.assign(kind=y).to_parquet("embeddings.parquet")
    Path("my_models.py").write_text(blocks("own-data.md", "python")[0])
    for folder, shade in ("train/cat", 0), ("train/dog", 150), ("test/cat", 0), ("test/dog", 150):
        Path("photos", folder).mkdir(parents=True)
        for i in range(12):
            pixels = np.uint8(shade + rng.integers(100, size=(20, 30, 3)))
            Image.fromarray(pixels).save(f"photos/{folder}/{i}.jpg")

    for line in "".join(blocks("own-data.md", "sh")).replace("\\\n", "").splitlines():
        words = shlex.split(line)[1:]
        if words[0] == "train" and "model=identity" not in words:
            words += [f"{key}={value}" for key, value in SHORT.items()]
            words += ["prior.steps=20", "model.hidden=[8,8,8]", "prior.optimizer=adam"]
        main(words)
    labels = pd.read_csv("labels.csv")
    assert len(labels) == 24 and (labels.file.str[:3] == labels.label).all()
    assert np.load("embeddings.npy").shape == (240, 64) and np.load("z.npy").shape == (240, 16)
    assert all(pbcurl.load(path).verify() for path in Path("runs").iterdir())
    assert pbcurl.load("visits").posterior and pbcurl.load("photos-run").posterior
    laws = {pbcurl.load(path).settings["tuples"] for path in Path("runs").iterdir()}
    assert laws == {"class", "group", "sequence", "augmentation"}


@pytest.mark.slow
def test_from_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pbcurl.api.run.write_report", lambda folder: None)
    monkeypatch.setattr(pbcurl, "fit", functools.partial(pbcurl.fit, **SHORT), raising=False)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    for run in pbcurl.load("wine-run"), names["run"]:
        assert run.certificate.claim("top1").empirical < 0.15
