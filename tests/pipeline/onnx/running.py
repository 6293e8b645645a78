"""Running an ONNX file, to compare it with pbcurl."""

import json
from importlib.util import find_spec

import numpy as np
import pytest

needs_onnx = pytest.mark.skipif(
    not all(map(find_spec, ["jax2onnx", "onnxruntime"])), reason="needs the extra `onnx`"
)


class File:
    def __init__(self, source):
        import onnxruntime

        self.session = onnxruntime.InferenceSession(source)
        stored = self.session.get_modelmeta().custom_metadata_map
        self.metadata = {key.removeprefix("pbcurl."): json.loads(v) for key, v in stored.items()}

    def __call__(self, x):
        return self.session.run(None, {self.session.get_inputs()[0].name: x})


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-5 * np.abs(expected).max())
