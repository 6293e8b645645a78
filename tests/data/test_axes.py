import numpy as np

from pbcurl.config.schema import given_settings
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.pipeline.outline import outline
from pbcurl.pipeline.train import prepare, resolve_for

PIXELS = np.random.default_rng(0).integers(256, size=(48, 16, 16, 3), dtype=np.uint8)
KINDS = np.array(["ash", "fir"] * 24)
FROM_PYTHON = {"data.name": "python"}


def settle(settings, dataset):
    """The config and the split data, with no setting but these."""
    return prepare(resolve_for(given_settings(FROM_PYTHON | settings), dataset), dataset)


def test_arrays_in_other_layouts_are_images_unless_the_model_expects_them():
    last = settle({}, from_arrays(PIXELS, KINDS))[1]
    dataset = from_arrays(PIXELS.transpose(0, 3, 1, 2), KINDS)
    found = resolve_for(FROM_PYTHON, dataset)
    config, first = prepare(found, dataset)
    assert first.population == last.population and found.settings["model.name"] == "cnn"
    assert "channels × height × width" in outline(config, first, found.settings, found.recipe)
    grey = from_arrays(PIXELS[..., 0], KINDS)
    assert settle({}, grey)[1].dataset.example_shape == (16, 16, 1)
    as_is = {"model.name": "identity", "method": "holdout"}
    for settings in {"data.axes": "keep"}, {"model.name": "custom"}, as_is:
        assert settle(settings, grey)[1].dataset.example_shape == (16, 16)
