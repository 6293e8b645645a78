"""Any Flax NNX encoder as a pure function of named weights, preprocessing included."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Shaped

from pbcurl.data.rows import Rows, batches
from pbcurl.errors import ConfigError, first_few
from pbcurl.models import operations
from pbcurl.models.cpu import CpuOperations
from pbcurl.models.gaussian import Weights
from pbcurl.models.layers import Head, unit_norm

CENTRE, SCALE = "input.centre", "input.scale"
_INSIDE = 1 - 1e-6  # keeps a rounded output's norm from passing its bound
Examples = Shaped[Array, "rows ..."]
Embeddings = Float[Array, "rows dim"]
View = Callable[[jax.Array], jax.Array]  # an augmentation of standardised examples


class Network:
    """Standardisation, then the model, then an optional bound on the output's norm.

    A model whose call is `head(trunk(x))` can be cut in two with `head()`, so that a frozen
    trunk's features are computed once.

    `initial` holds every array that the output depends on, and `parameters` names those that
    gradients train. The others (preprocessing, batch statistics) come from the prior split, or
    lie in a layer that `freeze` names. A `foreign` model comes from outside the package.
    """

    def __init__(
        self,
        model: nnx.Module,
        norm_bound: float | None = None,
        precision: str = "float32",
        platform: str | None = None,
        standardise: bool = True,
        freeze: Sequence[str] = (),
        foreign: bool = False,
    ) -> None:
        self.foreign = foreign
        self.has_frozen_layers = bool(freeze)
        self._standardises = standardise
        self._norm_bound = norm_bound
        self._dtype = jnp.dtype(precision)
        self._part = "whole"
        model = nnx.clone(model)
        _, parameters, self._rngs, others = _split(model)
        self._layout: Any = jax.tree.structure(parameters), jax.tree.structure(others)
        self._parameters, self._others = tuple(_named(parameters)), tuple(_named(others))
        self.parameters = tuple(name for name in self._parameters if not _within(name, freeze))
        for layer in freeze:
            if not any(_within(name, [layer]) for name in self._parameters):
                layers = dict.fromkeys(name.rpartition(".")[0] for name in self._parameters)
                raise ConfigError(
                    f"model.freeze: no layer is {layer!r}. There are {first_few(layers)}."
                )
        arrays = jax.device_get(_named(parameters) | _named(others))
        self.initial: Weights = {name: _as_float32(array) for name, array in arrays.items()}
        if CENTRE in self.initial or SCALE in self.initial:
            raise ConfigError("the layer name `input` is kept for the preprocessing. Rename yours.")
        self.has_head = hasattr(model, "trunk") and hasattr(model, "head")
        head = getattr(model, "head", None)
        self._affine_head = isinstance(head, Head) and head.prototypes is None and not norm_bound

        self._training = training_operations(platform or jax.default_backend(), precision)
        self._graphs = {}
        for mode, switch in ("eval", model.eval), ("train", model.train):
            switch()
            for path, node in nnx.iter_graph(model) if freeze else ():
                if isinstance(node, nnx.Module) and _within(".".join(map(str, path)), freeze):
                    node.eval()  # so that its batch statistics stay frozen too
            self._graphs[mode] = _split(model)[0]

    @property
    def is_head(self) -> bool:
        return self._part == "head"

    def trunk(self) -> "Network":
        """Return the network from examples to the features that the head reads."""
        return self._only("trunk")

    def head(self) -> "Network":
        """Return the network from the trunk's features to embeddings."""
        part = self._only("head")
        part.parameters = tuple(name for name in self.parameters if name.startswith("head."))
        return part

    def partition(self, weights: Weights) -> tuple[Weights, Weights]:
        """Return the weights that gradients train, and the others."""
        trained = {name: weights[name] for name in self.parameters}
        return trained, {name: w for name, w in weights.items() if name not in trained}

    def embed(self, weights: Weights, x: Examples) -> Embeddings:
        """The function that is certified: deterministic, and at the highest precision.

        A `foreign` model is shown one example at a time, so no example can sway another's.
        """
        with jax.default_matmul_precision("highest"):
            if self.foreign:
                return jax.vmap(self.together, (None, 0))(weights, x[:, None])[:, 0]
            return self.together(weights, x)

    def together(self, weights: Weights, x: Examples) -> Embeddings:
        """Run the model in evaluation mode, on the whole batch at once."""
        return self._call("exact", weights, self._standardise(weights, x))[0]

    def fit(self, weights: Weights, x: Examples) -> Embeddings:
        """Compute what `embed` does up to rounding, with the operations that train fastest."""
        return self._call("fit", weights, self._standardise(weights, x))[0]

    def fit_products(self, weights: Weights, anchors: jax.Array, others: jax.Array) -> jax.Array:
        """Return f(anchors[i])·f(others[i·n + j]) at [i, j], up to a term that margins cancel.

        For an affine head f = Wh + c, the product is (Wᵀf(anchor))·h plus a term of the anchor
        alone. So the head runs on the anchors, and not on the many other members of their tuples.
        """
        queries = self.fit(weights, anchors)
        if self._affine_head and self._part == "whole":
            keys = self.trunk().fit(weights, others)
            queries = queries @ weights["head.linear.kernel"].T
        else:
            keys = self.fit(weights, others)
        return jnp.einsum("ijd,id->ij", keys.reshape(len(queries), -1, keys.shape[-1]), queries)

    def train(
        self, weights: Weights, x: jax.Array, key: jax.Array, view: View
    ) -> tuple[jax.Array, Weights]:
        """Embed `view`s of standardised examples with dropout on, and update batch statistics.

        For the prior only. Returns the embeddings and all the weights that are not parameters.
        """
        z, model = self._call("train", weights, self._standardise(weights, x, view), key)
        updated = {n: w.astype(weights[n].dtype) for n, w in _named(_split(model)[3]).items()}
        return z, {n: w for n, w in weights.items() if n not in self.parameters} | updated

    def _only(self, part: str) -> "Network":
        network = copy.copy(self)
        network._part = part
        return network

    def _standardise(self, weights: Weights, x: jax.Array, view: View | None = None) -> jax.Array:
        if self.is_head:
            return x
        if not self._standardises:
            return raw_view(weights, x, view) if view else x.astype(jnp.float32)
        x = standardised(weights, x)
        return view(x) if view else x

    def _call(
        self, mode: str, weights: Weights, x: jax.Array, key: jax.Array | None = None
    ) -> tuple[jax.Array, nnx.Module]:
        dtype = jnp.float32 if mode == "exact" else self._dtype
        parameters = self._layout[0].unflatten(weights[n].astype(dtype) for n in self._parameters)
        others = self._layout[1].unflatten(jnp.asarray(weights[name]) for name in self._others)
        rngs = self._rngs if key is None else _reseeded(self._rngs, key)
        graph = self._graphs["train" if mode == "train" else "eval"]
        model = nnx.merge(graph, parameters, rngs, others, copy=True)
        function: Any = model if self._part == "whole" else getattr(model, self._part)
        with operations.using(operations.NATIVE if mode == "exact" else self._training):
            z = function(x.astype(dtype)).astype(jnp.float32)
        if self._norm_bound is not None and self._part != "trunk":
            z = unit_norm(z) * (self._norm_bound * _INSIDE)
            if mode == "exact":  # so that the bound holds for every input, and not only those seen
                z = jnp.where(jnp.isfinite(z).all(-1, keepdims=True), z, 0)
        return z, model


def training_operations(platform: str, precision: str) -> operations.Operations:
    """Return the operations that train fastest on that platform."""
    if (platform, precision) == ("cpu", "float32"):
        return CpuOperations()
    return operations.GpuOperations() if platform == "gpu" else operations.NATIVE


def standardised(weights: Weights, x: jax.Array) -> jax.Array:
    centre, scale = (jnp.broadcast_to(weights[name], x.shape) for name in (CENTRE, SCALE))
    return (x.astype(jnp.float32) - centre) / scale


def raw_view(weights: Weights, x: jax.Array, view: View) -> jax.Array:
    """Apply `view` to the standardised examples, and return the result in the examples' units."""
    centre, scale = (jnp.broadcast_to(weights[name], x.shape) for name in (CENTRE, SCALE))
    return view((x.astype(jnp.float32) - centre) / scale) * scale + centre


def standardisation(x: Rows) -> Weights:
    """The mean and deviation of each feature, or each channel. A constant one is only centred."""
    count = math.prod(x.shape[:-1])
    last = x.shape[-1]
    centre = sum(piece.reshape(-1, last).sum(0, np.float64) for piece in batches(x)) / count
    squares = sum(((piece.reshape(-1, last) - centre) ** 2).sum(0) for piece in batches(x))
    scale = np.sqrt(squares / count)
    varies = scale > 1e-7 * np.abs(centre) + 1e-30
    return {CENTRE: np.float32(centre), SCALE: np.float32(np.where(varies, scale, 1))}


def _as_float32(array: np.ndarray) -> np.ndarray:
    """Weights are kept and certified in float32, whatever the model was made in."""
    array = np.asarray(array)
    return array.astype(np.float32) if jnp.issubdtype(array.dtype, jnp.floating) else array


def _within(name: str, layers: Sequence[str]) -> bool:
    return any(f"{name}.".startswith(f"{layer}.") for layer in layers)


def _split(model: nnx.Module) -> tuple[Any, ...]:
    return nnx.split(model, nnx.Param, nnx.RngState, ...)


def _named(state: nnx.State) -> Weights:
    """The leaves of a state, in order, under dotted names such as `head.linear.kernel`."""
    return {
        jax.tree_util.keystr(path, simple=True, separator=".").removesuffix(".value"): leaf
        for path, leaf in jax.tree.leaves_with_path(state)
    }


def _reseeded(rngs: nnx.State, key: jax.Array) -> nnx.State:
    leaves, layout = jax.tree.flatten(rngs)
    is_key = [jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key) for leaf in leaves]
    fresh = [jax.random.fold_in(key, i) if is_key[i] else leaf for i, leaf in enumerate(leaves)]
    return jax.tree.unflatten(layout, fresh)
