"""What a run keeps of its sample of embeddings: two coordinates each, and no way back to a row."""

from typing import Any

import numpy as np

from pbcurl.report.embedding_map import t_sne


def without_embeddings(diagnostics: dict[str, Any]) -> dict[str, Any]:
    """With the map's embeddings replaced by their `points` in the plane.

    The points are sorted by class and then by position, so `labels` tells only how many each
    class has, and the order tells nothing of the rows.
    """
    sample = diagnostics["map"]
    z, labels = np.array(sample["embeddings"]), np.array(sample["labels"], int)
    points = t_sne(z).astype(np.float64).round(2) if len(z) else np.empty((0, 2))
    order = np.lexsort((points[:, 1], points[:, 0], labels))
    drawn = {"of": sample["of"], "labels": labels[order].tolist(), "points": points[order].tolist()}
    return diagnostics | {"map": drawn}
