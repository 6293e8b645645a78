"""JAX's cache of compiled code, kept in pbcurl's cache folder."""

import contextlib
import warnings
from collections.abc import Iterator

import jax
from jax.experimental.compilation_cache.compilation_cache import reset_cache

from pbcurl.files import cache_folder

_FOLDER, _LEAST_SECONDS = "jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs"


def start_caching() -> None:
    """From now on, unless the user has given JAX a cache of their own."""
    # JAX compiles again what it cannot read, as after a full disk, so the user has nothing to do.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    if not jax.config.values[_FOLDER]:
        folder = cache_folder() / "compiled"
        with contextlib.suppress(OSError):  # without a cache, it only compiles again
            folder.mkdir(parents=True, exist_ok=True)
            jax.config.update(_FOLDER, str(folder))
            jax.config.update(_LEAST_SECONDS, 0)
            reset_cache()


@contextlib.contextmanager
def caching() -> Iterator[None]:
    """For a call from a user's program, whose own settings of JAX are put back afterwards."""
    before = {key: jax.config.values[key] for key in (_FOLDER, _LEAST_SECONDS)}
    try:
        with warnings.catch_warnings():
            start_caching()
            yield
    finally:
        if jax.config.values[_FOLDER] != before[_FOLDER]:
            for key, value in before.items():
                jax.config.update(key, value)
            reset_cache()
