"""Folders of images, as people save them."""

import numpy as np
import pytest
from PIL import Image

from pbcurl.errors import DataError
from tests.data.helpers import read
from tests.helpers import Listener

PIXELS = np.random.default_rng(0).integers(256, size=(48, 16, 16, 3), dtype=np.uint8)
KINDS = np.array(["ash", "fir"] * 24)


@pytest.fixture
def pictures(tmp_path):
    kinds = {
        "a.JPG": Image.new("RGB", (90, 40), (128,) * 3),
        "b.png": Image.new("L", (5, 5), 128),
        "c.png": Image.new("RGBA", (20, 60), (0, 0, 0, 127)),
        "deeper/d.png": Image.new("I;16", (32, 32), 128 * 257),
    }
    for folder in "train/cat", "train/dog", "test/dog":
        (tmp_path / folder / "deeper").mkdir(parents=True)
        for name, image in kinds.items():
            image.save(tmp_path / folder / name)
        for junk in ".DS_Store", "Thumbs.db", "._a.JPG":
            (tmp_path / folder / junk).write_text("junk")
    return tmp_path


def images(path, monitor=None, **settings):
    return read("images", monitor, path=str(path), **settings)


def saved(root, path_of, picture=PIXELS.__getitem__, **options):
    for i in range(len(PIXELS)):
        (path := root / path_of(i)).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture(i)).save(path, **options)
    return root


def test_images_of_any_size_and_mode_are_read_alike(pictures):
    dataset = images(pictures)
    assert dataset.train.x.shape == (8, 32, 32, 3) and np.allclose(dataset.train.x, 128)
    assert dataset.class_names == ("cat", "dog") and dataset.test.y.tolist() == [1] * 4
    assert images(pictures / "train").test is None
    assert not images(pictures / "train/cat/deeper").labelled


def test_a_truncated_or_stray_image_is_named(pictures):
    path = pictures / "train/dog/a.JPG"
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(DataError, match=r"dog/a\.JPG is truncated"):
        images(pictures)
    path.rename(pictures / "train/a.JPG")
    with pytest.raises(DataError, match="in no class's folder"):
        images(pictures)


def test_every_damaged_image_is_named_at_once(tmp_path):
    saved(tmp_path, lambda i: f"{KINDS[i]}/{i}.png")
    for name in "ash/0.png", "fir/1.png":
        (tmp_path / name).write_text("no image")
    with pytest.raises(DataError, match=r"(?s)2 problems.*0\.png.*1\.png"):
        images(tmp_path)


def test_inner_folders_are_refused_until_their_meaning_is_given(tmp_path):
    saved(tmp_path, lambda i: f"{KINDS[i]}/p{i % 12}/{i}.png")
    with pytest.raises(DataError, match=r"data.folders=\[label,group\]"):
        images(tmp_path)
    grouped = images(tmp_path, folders=("label", "group"))
    assert len(grouped.train.units) == 12 and grouped.class_names == ("ash", "fir")
    assert len(images(tmp_path, folders=("label",)).train.units) == 48
    unlabelled = images(tmp_path, folders=("other", "group"))
    assert len(unlabelled.train.units) == 12 and not unlabelled.labelled
    (tmp_path / "ash/p0/0.png").rename(tmp_path / "ash/0.png")
    with pytest.raises(DataError, match=r"0\.png is in no group's folder"):
        images(tmp_path, folders=("label", "group"))


def test_a_name_under_two_labels_is_one_group(tmp_path):
    saved(tmp_path, lambda i: f"{KINDS[i]}/p{i // 4}/{i}.png")
    assert len(images(tmp_path, folders=("label", "group")).train.units) == 12


@pytest.mark.parametrize("parts", [("Training", "Testing"), ("seg_train", "seg_test")])
def test_folders_for_training_and_testing_are_no_classes(tmp_path, parts):
    dataset = images(saved(tmp_path, lambda i: f"{parts[i >= 40]}/{KINDS[i]}/{i}.png"))
    assert dataset.class_names == ("ash", "fir") and len(dataset.test) == 8


def test_a_test_folder_with_no_labels_gives_no_figures(tmp_path):
    saved(tmp_path, lambda i: f"train/{KINDS[i]}/{i}.png" if i < 40 else f"test/{i}.png")
    dataset = images(tmp_path, heard := Listener())
    assert len(dataset.train) == 40 and dataset.test is None and "no test figures" in heard.text


def test_no_file_is_passed_over_in_silence(tmp_path):
    saved(tmp_path, lambda i: f"{'__rest__' if i % 3 else 'ash'}/{i}.jfif", format="JPEG")
    (tmp_path / "ash/notes.txt").touch()
    dataset = images(tmp_path, heard := Listener())
    assert len(dataset.train) == 48 and dataset.class_names == ("__rest__", "ash")
    assert "skipped: 1 .txt" in heard.text


def test_deep_images_keep_their_contrast(tmp_path):
    def faint(i):
        return PIXELS[i, ..., 0].astype(np.uint16) // 4 + 300

    x = images(saved(tmp_path, lambda i: f"{i:02}.tif", faint), size=16).train.x
    np.testing.assert_allclose(x[7, ..., 1] * 257, faint(7), 1e-6)
