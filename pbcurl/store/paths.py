"""Taking the folders of the machine that made a run out of what is passed on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from pbcurl.certify.certificate import Certificate
from pbcurl.notes import Note
from pbcurl.store.folder import RunFolder

_PATH_STARTS = ("/", "\\", "~", "./", "../")


def file_name(path: str) -> str:
    """The last part of a path, whichever system wrote it."""
    return PureWindowsPath(path).name or path


def without_folders(value: Any) -> Any:
    """A setting's value, with only the last part of each text in it that looks like a path."""
    if isinstance(value, Mapping):
        return {key: without_folders(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(without_folders, value))
    if isinstance(value, str) and (value.startswith(_PATH_STARTS) or value[1:3] in (":\\", ":/")):
        return file_name(value)
    return value


def shared_certificate(certificate: Certificate, folder: RunFolder) -> Certificate:
    """The certificate, with only the name of a pretrained encoder's folder, which a note quotes."""
    encoder = folder.read_record().encoder
    if not encoder or encoder["revision"]:  # a name on the Hub is no path
        return certificate

    def shortened(note: Note) -> Note:
        text = str(note)
        for path in encoder["name"], folder.read_settings()["data.encoder"]:
            text = text.replace(f"encoder {path} ", f"encoder {file_name(path)} ")
        return Note(text, note.id)

    return replace(certificate, assumptions=tuple(map(shortened, certificate.assumptions)))
