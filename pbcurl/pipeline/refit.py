"""Checking a run's classifier, gallery and threshold, by fitting them to the prior split again."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from pbcurl.certify.evidence import Evidence
from pbcurl.store.folder import RunFolder
from pbcurl.store.tools import GALLERY, read_classifier, read_gallery
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.tools import Tools

# Rounding may move a linear fit's probabilities this much, and this share of its answers.
_PROBABILITIES, _ANSWERS = 0.01, 0.005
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
    if tools.uses.classifier == "linear" and not _agree(stored, tools.classifier, bound):
        if folder.read_record().versions.get("scikit-learn") == version("scikit-learn"):
            yield "The linear classifier is not the one that the prior split gives."
        else:
            trusted.append("That the prior split gave the classifier: this scikit-learn's differs.")
    tools.classifier = stored


def _agree(stored: Classifier, found: Classifier, bound: Evidence) -> bool:
    """On both splits: weights that the prior split leaves free could still fit the other."""
    for whole in bound.tools.z, bound.z:
        z = whole[:: len(whole) // _COMPARED_ROWS + 1]
        z = z[np.isfinite(z).all(1)]
        ours, theirs = (np.exp(c.log_probabilities(z)) for c in (stored, found))
        if not np.abs(ours - theirs).sum() <= _PROBABILITIES * len(z):
            return False
    y = bound.part.examples.y
    gained = found.rivals(bound.z, y).clip(0, 5) - stored.rivals(bound.z, y).clip(0, 5)
    return bool(np.sign(gained).sum() <= 1 + _ANSWERS * len(y))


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
            if not _close(threshold, tools.threshold):
                yield f"The threshold is {threshold:g}, and should be {tools.threshold:g}."
            tools.threshold = threshold


def _close(stored: Any, found: Any) -> bool:
    return np.shape(stored) == np.shape(found) and np.allclose(stored, found, 1e-3, 1e-4, True)
