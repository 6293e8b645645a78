"""Tables and folders of images, as people save them."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pbcurl.data.readers import limits, read_dataset
from pbcurl.errors import DataError
from pbcurl.settings import DataConfig

FRAME = pd.DataFrame(
    {
        "größe": np.arange(12) / 8 - 1,
        "count": np.arange(12) ** 2,
        "kind": ["été", "winter, late"] * 6,
        "patient": [f"{n:03}" for n in np.arange(12) % 4],
    }
)
CLEAN = FRAME.to_csv(index=False)
SEMICOLONS = FRAME.to_csv(index=False, sep=";", decimal=",")


def table(path, **settings):
    settings = {"label": "kind", "group": "patient"} | settings
    return read_dataset(DataConfig("table", path=str(path), **settings))


def assert_is_the_frame(dataset):
    np.testing.assert_array_equal(dataset.train.x, FRAME[["größe", "count"]])
    assert [dataset.class_names[label] for label in dataset.train.y] == list(FRAME.kind)
    assert list(dataset.train.unit_names[dataset.train.unit]) == list(FRAME.patient)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        SEMICOLONS.encode(),
        FRAME.to_csv(index=False, decimal=",").encode(),
        FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("latin-1"),
        CLEAN.replace("\n", "\n\n,,,\n", 3).encode(),
        ("Survey, 2024,,\n\n" + CLEAN).encode(),
        ("sep=;\n" + SEMICOLONS).encode(),
        FRAME.to_csv().encode(),
        CLEAN.replace("\n", ",\n").replace("-", "−").encode(),
    ],
    ids=lambda content: repr(content[:20]),
)
def test_every_dialect_reads_as_the_clean_file(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    assert_is_the_frame(dataset := table(tmp_path / "t.csv"))
    assert dataset.columns == ("größe", "count")


def test_parquet_and_npz_may_hold_a_list_in_a_cell(tmp_path):
    x = FRAME[["größe", "count"]].to_numpy()
    FRAME.set_index(np.arange(12)[::-1] ** 2).to_parquet(tmp_path / "flat.parquet")
    FRAME[["kind", "patient"]].assign(z=list(x)).to_parquet(tmp_path / "lists.parquet")
    names = {name: FRAME[name].to_numpy(str) for name in ("kind", "patient")}
    np.savez(tmp_path / "t.npz", z=x, **names)
    for name in "flat.parquet", "lists.parquet", "t.npz":
        assert_is_the_frame(table(tmp_path / name))


def test_columns_are_chosen_by_name_and_a_test_file_follows_them(tmp_path):
    FRAME.assign(note="text").to_csv(tmp_path / "t.csv")
    FRAME.iloc[:, ::-1].to_csv(tmp_path / "test.csv")
    dataset = table(tmp_path / "t.csv", drop=("no*",), test_path=str(tmp_path / "test.csv"))
    np.testing.assert_array_equal(dataset.test.x, dataset.train.x)
    assert table(tmp_path / "t.csv", columns=("Count",)).columns == ("count",)


def test_a_file_with_no_header_loses_no_row(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", header=False, index=False)
    assert_is_the_frame(table(tmp_path / "t.csv", label="2", group="3"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",9,", ",,"), "row 5, column 'count' is empty"),
        (CLEAN.replace(",9,", ",inf,"), "row 5, column 'count' has 'inf'"),
        ("Title\n" + CLEAN.replace(",9,", ",nine,"), "row 6, column 'count' has 'nine'"),
        (SEMICOLONS.replace(";9;", ";9.000;"), "row 5, column 'count' has '9.000'"),
        (CLEAN.replace("été", "NA", 1), "row 2, column 'kind' has no value"),
        (CLEAN.replace("été", "Été", 1), "'kind' has 'Été', 'été', which differ"),
        (CLEAN.replace(",9,", ",9,1,"), "row 5 has more cells"),
        (CLEAN.replace(",9,", ",9,1,2,"), "row 5 has more cells"),
        (CLEAN.replace("count", "größe"), "several columns named größe"),
        (CLEAN.replace("kind", "kinds"), "no column 'kind'. Did you mean 'kinds'"),
        (CLEAN + '1,2,"cut', "truncated"),
        (CLEAN.partition("\n")[0], "no rows"),
        ("x\tkind\tpatient\n1,234\ta\t1\n12\tb\t2\n", "thousands or decimals"),
        ("", "is empty"),
        ("PK\3\4\0\0", "not a text file"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_table_is_refused_with_its_row_and_column(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content, "utf-8")
    with pytest.raises(DataError, match=rf"t\.csv.*{message}"):
        table(tmp_path / "t.csv")


def test_data_past_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    with open(tmp_path / "huge.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**4)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(DataError, match=r"40,000\.0 GB"):
        read_dataset(DataConfig("arrays", path=str(tmp_path / "huge.npy")))
    monkeypatch.setattr(limits, "memory", lambda: 100)
    (tmp_path / "t.csv").write_text(CLEAN, "utf-8")
    with pytest.raises(DataError, match="a third of this machine's memory"):
        table(tmp_path / "t.csv")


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


def images(path):
    return read_dataset(DataConfig("images", path=str(path)))


def test_images_of_any_size_and_mode_are_read_alike(pictures):
    dataset = images(pictures)
    assert dataset.train.x.shape == (8, 32, 32, 3) and (dataset.train.x == 128).all()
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
