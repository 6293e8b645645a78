"""Where the cache and conf/ are, and how to write a file so that a crash never leaves half."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import platformdirs

PARTIAL_SUFFIX = ".partial"
_PACKAGE = Path(__file__).resolve().parent
# A wheel holds conf/ inside the package, and a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def cache_folder() -> Path:
    return Path(os.environ.get("PBCURL_CACHE") or platformdirs.user_cache_dir("pbcurl"))


def scratch_folder() -> Path | None:
    """For arrays too large for memory, where the system's own, None, may itself be in memory."""
    with suppress(OSError):
        (folder := cache_folder() / "scratch").mkdir(parents=True, exist_ok=True)
        return folder if os.access(folder, os.W_OK) else None
    return None


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A file that replaces `path` only once all of it is on disk."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        with open(partial, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
