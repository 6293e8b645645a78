"""Rows that were interpolated between others, as by SMOTE."""

import numpy as np

from pbcurl.data.related import space
from pbcurl.data.related.sample import Sample

_SINES = (1e-4, 1e-3, 1e-2)  # the bends that rounding may give a straight line
_FEWEST_ROWS = 8


def interpolated(sample: Sample) -> str | None:
    """Rows on the segment between two neighbours of their class.

    Real rows do that only on a lattice, on a curve, or by chance. So coarse columns are ignored,
    some other neighbour must lie off the line, and near misses must be much rarer than hits.
    """
    z = space.points(sample.cells, sample.dataset, sample.variety <= max(10, len(sample) / 4))
    if z.shape[1] < 3 or np.linalg.matrix_rank(z.T @ z, rtol=1e-4, hermitian=True) < 3:
        return None
    near = sample.neighbours
    steps = z[near] - z[:, None]
    steps /= np.maximum(np.linalg.norm(steps, axis=2, keepdims=True), 1e-300)
    cosines = steps @ steps.swapaxes(1, 2)
    usable = (sample.y[near] == sample.y[:, None]) & (sample.unit[near] != sample.unit[:, None])
    usable &= (steps != 0).sum(2) >= 3
    straight = np.where(usable[:, :, None] & usable[:, None], cosines, 0).reshape(len(z), -1)
    first, second = np.divmod(straight.argmin(1), near.shape[1])
    sine = np.sqrt(np.abs(1 - straight.min(1).clip(max=0) ** 2))
    off_line = (np.abs(cosines[np.arange(len(z)), first]) < 0.8) & steps.any(2)
    sine[~off_line.any(1)] = 1
    for tolerance in _SINES:
        hits = np.flatnonzero(sine < tolerance)
        misses = (sine < 5 * tolerance).sum() - len(hits)
        if len(hits) >= _FEWEST_ROWS + 3 * misses:
            at = hits[0]
            row, start, end = sample.positions[[at, near[at, first[at]], near[at, second[at]]]]
            return (
                f"at least {len(hits):,} of {len(sample):,} rows lie on the line between two "
                f"others, as SMOTE's do (such as row {row} between {start} and {end}, counted "
                "from 0). Give the data as it was before oversampling"
            )
    return None
