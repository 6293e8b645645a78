"""The default encoder for images: a whitened stem, then 3×3 convolutions on small maps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from pbcurl.architectures.base import Architecture, spread_sample
from pbcurl.data.rows import Rows
from pbcurl.models import operations
from pbcurl.models.layers import Conv, Encoder, Fitted, Head, whitening
from pbcurl.settings import DataProfile, Settings, borrowed, clipped

_PATCH = 4
_WHITENING_PIXELS = 2**21
_ANCHORS_PER_IMAGE = 100  # beyond this, the prior only memorises a small set of images
_RIDGE = 5e-3  # added to the patches' variances, so that whitening does not amplify noise


class Stem(nnx.Module):
    """A linear map of whitened 4×4 patches, taken at every second pixel."""

    def __init__(self, channels: int, width: int, rngs: nnx.Rngs) -> None:
        self.whitening = Fitted(jnp.eye(_PATCH**2 * channels))
        self.linear = nnx.Linear(_PATCH**2 * channels, width, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = (self.whitening[...] @ self.linear.kernel[...]).astype(x.dtype)
        kernel = kernel.reshape(_PATCH, _PATCH, x.shape[-1], -1)
        return operations.current().convolve(x, kernel, 2, 1)

    def whiten(self, images: np.ndarray) -> None:
        """Fit the whitening to standardised (batch, height, width, channels) images."""
        windows = np.lib.stride_tricks.sliding_window_view(images, (_PATCH, _PATCH), (1, 2))
        windows = windows[:, ::_PATCH, ::_PATCH].transpose(0, 1, 2, 4, 5, 3)
        patches = windows.reshape(-1, self.linear.in_features)
        self.whitening[...] = jnp.asarray(whitening(patches, _RIDGE), "float32")


class ImageTrunk(nnx.Module):
    """A stem, and whatever `_features` makes of it.

    With `mirror`, the features of an image and of its mirror image are averaged, except in
    training, where random flips do that job.
    """

    def __init__(self, stem: Stem, mirror: bool) -> None:
        self.stem, self.mirror = stem, mirror
        self.deterministic = False  # `nnx.Module.eval` sets it

    def __call__(self, x: jax.Array) -> jax.Array:
        if self.mirror and self.deterministic:
            return (self._features(x) + self._features(x[:, :, ::-1])) / 2
        return self._features(x)

    def _features(self, x: jax.Array) -> jax.Array:
        raise NotImplementedError


class ConvTrunk(ImageTrunk):
    """The stem, and a convolution for each later width. Pooling precedes the first and the last."""

    def __init__(self, channels: int, widths: Sequence[int], mirror: bool, rngs: nnx.Rngs) -> None:
        super().__init__(Stem(channels, widths[0], rngs), mirror)
        init = nnx.initializers.lecun_normal()
        self.convs = nnx.List([Conv(3, *pair, init, rngs) for pair in pairwise(widths)])
        self.norms = nnx.List([nnx.LayerNorm(w, epsilon=1e-5, rngs=rngs) for w in widths[1:]])

    def _features(self, x: jax.Array) -> jax.Array:
        max_pool = operations.current().max_pool
        x = max_pool(self.stem(x.transpose(1, 2, 0, 3)), 2)
        x = jax.nn.relu(x + self.stem.linear.bias[...].reshape(1, 1, 1, -1))  # type: ignore
        for depth, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            y = conv(x)
            if depth == len(self.convs) - 2:
                y = max_pool(y, 2)
            y = jax.nn.relu(norm(y))
            x = x + y if x.shape == y.shape else y
        return x.mean((0, 1))


@dataclass(frozen=True)
class Cnn(Architecture):
    takes_prototypes = True
    smallest_image = 16

    mirror: bool = borrowed(False, "augment.flip")

    def defaults(self, settings: Settings, data: DataProfile) -> Settings:
        return {
            **super().defaults(settings, data),
            "model.hidden": (96, 128, 128, 256),
            "model.dim": 128,
            "augment.shift": 2,
            "prior.optimizer": "muon",
            "prior.lr": 0.05,
            "prior.steps": clipped(_ANCHORS_PER_IMAGE * data.rows // 400, 100, 1000),
        }

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if len(self.hidden) < 3:
            name = settings["model.name"]
            yield f"model={name} needs at least three widths in model.hidden. Or set model=mlp."

    def build(self, shape: tuple[int, ...], classes: int, rngs: nnx.Rngs) -> nnx.Module:
        trunk = ConvTrunk(shape[2], self.hidden, self.mirror, rngs)
        last = nnx.Linear(self.hidden[-1], self.width, rngs=rngs)
        return Encoder(trunk, Head(last, classes if self.prototypes else 0, rngs))

    def fit(self, model: nnx.Module, x: Rows) -> None:
        if isinstance(trunk := getattr(model, "trunk", None), ImageTrunk):
            trunk.stem.whiten(spread_sample(x, _WHITENING_PIXELS * x.shape[3]))
