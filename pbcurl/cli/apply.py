"""`pbcurl embed` and `pbcurl predict`: new examples through a run, a few at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from pbcurl.cli.arguments import parse_arguments
from pbcurl.cli.outputs import Outputs
from pbcurl.cli.process import tune_process
from pbcurl.data.readers.numpy_files import is_numpy
from pbcurl.data.readers.pictures import is_image
from pbcurl.errors import ConfigError
from pbcurl.report.console import say
from pbcurl.report.progress import ConsoleMonitor
from pbcurl.report.tables import inert
from pbcurl.store.folder import RunFolder


def embed_command(arguments: list[str]) -> None:
    exported, source, output, outputs = _open("embed", arguments, (".npy", ".csv"))
    origins, done = _Origins(), _written(output)
    with outputs.writing(output) as file:
        write = _write_csv if output.suffix == ".csv" else _write_npy
        rows = write(file, origins.noted(exported.embeddings(source)))
    say(f"{rows:,} embeddings {done}")
    if origins.files and output.suffix == ".npy":
        names = [inert(name) for name in origins.files]
        _write_listing(outputs, output, "file", names, "Their images")
    if origins.has_gaps:
        numbers = np.concatenate(origins.rows)
        _write_listing(outputs, output, "row", numbers, "Blank rows have none. Theirs")


def predict_command(arguments: list[str]) -> None:
    exported, source, output, outputs = _open("predict", arguments, (".csv",))
    origins, done = _Origins(), _written(output)
    labels = np.concatenate([b.values for b in origins.noted(exported.predictions(source))])
    table = pd.DataFrame({"label": labels})
    if origins.files:
        table.insert(0, "file", origins.files)
    if origins.has_gaps:
        table["row"] = np.concatenate(origins.rows)
    with outputs.writing(output) as file:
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


def _listing(output: Path, column: str) -> Path:
    return output.with_suffix(f".{column}s.csv")


def _possible_listings(source: Path, output: Path) -> list[Path]:
    """The side files that `embed` may write. Blank rows show only once the input has been read."""
    if is_numpy(source) or not (source.is_dir() or is_image(source)):
        return [_listing(output, "row")]
    return [_listing(output, "file")] if output.suffix == ".npy" else []


def _write_listing(outputs: Outputs, output: Path, column: str, values: Any, subject: str) -> None:
    listing = _listing(output, column)
    with outputs.writing(listing) as file:
        pd.DataFrame({column: values}).to_csv(file, index=False)
    say(f"{subject} are listed in {listing}")


def _open(
    command: str, arguments: list[str], suffixes: tuple[str, ...]
) -> tuple[Any, Path, Path, Outputs]:
    optional = ["trust", "encoder", "overwrite"]
    settings = parse_arguments(command, arguments, ["run", "input", "output"], optional)
    folder = RunFolder.finished(settings["run"])
    source, output = (Path(settings[key]).expanduser() for key in ("input", "output"))
    if output.suffix not in suffixes:
        raise ConfigError(f"output must end in {' or '.join(suffixes)}, not {output.name}.")
    outputs = Outputs(command, settings.get("overwrite", False), folder, source)
    outputs.check(output)
    if command == "embed":
        for listing in _possible_listings(source, output):
            outputs.check(listing)

    from pbcurl.pipeline.exported import Exported

    tune_process()
    exported = Exported(
        folder, None, settings.get("trust", False), settings.get("encoder"), ConsoleMonitor()
    )
    return exported, source, output, outputs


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
