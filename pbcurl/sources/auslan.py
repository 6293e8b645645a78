"""AUSLAN, "Australian Sign Language signs (High Quality)" (Kadous, UCI data set 115).

An example is one frame and a unit is one recording. As in Nozawa, Germain and Guedj (2020), the
first 45 frames of each recording are used, days 1 to 8 train, and day 9 tests.
"""

import re
from pathlib import Path, PurePosixPath

import numpy as np

from pbcurl.data.cache import Arrays, decoded
from pbcurl.data.dataset import Dataset, Examples
from pbcurl.data.readers.downloads import Download, read_files
from pbcurl.errors import DataError, first_few
from pbcurl.monitor import Monitor
from pbcurl.sources.base import Source

DOWNLOAD = Download(
    title="AUSLAN",
    url="https://archive.ics.uci.edu/ml/machine-learning-databases/auslan2-mld/tctodd.tar.gz",
    sha256=None,
    names=("tctodd.tar.gz", "tctodd"),
    markers=("tctodd1",),
)
SIGNS = 95
DAYS = 9
TAKES = 3
FRAMES = 45
FEATURES = 22
_RECORDING = re.compile(r"(?:.*/)?tctodd([1-9])/([^./][^/]*)-([1-3])\.tsd")
_RENAMED = {"her": "his_hers"}  # day 1's name for the same sign
_NOTE = (
    "AUSLAN's test recordings come from a later day than its training recordings, so the test "
    "risks illustrate the bounds and do not test them."
)


class Auslan(Source):
    tuned_on = 0.5

    def read(self, monitor: Monitor) -> Dataset:
        arrays = decoded("auslan", DOWNLOAD.locate(self.root), _decode)
        train = _examples(arrays["frames"][:, :-1])
        test = _examples(arrays["frames"][:, -1:])
        signs = tuple(arrays["signs"].tolist())
        return Dataset(
            "auslan", train, test, signs, "recording", (_NOTE,), test_differs=True, salt=0
        )


def _examples(frames: np.ndarray) -> Examples:
    x = frames.reshape(-1, FEATURES)
    row = np.arange(len(x))
    return Examples(x, row // (len(x) // SIGNS), row // FRAMES, SIGNS)


def _decode(source: Path) -> Arrays:
    recordings = {}
    for name, content in read_files(source, lambda name: name.suffix == ".tsd"):
        if match := _RECORDING.fullmatch(str(name)):
            day, sign, take = match.groups()
            recordings[_RENAMED.get(sign, sign), int(day), int(take)] = _parse(name, content)
    signs = sorted({sign for sign, _, _ in recordings})
    if len(signs) != SIGNS:
        raise DataError(f"{source} holds {len(signs)} signs, but AUSLAN has {SIGNS}.")
    keys = [(s, d + 1, t + 1) for s in signs for d in range(DAYS) for t in range(TAKES)]
    if missing := [f"tctodd{d}/{s}-{t}.tsd" for s, d, t in keys if (s, d, t) not in recordings]:
        raise DataError(f"{source} lacks {first_few(missing)}. Fetch it again.")
    frames = np.stack([recordings[key] for key in keys])
    return {"frames": frames.reshape(SIGNS, DAYS, -1, FEATURES), "signs": np.array(signs)}


def _parse(name: PurePosixPath, content: bytes) -> np.ndarray:
    lines = [(n, line.split()) for n, line in enumerate(content.splitlines(), 1) if line.strip()]
    if len(lines) < FRAMES:
        raise DataError(f"{name} has {len(lines)} frames, but a recording has {FRAMES} or more.")
    frames = np.empty((FRAMES, FEATURES), np.float32)
    for frame, (number, cells) in zip(frames, lines, strict=False):
        try:
            frame[:] = [float(cell) for cell in cells] if len(cells) == FEATURES else np.nan
        except ValueError:
            frame[:] = np.nan
        if not np.isfinite(frame).all():
            raise DataError(f"{name}, line {number}: expected {FEATURES} finite numbers.")
    return frames
