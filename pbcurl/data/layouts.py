"""Scope `dependent`: sequence tuples as one ordered list, in which neighbours overlap."""

import numpy as np

from pbcurl.data.laws import Law
from pbcurl.data.tuples import Tuples
from pbcurl.data.units import Units, ranks_within


def disjoint_layout(units: Units, b: int, k: int, gap: int) -> Tuples:
    """Tuples that are independent when more than M + b apart, if frames are when more than M apart.

    Each unit is cut into 1 + k·b stretches, with `gap` unused frames between one and the next. The
    windows of the first give the anchors and positives. Each negative walks through another, one
    frame for each tuple. Nothing here is random, so the risk does not depend on a seed.
    """
    counts = np.maximum(0, (units.sizes - b - k * b * gap) // (1 + k * b))
    anchors = (np.repeat(units.first_row, counts) + ranks_within(counts))[:, None]
    strides = np.repeat(counts + gap, counts)[:, None] * np.arange(1, 1 + k * b)
    places = np.hstack([anchors + np.arange(1 + b), anchors + b + strides])
    return Tuples(units.rows[places], np.zeros((len(places), k), bool))


def paper_layout(units: Units, law: Law, k: int, rng: np.random.Generator) -> Tuples:
    """A tuple for every window in turn, with negatives drawn at random from the same frames.

    A tuple then shares frames with others at any distance, so no T is strictly true of it.
    """
    counts = units.sizes - law.b  # of the frames that have b more after them
    anchors = np.repeat(units.first_row, counts) + ranks_within(counts)
    anchor_labels = np.repeat(units.labels, counts)[:, None]
    others = law.classes.draw(rng, len(anchors), k)
    negatives = units.random_rows(units.random_units(others.repeat(law.b, axis=1), rng), rng)
    windows = units.rows[anchors[:, None] + np.arange(1 + law.b)]
    return Tuples(np.hstack([windows, negatives]), others == anchor_labels)
