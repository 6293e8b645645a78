import pytest

from pbcurl.errors import DataError
from pbcurl.sources import auslan
from tests.data.helpers import archive, read, write


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PBCURL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def recordings(monkeypatch):
    monkeypatch.setattr(auslan, "SIGNS", 2)
    return {
        f"tctodd{day}/{sign}-{take}.tsd": ("\t".join([f"{day}.{take}"] * 22) + "\r\n").encode() * 50
        for day in range(1, 10)
        for sign in ("her" if day == 1 else "his_hers", "flash-light")
        for take in (1, 2, 3)
    }


def test_real_auslan(real_data):
    dataset = read("auslan", root=real_data)
    assert (dataset.train.x.shape, dataset.test.x.shape) == ((102_600, 22), (12_825, 22))
    assert set(dataset.train.units.counts) == {24} and set(dataset.train.units.sizes) == {45}
    assert {"his_hers", "flash-light"} <= set(dataset.class_names)


def test_auslan_in_every_layout(tmp_path, recordings):
    nested = {f"tctodd/{name}": content for name, content in recordings.items()}
    nested["tctodd/tctodd1/._her-1.tsd"] = b"\0resource fork"
    layouts = recordings, nested, *({"tctodd.tar.gz": archive(f)} for f in (recordings, nested))
    found = [
        read("auslan", root=write(tmp_path / str(i), files)) for i, files in enumerate(layouts)
    ]
    assert len({dataset.fingerprint for dataset in found}) == 1
    assert (found[0].train.x.max(), found[0].test.x.min()) == pytest.approx((8.3, 9.1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "lacks tctodd3/his_hers-2.tsd"),
        (b"1 2\n" * 50, "his_hers-2.tsd, line 1"),
        (b"", "0 frames"),
    ],
)
def test_a_bad_recording_is_named(tmp_path, recordings, content, message):
    recordings["tctodd3/his_hers-2.tsd"] = content
    files = {name: content for name, content in recordings.items() if content is not None}
    with pytest.raises(DataError, match=message):
        read("auslan", root=write(tmp_path / "data", files))


def test_decoded_data_is_cached_until_it_changes(tmp_path, recordings, monkeypatch, cache):
    calls, decode = [], auslan._decode
    monkeypatch.setattr(auslan, "_decode", lambda source: calls.append(source) or decode(source))
    root = write(tmp_path / "data", recordings)
    first = read("auslan", root=root).fingerprint
    assert (read("auslan", root=root).fingerprint, len(calls)) == (first, 1)
    next(cache.rglob("*.npz")).write_bytes(b"PK\x03\x04 damaged")
    assert (read("auslan", root=root).fingerprint, len(calls)) == (first, 2)
    write(tmp_path / "data", {"tctodd1/her-1.tsd": recordings["tctodd2/his_hers-1.tsd"] * 2})
    assert read("auslan", root=root).fingerprint != first
