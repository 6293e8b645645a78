"""Writing a command's files without destroying any that it did not write.

The cache holds a digest of what each command last wrote at each path. A file is an earlier output
only if it still has that digest, so a lost record costs no more than an `overwrite=true`.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pbcurl.errors import ConfigError
from pbcurl.files import atomic_write, cache_folder
from pbcurl.store.folder import RunFolder

_DATA_SETTINGS = ("data.path", "data.test_path", "prior.unlabelled", "model.weights")


@dataclass(frozen=True)
class Outputs:
    """The files of one command. `run` and `source` are what it reads, and never replaces."""

    command: str
    overwrite: bool = False
    run: RunFolder | None = None
    source: Path | None = None

    def check(self, path: Path) -> None:
        """Refuse a path that holds something which the command may not replace."""
        if not os.path.lexists(path):
            return
        for what, place in self._protected(path):
            if _holds(place, path):
                raise ConfigError(f"{path} would overwrite {what}. Choose another name.")
        if path.is_dir():
            raise ConfigError(f"{path} is a folder. Choose another name.")
        if not (self.overwrite or self.wrote(path)):
            raise ConfigError(
                f"{path} exists, and is not known as an unedited output of {self.command}. "
                "Move it, or add overwrite=true to replace it."
            )

    @contextmanager
    def writing(self, path: Path) -> Iterator[IO[bytes]]:
        """A file that replaces `path` once it is whole, and is then recorded."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            yield file
            self.check(path)  # a file may have been put there during the work
        self.record(path)

    def record(self, path: Path) -> None:
        """Note that the command has just written this file."""
        with suppress(OSError):
            record = self._record_of(path)
            record.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(record) as file:
                file.write(_digest(path))

    def wrote(self, path: Path) -> bool:
        """Whether the file is, byte for byte, what the command last wrote there."""
        with suppress(OSError):
            if path.is_file() and not path.is_symlink():
                return self._record_of(path).read_bytes() == _digest(path)
        return False

    def _record_of(self, path: Path) -> Path:
        name = hashlib.sha256(os.fsencode(path.parent.resolve() / path.name)).hexdigest()
        return cache_folder() / "outputs" / f"{self.command}-{name}"

    def _protected(self, path: Path) -> Iterator[tuple[str, Path]]:
        """The files and folders that even `overwrite=true` leaves alone, each with its role."""
        if self.source:
            yield "input", self.source
        if self.run is None:
            return
        settings = self.run.read_settings()
        for key in filter(settings.get, _DATA_SETTINGS):
            place = Path(settings[key]).expanduser()
            yield f"the run's {key}", place
            if not place.is_absolute() and place.name not in ("", ".."):
                # Older runs do not record the folder that such a path starts from.
                for start in path.absolute().parents:
                    yield f"the run's {key}", start / place
        if not self.wrote(path):  # outputs may be kept in the run's folder
            yield "a file of the run", self.run.path


def _holds(place: Path, path: Path) -> bool:
    """Whether `place` is that file or a folder with it at any depth, through links of any kind."""
    wanted = _inode(path)
    seen: set[tuple[int, int] | None] = {None}
    pending = [place]
    while pending:
        entry = pending.pop()
        inode = _inode(entry)
        if inode in seen:
            continue
        if inode == wanted:
            return True
        seen.add(inode)
        with suppress(OSError):  # it is a file, or cannot be listed
            pending += entry.iterdir()
    return False


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
