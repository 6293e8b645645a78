"""A run's evidence as one zip. It is read into memory, and nothing is ever extracted."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

from pbcurl.errors import RunError
from pbcurl.store.folder import MemoryFolder, RunFolder
from pbcurl.store.manifest import MANIFEST
from pbcurl.uses import USES

INDEX = "evidence.json"
RESTATEMENT = re.compile(r"certificate-delta-[0-9.e-]+\.json")
MOST_BYTES = 2**31  # unpacked
_ARRAYS = ("prior", "posterior", "draw", "network", *(u.file for u in USES.values() if u.file))
_NAMES = {INDEX, MANIFEST, "run.json", "config.yaml", "certificate.json"}
_NAMES |= {f"{name}.safetensors" for name in _ARRAYS}
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others unpack without a limit


def write_evidence(evidence: RunFolder, file: IO[bytes]) -> None:
    """Write it uncompressed and undated, so that it can be searched and is always the same."""
    contents = {name: evidence.read_bytes(name) for name in evidence.names()}
    _check_size(evidence.path, sum(map(len, contents.values())))
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def read_evidence(path: Path) -> MemoryFolder:
    """Read an evidence file, and refuse any other."""
    evidence = MemoryFolder(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if INDEX not in archive.namelist():
                raise RunError(
                    f"{path} is not an evidence file: it has no {INDEX}. If it holds a run's "
                    "folder, unpack it and verify that."
                )
            _check_size(path, sum(entry.file_size for entry in archive.infolist()))
            evidence.write_bytes(INDEX, _content(archive, INDEX))
            evidence.read_as_stored(INDEX)  # a newer format is refused before its files are
            seen = set()
            for name in archive.namelist():
                if name in seen or not (name in _NAMES or RESTATEMENT.fullmatch(name)):
                    raise RunError(f"{path} is not an evidence file: it has an extra {name!r:.80}.")
                seen.add(name)
                evidence.write_bytes(name, _content(archive, name))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        if isinstance(error, RunError | PermissionError):
            raise
        raise RunError(f"{path} is damaged, or is not a zip file. Ask for it again.") from error
    return evidence


def _content(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in _METHODS:
        raise RunError(f"{archive.filename} is not an evidence file: it was compressed anew.")
    with archive.open(entry) as file:
        return file.read(entry.file_size)  # and no more, if that size is a lie


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise RunError(
            f"{path} is too large: it holds {size:,} bytes, and an evidence file at most "
            f"{MOST_BYTES:,}. Only a run's own folder can be verified at that size."
        )
