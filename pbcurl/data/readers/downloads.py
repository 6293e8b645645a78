"""Finding a public data set's files: under `data.root`, in the cache, or by download."""

import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pbcurl.errors import DataError
from pbcurl.files import cache_folder

_LARGEST_MEMBER = 2**30  # bytes; CIFAR-100's largest file has 155 MB


@dataclass(frozen=True)
class Download:
    """Where a public data set comes from, and how a copy of it is recognised."""

    title: str
    url: str
    sha256: str | None
    names: tuple[str, ...]  # the archives and folders that it may be found as, best first
    markers: tuple[str, ...]  # what lies directly inside an unpacked copy

    @property
    def archive(self) -> str:
        return self.url.rsplit("/", 1)[1]

    def locate(self, root: str | None) -> Path:
        """Find an archive or a folder that holds the data set, and download it if there is none."""
        downloads = cache_folder() / "downloads"
        if root is not None:
            path = Path(root).expanduser()
            if path.is_file() or any((path / marker).exists() for marker in self.markers):
                return path
            for name in self.names:
                if (path / name).exists():
                    return path / name
        if not (downloads / self.archive).exists():
            self._download(downloads, root)
        return downloads / self.archive

    def _download(self, folder: Path, root: str | None) -> None:
        import pooch  # slow to import, and seldom needed

        missing = f"{self.title} is not in {root}. " if root else ""
        print(f"{missing}Downloading {self.url} to {folder}", file=sys.stderr)
        pooch.get_logger().setLevel("WARNING")
        fetch = pooch.HTTPDownloader(progressbar=True, timeout=30)

        def fetch_whole(url: str, partial: str, owner: object) -> None:
            fetch(url, partial, owner)
            # With no checksum, only reading the archive to its end shows that it is whole.
            # pooch moves the file into place only if this returns.
            for _ in read_files(Path(partial), lambda name: False):
                pass

        try:
            pooch.retrieve(self.url, self.sha256, self.archive, folder, downloader=fetch_whole)
        except (OSError, ValueError) as error:
            cause = "the file arrived damaged" if isinstance(error, ValueError) else "no answer"
            if (response := getattr(error, "response", None)) is not None:
                cause = f"HTTP status {response.status_code}"
            elif isinstance(error, OSError) and error.strerror:
                cause = error.strerror
            raise DataError(
                f"could not download {self.title} from {self.url} ({cause}). Put {self.archive} "
                f"in {root or folder}, or set data.root to the folder that holds it."
            ) from error


def read_files(
    source: Path, wanted: Callable[[PurePosixPath], bool]
) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The wanted files of a folder or a tar archive, which is never unpacked to disk."""
    if source.is_dir():
        for path in sorted(source.rglob("*"), key=lambda path: path.parts):
            name = PurePosixPath(path.relative_to(source).as_posix())
            if wanted(name) and path.is_file():
                yield name, path.read_bytes()
        return
    try:
        with tarfile.open(source) as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts:
                    raise DataError(f"{source}: the member {member.name} points outside it.")
                if member.size > _LARGEST_MEMBER:
                    raise DataError(f"{source}: {name} is too large to be part of the data set.")
                if member.isfile() and wanted(name) and (file := archive.extractfile(member)):
                    yield name, file.read()
            while archive.fileobj.read(2**20):  # gzip's checksum comes last
                pass
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        if isinstance(error, PermissionError):
            raise
        raise DataError(f"{source} is truncated or not a tar archive. Fetch it again.") from error
