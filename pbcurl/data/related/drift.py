"""Rows that resemble those near them in time, or in the file."""

from dataclasses import replace

import numpy as np

from pbcurl.data.related.sample import STANDARD_ERRORS, Sample
from pbcurl.data.related.space import slots

_BLOCKS = 20
_MOST_DATES = 3  # columns


def drift(sample: Sample) -> str | None:
    """Along each date column, and then along the file."""
    names, kinds = slots(sample.dataset)
    for slot in np.flatnonzero(kinds == "date")[:_MOST_DATES]:
        if evidence := _along(sample, sample.cells[:, slot]):
            return (
                f"rows that are close in column {names[slot]!r} are related: {evidence}. "
                f"Set data.time={names[slot]} data.period=month (or another period that outlasts "
                "the likeness)"
            )
    keys = _sort_keys(sample)
    if keys.all():
        return None
    if evidence := _along(replace(sample, without=keys) if keys.any() else sample, sample.rows):
        return (
            f"rows that are close in the file are related: {evidence}. Set data.period=N to take "
            f"each N rows as a unit (try {len(sample.dataset.train) // (2 * _BLOCKS) + 1}), or "
            "name their groups with data.group=COLUMN"
        )
    return None


def _sort_keys(sample: Sample) -> np.ndarray:
    """The slots that the file is sorted by, perhaps within its classes or within other slots."""
    cells = sample.cells[np.argsort(sample.y, kind="stable")]
    rises = (cells[1:] > cells[:-1]).sum(0)
    falls = (cells[1:] < cells[:-1]).sum(0)
    monotone = 4 * np.minimum(rises, falls) < np.maximum(rises, falls)
    return monotone | (rises + falls < len(sample) / 5)


def _along(sample: Sample, time: np.ndarray) -> str | None:
    order = np.argsort(time, kind="stable")
    stretches = 1 + np.count_nonzero(np.diff(sample.unit[order]))
    if stretches == len(np.unique(sample.unit)) < len(sample) / 2:
        return None  # the units are periods already
    rank = np.searchsorted(time[order], time)
    # With few features, the order of one that was sorted by shows in the others.
    wide = (sample.variety > 10).sum() >= 5
    if sample.dataset.labelled:
        block = rank * _BLOCKS // len(sample)
        shared = block[sample.nearest] == block
        # Twenty blocks give a wide error, so less is asked where the features plainly drift.
        errors = 2 if wide and shared.mean() > 0.5 else STANDARD_ERRORS
        if leak := sample.leak(block, errors=errors):
            return f"{leak} ({sample.pairs(shared)})"
    adjacent = np.abs(rank[sample.nearest] - rank) <= 2
    adjacent &= np.bincount(sample.y)[sample.y] >= _BLOCKS  # a small class may be listed together
    if not wide or adjacent.mean() < 0.5 or len(np.unique(rank)) < 100:
        return None
    return f"{adjacent.mean():.0%} are most like an adjacent row ({sample.pairs(adjacent)})"
