"""The files of the exported network's classifier and gallery. Its threshold is in its claims."""

from dataclasses import asdict

import numpy as np

from pbcurl.store.folder import RunFolder
from pbcurl.uses.classifier import Classifier
from pbcurl.uses.gallery import Gallery
from pbcurl.uses.tools import Tools

GALLERY = "gallery.safetensors"


def write_classifier(folder: RunFolder, tools: Tools, probe: np.ndarray | None) -> None:
    """`probe` is what a user's own model made of a fixed input, to know it by."""
    arrays = {"class_means": tools.class_means} | ({} if probe is None else {"probe": probe})
    if tools.uses.classifier == "linear":
        arrays |= vars(tools.classifier)
    folder.write_arrays("classifier", arrays)


def read_classifier(folder: RunFolder) -> Classifier:
    """The one that the claims are about."""
    arrays = folder.read_arrays("classifier")
    if folder.read_config().classifier == "linear":
        return Classifier(arrays["weights"], arrays["bias"])
    return Classifier.of_means(arrays["class_means"])


def write_gallery(folder: RunFolder, gallery: Gallery) -> None:
    folder.write_arrays("gallery", asdict(gallery))


def read_gallery(folder: RunFolder) -> Gallery:
    return Gallery(**folder.read_arrays("gallery"))
