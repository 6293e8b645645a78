"""What goes around the network in the file: a table's coding before it, and class scores after."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from pbcurl.data.coding import Coding
from pbcurl.pipeline.onnx.convert import EMBEDDING, FEATURES, ROWS
from pbcurl.pipeline.onnx.inputs import Input
from pbcurl.uses.classifier import Classifier

INPUT, SCORES = "x", "scores"


def add_input(graph: onnx.GraphProto, taken: Input) -> None:
    """Make the network's features from `INPUT`, which replaces them as the graph's input."""
    steps = _Steps(graph, "coding")
    features = _coded(steps, taken.coding, taken.dtype) if taken.coding else INPUT
    steps.add("Identity", features, output=FEATURES)
    for position, node in enumerate(steps.nodes):
        graph.node.insert(position, node)
    graph.input[0].CopyFrom(_rows(INPUT, taken.dtype, taken.shape))


def add_outputs(graph: onnx.GraphProto, dim: int, classifier: Classifier | None) -> None:
    graph.output[0].CopyFrom(_rows(EMBEDDING, np.float32, (dim,)))
    if classifier:
        steps = _Steps(graph, "classifier")
        weights = classifier.weights.astype(np.float32)
        bias = classifier.bias.astype(np.float32)
        steps.add("Gemm", EMBEDDING, weights, bias, output=SCORES, transB=1)
        graph.node.extend(steps.nodes)
        graph.output.append(_rows(SCORES, np.float32, bias.shape))


class _Steps:
    """New nodes for a graph, each named by its position."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._graph = graph
        self._prefix = prefix

    def add(self, operator: str, *inputs: str | np.ndarray, output: str = "", **given: Any) -> str:
        """Add a node, and return its result's name. An array input becomes a constant."""
        name = f"{self._prefix}.{len(self.nodes)}"
        names = []
        for position, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{name}.{position}")
            if not isinstance(value, str):
                self._graph.initializer.append(numpy_helper.from_array(value, names[-1]))
        self.nodes.append(helper.make_node(operator, names, [output or name], name, **given))
        return output or name


def _coded(steps: _Steps, coding: Coding, dtype: np.dtype) -> str:
    """Add the nodes that do what `Coding.__call__` does to columns of numbers."""
    add = steps.add
    single = onnx.TensorProto.FLOAT
    values = add("Gather", INPUT, np.array(coding.kept, np.int64), axis=1)
    values = add("Where", add("IsNaN", values), np.array(coding.fill, dtype), values)
    values = add("Cast", add("Sub", values, np.array(coding.offset, dtype)), to=single)
    if not coding.flagged:
        return values
    empty = add("IsNaN", add("Gather", INPUT, np.array(coding.flagged, np.int64), axis=1))
    return add("Concat", values, add("Cast", empty, to=single), axis=1)


def _rows(name: str, dtype: DTypeLike, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, [ROWS, *shape])
