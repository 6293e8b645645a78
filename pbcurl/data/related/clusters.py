"""The clusters of near copies that `data.near_copies=group` takes for the units."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np

from pbcurl.data.dataset import Dataset
from pbcurl.data.related import space
from pbcurl.data.rows import Rows, batches, row_size
from pbcurl.errors import DataError

MOST_ROWS = 500_000
MOST_CELLS = 2**28
_RADII = (0.35, 0.2, 0.1, 0.05, 0.025)  # as shares of the typical distance
_IMAGE_CELLS = 768
_TREES, _LEAF = 8, 256


def near_copy_clusters(as_read: Dataset) -> np.ndarray:
    """Each training row's cluster, by single linkage. Labels and the rows' order play no part.

    Rows within the first radius are joined. A cluster that is wider than that radius is a chain of
    neighbours, as any dense data of few features has, and it is joined anew at the next radius.
    Named units are not consulted.
    """
    x = as_read.train.x
    width = min(row_size(x), _IMAGE_CELLS) if len(x.shape) == 4 else row_size(x)
    if len(x) > (most := min(MOST_ROWS, MOST_CELLS // width)):
        raise DataError(
            f"data.near_copies=group takes at most {most:,} rows of this size, and {as_read.name} "
            f"has {len(x):,}. Name each row's original with data.group, or give fewer rows."
        )
    cells = space.read(x)
    _, distinct, copy_of = np.unique(_checksums(x), return_index=True, return_inverse=True)
    z = space.points(cells[distinct], as_read).astype(np.float32)
    typical = space.typical_distance(z)
    cluster = np.zeros(len(z), np.int64)
    chained = np.arange(len(z))
    for radius in typical * np.array(_RADII):
        found = _linked(z[chained], radius)
        cluster[chained] = cluster.max() + 1 + found
        chained = chained[_spreads(z[chained], found)[found] > radius]
        if not len(chained):
            break
    return np.unique(cluster, return_inverse=True)[1][copy_of]


def _checksums(x: Rows) -> np.ndarray:
    """One for each row's content. They put the rows in an order that ignores the file's."""
    found = []
    for batch in batches(x):
        unsigned = batch + 0 if batch.dtype.kind == "f" else batch  # −0.0 becomes 0.0
        found += [blake2b(row.tobytes(), digest_size=8).digest() for row in unsigned]
    return np.frombuffer(b"".join(found), "<u8")


def _linked(z: np.ndarray, radius: float) -> np.ndarray:
    """Each point's component. Its neighbours are sought in the leaves of random trees."""
    rng = np.random.default_rng(0)
    edges = []
    for _ in range(_TREES):
        for rows in _leaves(z, np.arange(len(z)), rng):
            near = space.squared_distances(z[rows]) <= float(radius) ** 2
            # One edge for each point connects a clique, and every tree picks another.
            edges.append(np.stack([rows, rows[near.argmax(1)]])[:, near.any(1)])
    return space.components(len(z), *np.hstack(edges))


def _leaves(z: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    if len(rows) <= _LEAF:
        yield rng.permutation(rows)
        return
    for half in space.halves(z, rows, rng):
        yield from _leaves(z, half, rng)


def _spreads(z: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Each cluster's root mean square distance from its centre."""
    sizes = np.bincount(cluster)
    squares = np.zeros(len(z))
    for column in z.T:
        squares += (column - (np.bincount(cluster, column) / sizes)[cluster]) ** 2
    return np.sqrt(np.bincount(cluster, squares) / sizes)
