"""`Network.embed` as an ONNX graph for any number of rows, by way of jax2onnx."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal, jaxpr_as_fun

from pbcurl import devices
from pbcurl.models.gaussian import Weights
from pbcurl.models.network import Network

FEATURES, EMBEDDING, ROWS = "features", "embedding", "rows"
_OPSET = 21


@devices.single_precision()
def network_graph(network: Network, weights: Weights, shape: tuple[int, ...]) -> onnx.ModelProto:
    """The network as a graph from `FEATURES` to `EMBEDDING`, both float32.

    One example is traced and then mapped, since a model may ask for `len(x)`, which a symbolic
    number of rows does not have.
    """
    example = jax.ShapeDtypeStruct(shape, np.float32)
    with jax.disable_jit():  # jax2onnx fails on any nested jit under jax 0.12
        traced = jax.make_jaxpr(lambda x: network.embed(weights, x[None])[0])(example)
        embed = jaxpr_as_fun(jax.make_jaxpr(partial(_evaluate, traced))(example))
    with _silence():
        import jax2onnx

        return jax2onnx.to_onnx(
            jax.vmap(lambda x: embed(x)[0]),
            [(ROWS, *shape)],
            model_name="pbcurl",
            opset=_OPSET,
            input_names=[FEATURES],
            output_names=[EMBEDDING],
        )


def _evaluate(traced: ClosedJaxpr, *arguments: Any) -> list[Any]:
    """Evaluate the traced function, in steps that both jax2onnx and onnxruntime have."""
    jaxpr = traced.jaxpr
    names = [*jaxpr.constvars, *jaxpr.invars]
    values = dict(zip(names, [*traced.consts, *arguments], strict=True))

    def read(atoms: Sequence[Any]) -> list[Any]:
        return [atom.val if isinstance(atom, Literal) else values[atom] for atom in atoms]

    for equation in jaxpr.eqns:
        values.update(zip(equation.outvars, _step(equation, read(equation.invars)), strict=True))
    return read(jaxpr.outvars)


def _step(equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
    primitive, options = equation.primitive, equation.params
    if primitive.name in ("custom_jvp_call", "custom_vjp_call"):
        return _evaluate(options["call_jaxpr"], *inputs)
    substitutes: dict[str, Callable[..., jax.Array]] = {
        "conv_general_dilated": _convolve,
        "pad": _pad,
        "reduce_window_max": partial(_pool, jax.lax.max, -np.inf),
        "reduce_window_sum": partial(_pool, jax.lax.add, 0.0),
    }
    result = substitutes.get(primitive.name, primitive.bind)(*inputs, **options)
    return result if primitive.multiple_results else [result]


def _convolve(x: jax.Array, kernel: jax.Array, dimension_numbers: Any, **options: Any) -> jax.Array:
    """Convolve with the batch and the channels first, since jax2onnx lacks `Maps`' layout."""
    maps, filters, result = dimension_numbers
    usual = jax.lax.ConvDimensionNumbers(*[tuple(range(x.ndim))] * 3)
    y = jax.lax.conv_general_dilated_p.bind(
        x.transpose(maps), kernel.transpose(filters), dimension_numbers=usual, **options
    )
    return y.transpose(np.argsort(result))


def _pool(
    combine: Callable[[jax.Array, jax.Array], jax.Array],
    neutral: float,
    x: jax.Array,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int],
    padding: Sequence[tuple[int, int]],
    base_dilation: Sequence[int],
    window_dilation: Sequence[int],
) -> jax.Array:
    """Pool by slices. jax2onnx would pool over every axis, and onnxruntime takes only three."""
    pads = [(a, b, step - 1) for (a, b), step in zip(padding, base_dilation, strict=True)]
    x = _pad(x, np.array(neutral, x.dtype), pads)
    windows = zip(window_dimensions, window_strides, window_dilation, strict=True)
    for axis, (size, stride, step) in enumerate(windows):
        starts = range(0, size * step, step)
        length = x.shape[axis] - starts[-1]
        x = reduce(combine, [jax.lax.slice_in_dim(x, i, i + length, stride, axis) for i in starts])
    return x


def _pad(x: jax.Array, value: Any, padding_config: Sequence[tuple[int, int, int]]) -> jax.Array:
    """Pad by concatenation where possible, since jax2onnx pads only a fixed number of rows."""
    if any(min(before, after) < 0 or between for before, after, between in padding_config):
        return jax.lax.pad(x, value, padding_config)
    for axis, (*ends, _) in enumerate(padding_config):
        shapes = [(*x.shape[:axis], size, *x.shape[axis + 1 :]) for size in ends]
        before, after = (jax.lax.full(shape, value, x.dtype) for shape in shapes)
        x = jax.lax.concatenate([part for part in (before, x, after) if part.size], axis)
    return x


@contextmanager
def _silence() -> Iterator[None]:
    """Silence jax2onnx, which logs to the root logger and warns of what a user cannot change."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
