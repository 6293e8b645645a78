import functools
import hashlib
import http.server
import threading

import pytest

from pbcurl.data.readers.downloads import Download
from pbcurl.errors import DataError
from tests.data.helpers import archive, write


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PBCURL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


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
    source = Download("Set", server, hashlib.sha256(WHOLE).hexdigest(), ("set.tar.gz",), ())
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
        Download("Set", server, checksum, (), ()).locate("my-data")
    assert not [path for path in cache.rglob("*") if path.is_file()]
