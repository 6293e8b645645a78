"""A column whose values name groups of related rows, as a patient's number does."""

from dataclasses import replace

import numpy as np

from pbcurl.data.related.sample import FEWEST_GROUPS, GROUPS_A_CLASS, Sample
from pbcurl.data.related.space import DIMENSIONS, slots

_MOST_TRIED = 4  # columns
_MOST_OF_A_GROUP = 20  # rows, before any group gives more


def numbered_groups(pool: Sample) -> str | None:
    """Rows that share a value are alike in their other features, or nearly always in label."""
    names = slots(pool.dataset)[0]
    for slot, level in _candidates(pool):
        # Whole groups are sampled, so that small ones are found in a large file.
        keys = np.random.default_rng(0).permutation(level.max() + 1)[level]
        place = np.argsort(np.lexsort((pool.draw, level))) - np.searchsorted(np.sort(level), level)
        without = np.arange(pool.cells.shape[1]) == slot
        sample = replace(
            pool.lowest(keys + len(pool) * (place >= _MOST_OF_A_GROUP)), without=without
        )
        group = level[np.searchsorted(pool.rows, sample.rows)]
        if evidence := _alike(sample, group) or _one_label(sample, group):
            name = repr(names[slot]) if names else f"{slot} of x"
            setting = f"Set data.group={names[slot]}" if names else "Give it as the groups"
            return f"rows that share a value of column {name} are related: {evidence}. {setting}"
    return None


def _candidates(pool: Sample) -> list[tuple[int, np.ndarray]]:
    """The slots of many repeated whole numbers or levels, those with the most values first."""
    names, kinds = slots(pool.dataset)
    if schema := pool.dataset.schema:
        tried = np.isin(kinds, ["number", "category"]) & ~np.isin(names, list(schema.forced))
    else:
        narrow = len(pool.dataset.example_shape) == 1 and pool.cells.shape[1] <= DIMENSIONS
        tried = np.full(pool.cells.shape[1], narrow)
    some = pool.cells[:: len(pool) // 100 + 1]
    whole = (np.nan_to_num(some.astype(np.float64)) % 1 == 0).all(0)
    found = []
    for slot in np.flatnonzero(tried & whole)[:DIMENSIONS]:
        _, level, sizes = np.unique(pool.cells[:, slot], return_inverse=True, return_counts=True)
        if (sizes > 1).sum() >= FEWEST_GROUPS and sizes.max() <= len(pool) / 4:
            found.append((int(slot), level))
    return sorted(found, key=lambda pair: -pair[1].max())[:_MOST_TRIED]


def _alike(sample: Sample, group: np.ndarray) -> str | None:
    shared = group[sample.nearest] == group
    if sample.dataset.labelled:
        leak = sample.leak(group)
        return leak and f"{leak} ({sample.pairs(shared)})"
    # A class that is no label, or a column that a few others determine, would look the same.
    if shared.mean() < 0.5 or group.max() < 2 * FEWEST_GROUPS or (sample.variety > 10).sum() < 5:
        return None
    return f"{shared.mean():.0%} are nearest to one another ({sample.pairs(shared)})"


def _one_label(sample: Sample, group: np.ndarray) -> str | None:
    """A quantity that decides the label gives adjacent values one label too. A name does not."""
    order = np.lexsort((np.random.default_rng(0).random(len(sample)), group))
    same = np.diff(group[order]) == 0
    differ = np.diff(sample.y[order]) != 0
    within = same & (np.diff(sample.unit[order]) != 0)
    chance = sample.chance
    if (~same).sum() < GROUPS_A_CLASS * sample.dataset.train.classes or chance * within.sum() < 20:
        return None
    if differ[within].mean() > 0.05 * chance or differ[~same].mean() < 0.5 * chance:
        return None
    at = np.flatnonzero(within & ~differ)[0]
    return (
        f"{1 - differ[within].mean():.0%} of their pairs have one label, against {1 - chance:.0%} "
        f"by chance (such as rows {sample.rows[order[at]]} and {sample.rows[order[at + 1]]}, "
        "counted from 0)"
    )
