import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from pbcurl.cli import main
from pbcurl.store.folder import RunFolder
from tests.helpers import refusal, train_arguments


def test_embed_gives_the_certified_network(moved, blobs_file):
    data = np.load(blobs_file)
    np.save("test.npy", data["x_test"])
    main(["embed", f"run={moved}", "input=test.npy", "output=new/z.npy"])
    z, stored = np.load("new/z.npy"), load_file(moved / "classifier.safetensors")
    tested = json.loads((moved / "metrics.json").read_text())["test"]
    linear, mean = z @ stored["weights"].T + stored["bias"], z @ stored["class_means"].T
    for scores, key in (linear, "top1"), (mean, "top1_mu"):
        assert np.mean(scores.argmax(1) != data["y_test"]) == pytest.approx(tested[key])
    np.save("narrow.npy", data["x"][:, :3])
    assert "shape (3,)" in refusal(["embed", f"run={moved}", "input=narrow.npy", "output=z.npy"])
    assert "overwrite" in refusal(["embed", f"run={moved}", "input=test.npy", "output=test.npy"])


def test_images_get_a_cnn_and_its_run_embeds(rng):
    y = np.arange(120) % 3
    np.savez(
        "images.npz",
        x=np.uint8(rng.integers(100, size=(120, 16, 16, 3)) + 99 * np.eye(3)[y, None, None]),
        y=y,
    )
    settings = {"model.hidden": [16] * 3, "prior.steps": 20, "prior.refit": False}
    main(train_arguments("images.npz", "run", settings))
    assert RunFolder("run").read_settings()["model.name"] == "cnn"
    assert RunFolder("run").read_certificate().claim("top1").bound < 0.2
    main(["embed", "run=run", "input=images.npz", "output=z.npy"])
    assert (
        (np.load("z.npy") @ load_file("run/classifier.safetensors")["class_means"].T).argmax(1) == y
    ).all()


def test_a_baselines_folder_embeds_and_has_no_certificate(blobs_file, tmp_path):
    main(train_arguments(blobs_file, tmp_path / "run", {"method": "supervised"}))
    assert not {"certificate.json", "prior.safetensors"} & {
        p.name for p in (tmp_path / "run").iterdir()
    }
    main(
        ["embed", f"run={tmp_path / 'run'}", f"input={blobs_file}", f"output={tmp_path / 'z.npy'}"]
    )
    assert np.load(tmp_path / "z.npy").shape == (360, 8)
    assert "baseline" in refusal(["certify", f"run={tmp_path / 'run'}"])
