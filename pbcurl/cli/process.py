"""Settings of the whole process, which only the command line may change."""

import atexit
import contextlib
import ctypes
import gc
import os
import sys

from pbcurl.files import cache_folder

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_process(distributed: bool = False) -> None:
    """Prepare for work with JAX."""
    if os.getcwd() not in sys.path:  # a `_target_` may import its neighbours at any time
        sys.path.append(os.getcwd())
    _keep_freed_memory()
    atexit.register(gc.freeze)  # or Python spends a second collecting what the system takes back
    if not distributed:  # if one process compiles a step and another loads it, they can deadlock
        cache_compiled_code()


def share_the_gpu() -> None:
    """Let runs share a GPU. By default, JAX gives the first three quarters of its memory."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def cache_compiled_code() -> None:
    import jax

    if not jax.config.values["jax_compilation_cache_dir"]:
        folder = cache_folder() / "compiled"
        with contextlib.suppress(OSError):  # without a cache, it only compiles again
            folder.mkdir(parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def _keep_freed_memory() -> None:
    """Stop glibc from returning each step's workspace to the kernel, to be faulted in again.

    JAX has no setting for this, and glibc reads its environment variables before Python starts.
    """
    if sys.platform == "linux" and "MALLOC_MMAP_THRESHOLD_" not in os.environ:
        with contextlib.suppress(OSError, AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_ARENA_MAX, 1)
            mallopt(_M_MMAP_THRESHOLD, 2**29)
            mallopt(_M_TRIM_THRESHOLD, 2**29)
