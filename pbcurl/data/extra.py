"""Extra unlabelled examples for the prior, less any copy of the bound split's."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.new_inputs import InputReader
from pbcurl.data.rows import Rows, Subset, batches, gathered
from pbcurl.data.split import Split
from pbcurl.errors import DataError
from pbcurl.monitor import Monitor
from pbcurl.notes import Note

_DIRECTIONS = 8  # that rows are projected on, to find their nearest neighbours
_SAMPLE = 2000  # rows, for an estimate
_COINCIDENCES = 0.005  # the share of independent rows that may match
_TOLERANCE = 0.01  # of a feature's deviation, on average, so that a copy may have been rounded


class Extra(NamedTuple):
    """The rows that are kept, and how many were left out as copies."""

    x: np.ndarray
    left_out: int

    @property
    def assumption(self) -> Note:
        return Note(
            f"The prior also saw {len(self.x):,} unlabelled rows, which you assert are independent "
            "of the bound split: no altered copy of its rows, and no other row of its groups. You "
            f"also assert that the {self.left_out:,} which matched its rows, and were left out, "
            "are true copies.",
            "extra-rows",
        )


def read_extra(path: str, dataset: Dataset, split: Split, reader: InputReader) -> Extra:
    """Read the file's rows, and leave out those that match a row of the bound split.

    Data whose rows match by chance is refused: leaving such a row out would leak the bound split.
    """
    matches = _matcher(Subset(dataset.train.x, split.bound.rows))
    copies = []

    def others() -> Iterator[np.ndarray]:
        for batch in reader.batches(path, Monitor()):
            copies.append((copied := matches(batch.values)).sum())
            yield batch.values[~copied]

    kept = gathered(others())
    left_out = int(sum(copies))
    independent = split.prior.rows[:: len(split.prior.rows) // _SAMPLE + 1]
    if left_out and (rate := matches(dataset.train.x[independent]).mean()) > _COINCIDENCES:
        raise DataError(
            f"{left_out:,} rows of {path} match rows of the bound split, but so do {rate:.0%} of "
            "the prior split's, so copies cannot be told from coincidences. Remove any duplicates "
            "from your data, or leave prior.unlabelled out."
        )
    return Extra(kept, left_out)


def _matcher(reference: Rows) -> Callable[[np.ndarray], np.ndarray]:
    """Make a function that says which examples are among the `reference` ones."""
    from scipy.spatial import KDTree  # slow to import

    sample = reference[:: len(reference) // _SAMPLE + 1]
    scale = sample.reshape(len(sample), -1).std(0, np.float64)
    scale = np.where(scale > 0, scale, 1)
    # A copy is also the nearest row along a few fixed directions, where a tree is quick.
    waves = np.sin(np.arange(len(scale) * _DIRECTIONS, dtype=np.float64) ** 2)
    directions = waves.reshape(-1, _DIRECTIONS) / scale[:, None]
    tree = KDTree(np.vstack([x.reshape(len(x), -1) @ directions for x in batches(reference)]))

    def matches(x: np.ndarray) -> np.ndarray:
        flat = x.reshape(len(x), -1).astype(np.float32)
        nearest = reference[tree.query(flat @ directions)[1]].reshape(flat.shape)
        gaps = (flat - nearest) / scale[None]
        return np.sqrt((gaps**2).mean(1)) <= _TOLERANCE

    return matches
