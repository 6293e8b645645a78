"""Extra unlabelled examples for the prior, less any copy of the bound split's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pbcurl.data.dataset import Dataset
from pbcurl.data.readers.examples import example_batches
from pbcurl.data.readers.limits import check_size
from pbcurl.data.split import Split
from pbcurl.errors import DataError
from pbcurl.notes import Note

_DIRECTIONS, _SAMPLE = 8, 2000
_COINCIDENCES = 0.005  # the share of independent rows that may match
_TOLERANCE = 0.01  # of a feature's deviation, on average, so that a copy may have been rounded


class Extra(NamedTuple):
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


def read_extra(path: str, dataset: Dataset, split: Split) -> Extra:
    """To leave out a row that only happens to match would tell the prior of the bound split."""
    matches, kept, left_out = _matcher(dataset.train.x[split.bound.rows]), [], 0
    for x, _ in example_batches(path, dataset.example_shape, dataset.columns):
        copies = matches(x)
        kept.append(x[~copies])
        left_out += int(copies.sum())
        check_size(path, sum(part.nbytes for part in kept))
    independent = split.prior.rows[:: len(split.prior.rows) // _SAMPLE + 1]
    if left_out and (rate := matches(dataset.train.x[independent]).mean()) > _COINCIDENCES:
        raise DataError(
            f"{left_out:,} rows of {path} match rows of the bound split, but so do {rate:.0%} of "
            "the prior split's, so copies cannot be told from coincidences. Remove any duplicates "
            "from your data, or leave prior.unlabelled out."
        )
    return Extra(np.concatenate(kept), left_out)


def _matcher(reference: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A test of whether examples are among the `reference` ones."""
    from scipy.spatial import KDTree  # slow to import

    reference = reference.reshape(len(reference), -1)
    scale = reference[:: len(reference) // _SAMPLE + 1].std(0, np.float64)
    scale = np.where(scale > 0, scale, 1)
    # A copy is also the nearest row along a few fixed directions, where a tree is quick.
    waves = np.sin(np.arange(reference.shape[1] * _DIRECTIONS, dtype=np.float64) ** 2)
    directions = waves.reshape(-1, _DIRECTIONS) / scale[:, None]
    pieces = np.array_split(reference, reference.size // 2**22 + 1)
    tree = KDTree(np.vstack([piece @ directions for piece in pieces]))

    def matches(x: np.ndarray) -> np.ndarray:
        flat = x.reshape(len(x), -1).astype(np.float32)
        gaps = (flat - reference[tree.query(flat @ directions)[1]]) / scale[None]
        return np.sqrt((gaps**2).mean(1)) <= _TOLERANCE

    return matches
