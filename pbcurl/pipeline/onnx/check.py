"""Comparing the file, as onnxruntime runs it, with `embed` on made-up examples."""

import numpy as np
import onnxruntime
import pandas as pd

from pbcurl.models.gaussian import Weights
from pbcurl.models.network import CENTRE, SCALE
from pbcurl.pipeline.exported import Exported
from pbcurl.pipeline.onnx.graph import INPUT
from pbcurl.pipeline.onnx.inputs import Input
from pbcurl.uses.classifier import Classifier

TOLERANCE = 1e-4  # of an output's largest value
_SPREADS = (1, 0.1, 3)  # in deviations of the prior split
_ROWS = 63
_BATCH_STARTS = (1, 3, 20)  # batches of 1, 2, 17 and the rest
_EMPTY_SHARE = 0.2  # of a table's cells, in every other row
_FATAL_ONLY = 4  # onnxruntime's level of logging


def made_up(taken: Input, weights: Weights, shape: tuple[int, ...]) -> np.ndarray:
    """Raw examples, spread about the prior split's mean. `shape` is that of the network's input."""
    waves = np.sin(np.arange(_ROWS * np.prod(shape), dtype=np.float64) ** 2).reshape(_ROWS, -1)
    spreads = np.resize(_SPREADS, (_ROWS, 1))
    x = weights[CENTRE] + weights[SCALE] * (spreads * waves).reshape(_ROWS, *shape)
    if coding := taken.coding:
        features = x
        x = np.ones((_ROWS, coding.slots))
        x[:, coding.kept] = features[:, : len(coding.kept)] + coding.offset
    if taken.fills:
        x[::2][np.arange(x[::2].size).reshape(x[::2].shape) * np.e % 1 < _EMPTY_SHARE] = np.nan
        x[-1] = np.nan
    return x.astype(taken.dtype)


def embedded(exported: Exported, taken: Input, x: np.ndarray) -> np.ndarray:
    """The embeddings of `x`, by the path that `pbcurl embed` takes."""
    source: np.ndarray | pd.DataFrame = x
    if taken.coding and (columns := taken.coding.columns):  # only a table may have empty cells
        ends = np.cumsum([column.width or 1 for column in columns])
        blocks = zip(columns, np.split(x, ends[:-1], axis=1), strict=True)
        source = pd.DataFrame({c.name: list(b) if b.shape[1] > 1 else b[:, 0] for c, b in blocks})
    return exported.embed(source)


def outputs(content: bytes, x: np.ndarray) -> list[np.ndarray]:
    """The file's outputs for `x`, from batches of several sizes."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    results = [session.run(None, {INPUT: batch}) for batch in np.split(x, _BATCH_STARTS)]
    return [np.concatenate(parts) for parts in zip(*results, strict=True)]


def largest_gap(found: list[np.ndarray], z: np.ndarray, classifier: Classifier | None) -> float:
    """The largest gap between the file's outputs and those that follow from `embed`'s `z`."""
    expected = [z, z @ classifier.weights.T + classifier.bias[None]] if classifier else [z]
    return max(_gap(*pair) for pair in zip(found, expected, strict=True))


def _gap(found: np.ndarray, expected: np.ndarray) -> float:
    """The gap as a share of the largest expected value. It is infinite if their NaNs differ."""
    finite = np.isfinite(expected)
    if not finite.any() or not np.array_equal(np.isfinite(found), finite):
        return np.inf
    found, expected = found[finite], expected[finite]
    return float(np.abs(found - expected).max() / (np.abs(expected).max() or 1))
