"""A run of any released format gives evidence that verifies, and that holds none of its paths."""

from pathlib import Path

from pbcurl.cli import main
from pbcurl.store.ownership import PATHS
from tests.released.stored import FITS, each, files_of, having


@each([*having("certify"), *FITS])
def test_its_evidence_verifies(stored):
    before = files_of(stored.path)
    main(["export", f"run={stored.path}", "output=sent.zip", "format=evidence"])
    main(["verify", "run=sent.zip"])
    assert files_of(stored.path) == before
    content = Path("sent.zip").read_bytes()
    paths = [path for path in map(stored.settings().get, PATHS) if path and "/" in path]
    assert not [text for text in (*paths, "/tmp", "basis") if text.encode() in content]
