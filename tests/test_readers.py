import functools
import hashlib
import http.server
import io
import os
import pickle
import tarfile
import threading
import warnings

import jax.numpy as jnp
import numpy as np
import polars
import pytest
import scipy.sparse

from pbcurl.data.checks import column_warnings, duplicate_warnings
from pbcurl.data.readers import auslan, cifar
from pbcurl.data.readers.array_pickle import load_array_pickle
from pbcurl.data.readers.arrays import from_arrays, read_arrays
from pbcurl.sources.digits import read_digits
from pbcurl.data.readers.images import image_files
from pbcurl.data.readers.python import from_python
from pbcurl.data.readers.downloads import Source
from pbcurl.data.split import Shares, deal
from pbcurl.errors import DataError
from pbcurl.monitor import Monitor
from pbcurl.settings import DataConfig
from tests.helpers import blobs


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PBCURL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return str(folder)


def test_the_digits_keep_a_fifth_of_each_class_for_testing():
    digits = read_digits()
    train, test = digits.train.units.counts, digits.test.units.counts
    assert (train + test).sum() == 1797
    assert (abs(test - (train + test) / 5) <= 0.5).all()


def test_real_auslan(real_data):
    dataset = auslan.read_auslan(real_data)
    assert (dataset.train.x.shape, dataset.test.x.shape) == ((102_600, 22), (12_825, 22))
    assert set(dataset.train.units.counts) == {24} and set(dataset.train.units.sizes) == {45}
    assert {"his_hers", "flash-light"} <= set(dataset.class_names)


def test_real_cifar100(real_data):
    dataset = cifar.read_cifar100(real_data)
    assert (dataset.train.x.shape, dataset.test.x.shape) == (
        (50_000, 32, 32, 3),
        (10_000, 32, 32, 3),
    )
    np.testing.assert_allclose(
        dataset.train.x.mean((0, 1, 2)) / 255, [0.5071, 0.4865, 0.4409], atol=1e-4
    )
    assert data_warnings(dataset, deal(dataset, Shares(0.75))) == []


@pytest.fixture
def recordings(monkeypatch):
    monkeypatch.setattr(auslan, "SIGNS", 2)
    return {
        f"tctodd{day}/{sign}-{take}.tsd": ("\t".join([f"{day}.{take}"] * 22) + "\r\n").encode() * 50
        for day in range(1, 10)
        for sign in ("her" if day == 1 else "his_hers", "flash-light")
        for take in (1, 2, 3)
    }


def test_auslan_in_every_layout(tmp_path, recordings):
    nested = {f"tctodd/{name}": content for name, content in recordings.items()}
    nested["tctodd/tctodd1/._her-1.tsd"] = b"\0resource fork"
    layouts = recordings, nested, *({"tctodd.tar.gz": archive(f)} for f in (recordings, nested))
    found = [auslan.read_auslan(write(tmp_path / str(i), files)) for i, files in enumerate(layouts)]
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
        auslan.read_auslan(write(tmp_path / "data", files))


def test_decoded_data_is_cached_until_it_changes(tmp_path, recordings, monkeypatch, cache):
    calls, decode = [], auslan._decode
    monkeypatch.setattr(auslan, "_decode", lambda source: calls.append(source) or decode(source))
    root = write(tmp_path / "data", recordings)
    first = auslan.read_auslan(root).fingerprint
    assert (auslan.read_auslan(root).fingerprint, len(calls)) == (first, 1)
    next(cache.rglob("*.npz")).write_bytes(b"PK\x03\x04 damaged")
    assert (auslan.read_auslan(root).fingerprint, len(calls)) == (first, 2)
    write(tmp_path / "data", {"tctodd1/her-1.tsd": recordings["tctodd2/his_hers-1.tsd"] * 2})
    assert auslan.read_auslan(root).fingerprint != first


def python2_pickle(content):
    """What Python 2 wrote for a dictionary of byte matrices and lists: its `str` is raw bytes."""

    def item(value):
        if isinstance(value, bytes):
            return b"T" + len(value).to_bytes(4, "little") + value
        if isinstance(value, int):
            return b"J" + value.to_bytes(4, "little", signed=True)
        if isinstance(value, list):
            return b"](" + b"".join(map(item, value)) + b"e"
        dtype = b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN" + item(-1) * 2 + b"K\x00tb"
        start = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01"
        shape = b"".join(map(item, value.shape)) + b"\x86"
        return start + shape + dtype + b"\x89" + item(value.tobytes()) + b"tb"

    return b"\x80\x02}(" + b"".join(item(k.encode()) + item(v) for k, v in content.items()) + b"u."


def test_cifar_in_every_layout(tmp_path, monkeypatch, rng):
    monkeypatch.setattr(cifar, "SIZES", {"train": 200, "test": 100})
    names = [b"class%d" % c for c in range(100)]
    binary = {"fine_label_names.txt": b"\n".join(names)}
    python = {"meta": python2_pickle({"fine_label_names": names})}
    for part, size in cifar.SIZES.items():
        pixels, labels = rng.integers(256, size=(size, 3072), dtype=np.uint8), np.arange(size) % 100
        binary[f"{part}.bin"] = np.uint8(np.column_stack([labels // 5, labels, pixels])).tobytes()
        python[part] = python2_pickle({"data": pixels, "fine_labels": labels.tolist()})
    found = []
    for kind, files in ("binary", binary), ("python", python):
        nested = {f"cifar-100-{kind}/{name}": content for name, content in files.items()}
        for layout in files, nested, {f"cifar-100-{kind}.tar.gz": archive(nested)}:
            with warnings.catch_warnings(action="error"):
                found.append(cifar.read_cifar100(write(tmp_path / str(len(found)), layout)))
    assert len({dataset.fingerprint for dataset in found}) == 1
    assert found[0].test.x[7, 1, 2, 1] == pixels[7, 1024 + 32 + 2]
    with pytest.raises(DataError, match=r"train\.bin ends in the middle"):
        cifar.read_cifar100(
            write(tmp_path / "cut", binary | {"train.bin": binary["train.bin"][:-5]})
        )


def test_only_arrays_are_unpickled(tmp_path):
    class Makes:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    array = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    for protocol in 2, 4:
        read = load_array_pickle(io.BytesIO(pickle.dumps({"data": array}, protocol)))
        np.testing.assert_array_equal(read["data"], array)
    for content in Makes(), np.array([1, "a"], dtype=object):
        with pytest.raises(pickle.UnpicklingError):
            load_array_pickle(io.BytesIO(pickle.dumps({"data": content}, 2)))
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}/set.tar.gz"
        httpd.shutdown()


WHOLE = archive({"set/a": bytes(range(256)) * 100})


def test_a_missing_data_set_is_downloaded_once(tmp_path, server, cache):
    write(tmp_path / "served", {"set.tar.gz": WHOLE})
    source = Source("Set", server, hashlib.sha256(WHOLE).hexdigest(), ("set.tar.gz",), ())
    path = source.locate(str(tmp_path / "empty"))
    assert path.is_relative_to(cache) and path.read_bytes() == WHOLE
    (tmp_path / "served" / "set.tar.gz").unlink()
    assert source.locate(None) == path


@pytest.mark.parametrize(
    ("served", "checksum"),
    [
        (WHOLE, "0" * 64),
        (WHOLE[:-200], None),
        (WHOLE[:-4], None),
        (archive({"../a": b""}), None),
        (None, None),
    ],
    ids=["checksum", "truncated", "no trailer", "escaping member", "not found"],
)
def test_a_bad_download_says_what_to_put_where(tmp_path, server, cache, served, checksum):
    write(tmp_path / "served", {"set.tar.gz": served} if served else {})
    with pytest.raises(DataError, match=r"Put set\.tar\.gz in my-data"):
        Source("Set", server, checksum, (), ()).locate("my-data")
    assert not [path for path in cache.rglob("*") if path.is_file()]


X, Y = blobs(classes=3, each=10)


def edited(array, index, value):
    array = array.astype(np.result_type(array, np.array(value)))
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.zeros(30)}, "only the class '0'"),
        ({"y": np.arange(30)}, "labels in y are distinct"),
        ({"y": Y[:-1]}, "one value for each of 30 rows"),
        ({"y": edited(Y, 4, np.nan)}, "y has no value at row 4"),
        ({"y": np.array(["cat", "Cat ", "dog"])[Y]}, "'Cat ', 'cat', which differ only by"),
        ({"y": Y.astype(object)}, "object array"),
        ({"y": np.ones((30, 3))}, "not one-hot: row 0 .* marks 3"),
        ({"labels": Y}, "holds labels, but"),
        ({"x": None}, "lacks x"),
        ({"x": edited(X, (3, 5), np.inf)}, "inf at row 3, column 5"),
        ({"x": edited(X, (3, 5), 1e60)}, "row 3, column 5"),
        ({"x": edited(X, (2, 1), "n/a")}, "'n/a' at row 2, column 1"),
        ({"x": edited(X, (2, 1), "")}, "'' at row 2, column 1"),
        ({"x": X[:, 0]}, "should be .examples, features"),
        ({"group": Y}, "holds group, but"),
        ({"x_test": X}, "together"),
        ({"x_test": X[:, :3], "y_test": Y}, "x_test's examples have shape"),
    ],
)
def test_bad_arrays_are_refused_by_name(tmp_path, changes, message):
    arrays = {
        key: value for key, value in ({"x": X, "y": Y} | changes).items() if value is not None
    }
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(DataError, match=rf"bad\.npz.*{message}"):
        read_arrays(tmp_path / "bad.npz")


def test_a_truncated_or_absent_file_is_named(tmp_path):
    np.savez(tmp_path / "whole.npz", x=X, y=Y)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "whole.npz").read_bytes()[:500])
    for name in "cut.npz", "absent.npz":
        with pytest.raises(DataError, match=name):
            read_arrays(tmp_path / name)


@pytest.mark.parametrize(
    "y",
    [
        Y * 10 - 5,
        Y + 0.0,
        Y.astype(">i4"),
        list(map(np.array, Y)),
        Y[:, None],
        np.array([b"a", b"b", b"c"])[Y],
    ],
)
def test_labels_of_any_kind_become_the_same_classes(y):
    np.testing.assert_array_equal(from_arrays(X, y).train.y, Y)


def test_other_libraries_keys_and_labels_are_understood(tmp_path):
    parts = {"train_images": X, "train_labels": np.eye(3)[Y], "val_images": X[:3]}
    np.savez(tmp_path / "a.npz", **parts, val_labels=Y[:3, None])
    dataset = read_arrays(tmp_path / "a.npz")
    assert dataset.fingerprint == from_arrays(X, Y, None, X[:3], Y[:3]).fingerprint


@pytest.mark.parametrize(
    "form",
    [
        lambda x: scipy.sparse.csr_array(x),
        lambda x: x.astype(jnp.bfloat16),
        lambda x: jnp.asarray(x, jnp.bfloat16),
        lambda x: polars.DataFrame(x),
        lambda x: pytest.importorskip("torch").tensor(x, requires_grad=True).bfloat16(),
    ],
)
def test_other_libraries_arrays_are_read(form):
    x = np.round(4 * X) / 4
    dataset = from_python(DataConfig("python"), Monitor(), (form(x), Y, None), (None,) * 3)
    np.testing.assert_array_equal(dataset.train.x, x)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": [["a"], ["a", "b"], ["b"]] * 10}, "a list for some rows"),
        ({"y": [["a", "b"]] * 30}, "2 values for each row"),
        ({"y": ["a", "b", np.nan] * 10}, "y has no value at row 2"),
        ({"groups": ["a", None, "b"] * 10}, "groups has no value at row 1"),
        ({"y": ["a", "b" * 2000] * 15}, "limit of 1,000 characters"),
    ],
)
def test_labels_that_are_not_one_value_are_refused(given, message):
    with pytest.raises(DataError, match=message):
        from_arrays(X, **given)


def data_warnings(dataset, split):
    rho = dataset.train.units.counts / len(dataset.train.units)
    return duplicate_warnings(dataset, split, rho) + column_warnings(dataset)


def test_images_are_in_the_order_of_their_names_on_any_system(tmp_path, monkeypatch):
    for name in "a.png", "B.png", "c.png":
        (tmp_path / name).touch()
    with monkeypatch.context() as windows:
        windows.setattr(type(tmp_path), "__lt__", lambda a, b: str(a).lower() < str(b).lower())
        assert [path.name for path in image_files(tmp_path, Monitor())] == [
            "B.png",
            "a.png",
            "c.png",
        ]


def test_leaks_are_warned_of():
    def found(x, y=Y, groups=None):
        dataset = from_arrays(x, y, groups)
        return " ".join(data_warnings(dataset, deal(dataset, Shares(0.5))))

    assert found(X) == ""
    assert "Column 8 of x repeats the label" in found(np.column_stack([X, 7 - 2 * Y]))
    assert "Column 0 of x numbers the rows" in found(np.column_stack([np.arange(1, 31), X]))
    twice = np.tile(X, (2, 1)), np.tile(Y, 2)
    assert "30 of the bound split's 30 rows are exact duplicates" in found(*twice)
    assert "are also in the prior split" in found(*twice)
    assert found(*twice, groups=np.arange(60) % 30) == ""


def test_few_duplicates_are_many_in_a_small_bound_split():
    dataset = from_arrays(*blobs(each=200))
    split = deal(dataset, Shares(0.95))
    dataset.train.x[split.bound.rows[:5]] = dataset.train.x[split.prior.rows[:5]]
    assert "5 are also in the prior split" in data_warnings(dataset, split)[0]


def test_a_test_set_can_have_groups():
    assert from_arrays(X, Y, None, X, Y, np.arange(30) % 6).test.units.counts.tolist() == [2, 2, 2]
