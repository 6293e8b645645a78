"""Random numbers on the device."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree

from pbcurl.models.gaussian import Gaussian, Weights


def as_key(data: Any) -> jax.Array:
    """Return the key for `streams.key_data`'s output, whatever JAX's default generator is."""
    return jax.random.wrap_key_data(data, impl="threefry2x32")


def standard_normal(key: jax.Array, like: Weights) -> Weights:
    """Return independent standard normals in these shapes, from one call of the generator."""
    flat, unravel = ravel_pytree(like)
    return unravel(jax.random.normal(key, flat.shape))


def sample(gaussian: Gaussian, key: jax.Array) -> Weights:
    """Draw weights in float32, for Monte Carlo estimates."""
    noise = standard_normal(key, gaussian.mean)
    return {n: mean + jnp.exp(gaussian.log_std[n]) * noise[n] for n, mean in gaussian.mean.items()}
