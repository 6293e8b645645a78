"""Independent random streams, one for each use of randomness.

A certificate is void if the draw of the exported network, or a Monte Carlo sample, shares
randomness with training. So nothing in the package seeds a generator itself: it names a stream.
"""

import hashlib
from enum import IntEnum, unique

import numpy as np


@unique
class Stream(IntEnum):
    """The uses of `seed`. Stored runs depend on the numbers: add new ones, change none."""

    INITIALISATION = 1
    PRIOR = 2
    PILOT = 3
    CALIBRATION = 4
    POOL = 5
    POSTERIOR = 6
    DRAW = 7
    POSTERIOR_ESTIMATE = 8
    NETWORK_ESTIMATE = 9
    VALIDATION = 10
    EVALUATION = 11
    VIEWS = 12
    USER_DRAWS = 13
    CLASSIFIER = 14
    GALLERY = 15
    THRESHOLD = 16
    PAIRS = 17
    STRANGERS = 18

    def generator(self, seed: int, *path: int) -> np.random.Generator:
        """This stream's generator, or that of the independent sub-stream that `path` names."""
        # A spawn key keeps these apart from the split's generators, which have none.
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self.value, *path)))


def keyed(seed: int, data_key: str | None, own: str | None = None) -> int:
    """Return a seed whose streams are new to whatever an earlier run has made.

    A run's weights hold its noise and its tuples, and so do its embeddings. A later run that starts
    from either has other data, or another `own` digest of its starting weights. Runs of format 1
    have no key.
    """
    if data_key is None:
        return seed
    return int(hashlib.sha256(f"{seed} {data_key} {own}".encode()).hexdigest()[:32], 16)


def key_data(generator: np.random.Generator, *shape: int) -> np.ndarray:
    """Return raw data, of shape `(*shape, 2)`, for fresh Threefry keys."""
    return generator.integers(2**32, size=(*shape, 2), dtype=np.uint32)
