"""Cheap weight noise, for training only. Whatever a certificate rests on uses `streams`."""

import math

import jax
import jax.numpy as jnp
import numpy as np


def training_noise(key: jax.Array, size: int) -> jax.Array:
    """Standard normals from a keyed hash of their positions, which compiles to one loop.

    On a CPU, JAX's Threefry is a loop of its own, and takes a fifth of a small network's step.
    """
    bits = jnp.arange(size, dtype=jnp.uint32)
    for word in key[0], key[1]:  # MurmurHash3's finaliser, once for each word of the key
        bits = bits + word
        bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
        bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
        bits = bits ^ (bits >> 16)
    uniform = ((bits >> 9).astype(jnp.int32) + 0.5) * 2.0**-22 - 1
    return math.sqrt(2) * jax.lax.erf_inv(uniform.astype(jnp.float32))
