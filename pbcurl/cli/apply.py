"""`pbcurl embed` and `pbcurl predict`: new examples through a run, a few at a time."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from pbcurl.cli.arguments import parse_arguments
from pbcurl.cli.process import tune_process
from pbcurl.errors import ConfigError
from pbcurl.files import atomic_write
from pbcurl.report.tables import inert
from pbcurl.store.folder import RunFolder


def embed_command(arguments: list[str]) -> None:
    exported, source, output = _open("embed", arguments, (".npy", ".csv"))
    files: list[str] = []
    with atomic_write(output) as file:
        if output.suffix == ".csv":
            rows = _write_csv(file, exported.embeddings(source), None)
        else:
            rows, files = _write_npy(file, exported.embeddings(source))
    print(f"{rows:,} embeddings are in {output}")
    if files:
        with atomic_write(listing := output.with_suffix(".files.csv")) as file:
            pd.DataFrame({"file": files}).map(inert).to_csv(file, index=False)
        print(f"Their images are listed in {listing}")


def predict_command(arguments: list[str]) -> None:
    exported, source, output = _open("predict", arguments, (".csv",))
    with atomic_write(output) as file:
        rows = _write_csv(file, exported.predictions(source), ["label"])
    print(f"{rows:,} labels are in {output}")


def _open(command: str, arguments: list[str], suffixes: tuple[str, ...]) -> tuple[Any, Path, Path]:
    settings = parse_arguments(command, arguments, ["run", "input", "output"], ["trust"])
    folder = RunFolder.finished(settings["run"])
    source, output = (Path(settings[key]).expanduser() for key in ("input", "output"))
    if output.suffix not in suffixes:
        raise ConfigError(f"output must end in {' or '.join(suffixes)}, not {output.name}.")
    if output.resolve() == source.resolve():
        raise ConfigError("output would overwrite input. Choose another name.")
    if output.resolve() == (folder.path / "history.csv").resolve():
        raise ConfigError("output would overwrite a file of the run. Choose another name.")

    from pbcurl.pipeline.exported import Exported

    tune_process()
    exported = Exported(folder, None, settings.get("trust", False))
    output.parent.mkdir(parents=True, exist_ok=True)
    return exported, source, output


def _write_csv(file: IO[bytes], batches: Iterable[Any], columns: list[str] | None) -> int:
    rows = 0
    for values, files in batches:
        frame = pd.DataFrame(values, columns=columns)
        frame = frame.map(inert) if values.dtype.kind == "U" else frame
        if files:
            frame.insert(0, "file", [inert(name) for name in files])
        frame.to_csv(file, index=False, header=not rows)
        rows += len(frame)
    return rows


def _write_npy(file: IO[bytes], batches: Iterable[Any]) -> tuple[int, list[str]]:
    """NumPy pads a header so that its number of rows can grow in place."""
    rows, names = 0, list[str]()
    for z, files in batches:
        rows += len(z)
        names += files or []
        header = npy.header_data_from_array_1_0(z) | {"shape": (rows, z.shape[1])}
        file.seek(0)
        npy.write_array_header_1_0(file, header)
        file.seek(0, 2)
        file.write(np.ascontiguousarray(z).tobytes())
    return rows, names
