"""The report's map of the embeddings, by t-SNE (van der Maaten and Hinton 2008).

On a few hundred points scikit-learn's takes over twice as long, and longer still to import.
"""

import numpy as np
from jaxtyping import Float

_NEIGHBOURS = 30
_STEPS = 250
_EARLY_STEPS = 60
_EARLY_PULL = 8


def t_sne(z: Float[np.ndarray, "rows dim"]) -> Float[np.ndarray, "rows 2"]:
    attraction = _affinities((z - z.mean(0)) / z.std(0).max()).astype(np.float32)
    points = np.random.default_rng(0).normal(0, 1e-2, (len(z), 2)).astype(np.float32)
    velocity = np.zeros_like(points)
    for step in range(_STEPS):
        nearness = 1 / (1 + _squared_distances(points))
        pull = _EARLY_PULL if step < _EARLY_STEPS else 1
        forces = (pull * attraction - nearness / (nearness.sum() - len(z))) * nearness
        gradient = forces.sum(1, keepdims=True) * points - forces @ points
        velocity = 0.85 * velocity - len(z) / pull * gradient
        points += velocity
    return points


def _affinities(z: np.ndarray) -> np.ndarray:
    """Return the affinity of each pair. Bisection fits each point's Gaussian to `_NEIGHBOURS`."""
    distances = _squared_distances(z)
    others = 1 - np.eye(len(z))
    distances = np.maximum(distances - np.sort(distances, 1)[:, 1:2], 0)
    log_precision = np.zeros((len(z), 1))
    for step in 16 * 0.5 ** np.arange(12):
        shares = np.exp(-np.exp(log_precision) * distances) * others
        shares /= shares.sum(1, keepdims=True)
        held = 1 / (shares**2).sum(1, keepdims=True)
        log_precision += np.where(held > min(_NEIGHBOURS, len(z) / 4), step, -step)
    return (shares + shares.T) / (2 * len(z))


def _squared_distances(points: np.ndarray) -> np.ndarray:
    lengths = (points**2).sum(1, keepdims=True)
    ones = np.ones_like(lengths)
    return np.maximum(np.c_[-2 * points, lengths, ones] @ np.c_[points, ones, lengths].T, 0)
