"""`pbcurl embed` and `pbcurl predict`: new examples through a run, a few at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from pbcurl.cli.arguments import parse_arguments
from pbcurl.cli.process import tune_process
from pbcurl.errors import ConfigError
from pbcurl.files import atomic_write
from pbcurl.report.console import say
from pbcurl.report.progress import ConsoleMonitor
from pbcurl.report.tables import inert
from pbcurl.store.folder import RunFolder


def embed_command(arguments: list[str]) -> None:
    exported, source, output = _open("embed", arguments, (".npy", ".csv"))
    origins, done = _Origins(), _written(output)
    with atomic_write(output) as file:
        write = _write_csv if output.suffix == ".csv" else _write_npy
        rows = write(file, origins.noted(exported.embeddings(source)))
    say(f"{rows:,} embeddings {done}")
    if origins.files and output.suffix == ".npy":
        _write_listing(output, "file", [inert(name) for name in origins.files], "Their images")
    if origins.has_gaps:
        _write_listing(output, "row", np.concatenate(origins.rows), "Blank rows have none. Theirs")


def predict_command(arguments: list[str]) -> None:
    exported, source, output = _open("predict", arguments, (".csv",))
    origins, done = _Origins(), _written(output)
    labels = np.concatenate([b.values for b in origins.noted(exported.predictions(source))])
    table = pd.DataFrame({"label": labels})
    if origins.files:
        table.insert(0, "file", origins.files)
    if origins.has_gaps:
        table["row"] = np.concatenate(origins.rows)
    with atomic_write(output) as file:
        table.map(inert).to_csv(file, index=False)
    say(f"{len(table):,} labels {done}")
    if origins.has_gaps:
        say("Blank rows have none, so each label carries the number of its row.")


class _Origins:
    """Which file or row each result is for."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self.rows: list[np.ndarray] = []
        self.has_gaps = False

    def noted(self, batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            self.files += batch.files or []
            self.rows.append(batch.rows)
            self.has_gaps = batch.has_gaps
            yield batch


def _written(output: Path) -> str:
    return f"are in {output}" + (", which has been replaced" if output.exists() else "")


def _write_listing(output: Path, column: str, values: Any, subject: str) -> None:
    with atomic_write(listing := output.with_suffix(f".{column}s.csv")) as file:
        pd.DataFrame({column: values}).to_csv(file, index=False)
    say(f"{subject} are listed in {listing}")


def _open(command: str, arguments: list[str], suffixes: tuple[str, ...]) -> tuple[Any, Path, Path]:
    settings = parse_arguments(command, arguments, ["run", "input", "output"], ["trust", "encoder"])
    folder = RunFolder.finished(settings["run"])
    source, output = (Path(settings[key]).expanduser() for key in ("input", "output"))
    if output.suffix not in suffixes:
        raise ConfigError(f"output must end in {' or '.join(suffixes)}, not {output.name}.")
    inputs = [source, *source.glob("*.npy")] if (source / "x.npy").exists() else [source]
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ConfigError("output would overwrite input. Choose another name.")
    if output.resolve() == (folder.path / "history.csv").resolve():
        raise ConfigError("output would overwrite a file of the run. Choose another name.")

    from pbcurl.pipeline.exported import Exported

    tune_process()
    exported = Exported(
        folder, None, settings.get("trust", False), settings.get("encoder"), ConsoleMonitor()
    )
    output.parent.mkdir(parents=True, exist_ok=True)
    return exported, source, output


def _write_csv(file: IO[bytes], batches: Iterable[Any]) -> int:
    rows = 0
    for batch in batches:
        frame = pd.DataFrame(batch.values)
        if batch.files:
            frame.insert(0, "file", [inert(name) for name in batch.files])
        frame.to_csv(file, index=False, header=not rows)
        rows += len(frame)
    return rows


def _write_npy(file: IO[bytes], batches: Iterable[Any]) -> int:
    """NumPy pads a header so that its number of rows can grow in place."""
    rows = 0
    for z in (batch.values for batch in batches):
        rows += len(z)
        header = npy.header_data_from_array_1_0(z) | {"shape": (rows, z.shape[1])}
        file.seek(0)
        npy.write_array_header_1_0(file, header)
        file.seek(0, 2)
        file.write(np.ascontiguousarray(z).tobytes())
    return rows
