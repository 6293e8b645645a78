"""Checking a run's classifier, gallery and threshold, by fitting them to the prior split again."""

import math
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from pbcurl.certify.evidence import Evidence
from pbcurl.certify.plan import Plan
from pbcurl.store.folder import RunFolder
from pbcurl.store.tools import GALLERY, read_classifier, read_gallery
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.scores import largest_usual_score
from pbcurl.uses.tools import Tools

# Rounding may move a linear fit's probabilities this much, and a risk by this share of its
# standard error, or by one unit's loss.
_PROBABILITIES, _STANDARD_ERRORS = 0.01, 0.2
_COMPARED_ROWS = 2000


def tool_faults(
    folder: RunFolder, prior_rows: np.ndarray, bound: Evidence, trusted: list[str]
) -> Iterator[str]:
    """Each stored tool then takes the new one's place, since the claims are about that."""
    yield from _classifier_faults(folder, bound, trusted)
    if folder.has(GALLERY):
        yield from _gallery_faults(folder, prior_rows, bound.tools, trusted)
    yield from _threshold_faults(folder, bound.tools)


def _classifier_faults(folder: RunFolder, bound: Evidence, trusted: list[str]) -> Iterator[str]:
    tools, stored = bound.tools, read_classifier(folder)
    if not _close(folder.read_arrays("classifier")["class_means"], tools.class_means):
        yield "The class means are not the exported network's on the prior split."
    if tools.uses.classifier == "linear" and not _is_the_fit(stored, bound, folder.read_plan()):
        if folder.read_record().versions.get("scikit-learn") == version("scikit-learn"):
            yield "The linear classifier is not the one that the prior split gives."
        else:
            trusted.append("That the prior split gave the classifier: this scikit-learn's differs.")
    tools.classifier = stored


def _is_the_fit(stored: Classifier, bound: Evidence, plan: Plan) -> bool:
    """A small change could still fit the bound split, so it must also lower no claim's risk."""
    found = bound.tools.classifier
    z = bound.tools.z[:: len(bound.tools.z) // _COMPARED_ROWS + 1]
    z = z[np.isfinite(z).all(1)]
    ours, theirs = (np.exp(c.log_probabilities(z)) for c in (stored, found))
    if not np.abs(ours - theirs).sum() <= _PROBABILITIES * len(z):
        return False
    claimed, refitted = bound.with_classifier(stored), bound.with_classifier(found)
    for planned in (planned for planned in plan.claims if planned.risk.uses_classifier):
        risk, m = planned.risk.exact(refitted), planned.sample.real_m(1)
        allowed = max(1.001 / m, _STANDARD_ERRORS * math.sqrt(risk / m))
        if not risk - planned.risk.exact(claimed) <= allowed:
            return False
    return True


def _gallery_faults(
    folder: RunFolder, prior_rows: np.ndarray, tools: Tools, trusted: list[str]
) -> Iterator[str]:
    gallery = read_gallery(folder)
    if not np.isin(gallery.rows, prior_rows).all():
        yield "The gallery has rows from outside the prior split."
        return
    places = np.argsort(prior_rows)[np.searchsorted(np.sort(prior_rows), gallery.rows)]
    same = np.array_equal(gallery.labels, tools.prior.y[places])
    if not (same and _close(gallery.embeddings, tools.z[places])):
        yield "The gallery is not the exported network's embedding of its rows."
    elif not np.array_equal(places, tools.gallery.rows):
        if folder.read_record().versions["numpy"] == np.__version__:
            yield "The gallery's rows are not the seed's."
        else:
            trusted.append("That the gallery's rows are the seed's: this NumPy draws others.")
    tools.gallery = gallery


def _threshold_faults(folder: RunFolder, tools: Tools) -> Iterator[str]:
    for threshold in {claim.threshold for claim in folder.read_certificate().claims}:
        if threshold is not None:
            if not _close(threshold, tools.threshold, largest_usual_score(tools.z)):
                yield f"The threshold is {threshold:g}, and should be {tools.threshold:g}."
            tools.threshold = threshold


def _close(stored: Any, found: Any, scale: float | None = None) -> bool:
    """`scale` is the size of such numbers, if `found` does not show it."""
    scale = scale or 3 * np.abs(np.nan_to_num(found, posinf=0, neginf=0)).max()
    same_shape = np.shape(stored) == np.shape(found)
    return same_shape and np.allclose(stored, found, 1e-3, 1e-4 * scale, True)
