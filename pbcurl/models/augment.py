"""Random views of standardised examples, made on the device."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pbcurl.data.units import Units
from pbcurl.settings import AugmentConfig

_GREY = 0.2  # the share of views that `colour` turns grey


def unit_offsets(x: np.ndarray, units: Units) -> np.ndarray:
    """Return how far each unit's mean row lies from its class's.

    Rows of one recording or patient share such an offset. Adding other units' offsets to a row
    keeps a network from telling classes apart by the offsets that it happened to see.
    """
    sums = np.add.reduceat(x[units.rows], units.first_row, dtype=np.float64)
    return (sums / units.sizes[:, None] - units.class_means(x)[units.labels]).astype(np.float32)


def augment(config: AugmentConfig, offsets: Any, key: jax.Array, x: jax.Array) -> jax.Array:
    """Return a fresh view of each example. `offsets` is `unit_offsets`, in standardised units."""
    flip_key, shift_key, offset_key, noise_key = jax.random.split(key, 4)
    if config.flip:
        x = jnp.where(jax.random.bernoulli(flip_key, shape=(len(x), 1, 1, 1)), x[:, :, ::-1], x)
    if config.shift:
        x = _shift(shift_key, x, config.shift)
    if config.crop:
        x = _crop(jax.random.fold_in(key, 4), x, config.crop)
    if config.warp:
        x = _warp(jax.random.fold_in(key, 7), x, config.warp)
    if config.colour:
        x = _recolour(jax.random.fold_in(key, 5), x, config.colour)
    if config.mask:
        x = jnp.where(jax.random.bernoulli(jax.random.fold_in(key, 6), config.mask, x.shape), 0, x)
    if config.offset:
        x = x + config.offset * offsets[jax.random.randint(offset_key, (len(x),), 0, len(offsets))]
    if config.noise:
        x = x + config.noise * jax.random.normal(noise_key, x.shape)
    return x


def _shift(key: jax.Array, images: jax.Array, most: int) -> jax.Array:
    padded = jnp.pad(images, ((0, 0), (most, most), (most, most), (0, 0)), mode="reflect")
    corners = jax.random.randint(key, (len(images), 2), 0, 2 * most + 1)

    def crop(image: jax.Array, corner: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(image, (corner[0], corner[1], 0), images.shape[1:])

    return jax.vmap(crop)(padded, corners)


def _crop(key: jax.Array, images: jax.Array, most: float) -> jax.Array:
    """Crop away up to that share of each image's area, and resize the rest to the whole frame."""
    area, aspect, top, left = jax.random.uniform(key, (4, len(images), 1, 1))
    side = jnp.sqrt(1 - most * area)
    stretch = (4 / 3) ** (aspect - 0.5)

    def interpolation(pixels: int, share: jax.Array, place: jax.Array) -> jax.Array:
        grid = jnp.arange(pixels, dtype=jnp.float32)
        share = jnp.minimum(share, 1)
        source = grid[None, :, None] * share + place * (1 - share) * (pixels - 1)
        return jnp.maximum(0, 1 - jnp.abs(source - grid[None, None]))

    down = interpolation(images.shape[1], side * stretch, top)
    across = interpolation(images.shape[2], side / stretch, left)
    return jnp.einsum("njw,niwc->nijc", across, jnp.einsum("nih,nhwc->niwc", down, images))


def _warp(key: jax.Array, images: jax.Array, most: float) -> jax.Array:
    """Apply a linear map about the centre, whose entries are within `most` of the identity's."""
    grid = np.indices(images.shape[1:3], np.float32).reshape(2, -1)
    moves = most * jax.random.uniform(key, (len(images), 2, 2), minval=-1)
    sources = grid[None] + moves @ (grid - grid.mean(1, keepdims=True))

    def sampled(channel: jax.Array, at: jax.Array) -> jax.Array:
        return jax.scipy.ndimage.map_coordinates(channel, list(at), 1, "nearest")

    return jax.vmap(jax.vmap(sampled, (2, None), 1))(images, sources).reshape(images.shape)


def _recolour(key: jax.Array, images: jax.Array, strength: float) -> jax.Array:
    """Jitter the brightness, contrast, saturation and tint, and turn some images grey."""
    factor_key, tint_key, grey_key = jax.random.split(key, 3)
    each = (len(images), 1, 1, 1)
    bright, contrast, saturation = strength * jax.random.uniform(factor_key, (3, *each), minval=-1)
    tint = strength * jax.random.uniform(tint_key, (*each[:3], images.shape[3]), minval=-1)
    grey = images.mean(3, keepdims=True)
    colour = (1 + saturation) * (images - grey) + tint
    images = grey + jnp.where(jax.random.bernoulli(grey_key, _GREY, each), 0, colour)
    mean = images.mean((1, 2, 3), keepdims=True)
    return mean + (1 + contrast) * (images - mean) + 2 * bright
