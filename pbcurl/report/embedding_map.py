"""The report's map of the embeddings. It is slow, so it is made only for a report."""

from typing import Any

import numpy as np


def with_map(diagnostics: dict[str, Any]) -> dict[str, Any]:
    """With the sample of embeddings replaced by their t-SNE `points`."""
    from sklearn.manifold import TSNE  # slow to import

    drawn = dict(diagnostics["map"])
    z = np.array(drawn.pop("embeddings"))
    if len(z):
        mapper = TSNE(perplexity=min(30, len(z) / 4), max_iter=400, init="random", random_state=0)
        z = mapper.fit_transform((z - z.mean(0)) / z.std(0).max())
    return diagnostics | {"map": drawn | {"points": z.astype(np.float64).round(2).tolist()}}
