"""What the report draws that needs the data: risks by class, curves, and some embeddings."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from pbcurl.certify.evidence import Evidence
from pbcurl.certify.risks import risks_for
from pbcurl.streams import Stream

_MAP_POINTS, _MAP_CLASSES = 500, 10


def diagnostics(parts: Mapping[str, Evidence], seed: int) -> dict[str, Any]:
    """From the exported network's evidence by name. The last part is the one that is mapped."""
    errors: dict[str, Any] = {}
    curves: dict[str, Any] = defaultdict(dict)
    for name, evidence in parts.items():
        examples = evidence.part.examples
        for risk in {type(risk): risk for risk in risks_for(evidence.sample)}.values():
            for chart, points in risk.curves(evidence).items():
                curves[chart][name] = np.round(points, 6).tolist()
        if examples.classes > 1:
            means = examples.by_class(examples.units).class_means(evidence.rivals >= 1)
            errors[name] = [None if np.isnan(mean) else round(mean, 5) for mean in means.tolist()]
    # The classes are evenly spaced in the order of their names.
    classes, rows = np.linspace(0, examples.classes - 1, _MAP_CLASSES).round(), examples.units.rows
    rows = rows[np.isin(examples.y[rows], classes)]
    rows = Stream.EVALUATION.generator(seed, 3).permutation(rows)[:_MAP_POINTS]
    if len(rows) < 5 or not np.isfinite(z := evidence.z[rows]).all() or not np.ptp(z, axis=0).any():
        rows = rows[:0]
    sample = {"of": name, "embeddings": evidence.z[rows].tolist()}
    sample["labels"] = examples.y[rows].tolist()
    return {"top1_by_class": errors, "map": sample} | curves
