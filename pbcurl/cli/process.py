"""Settings of the whole process, which only the command line may change."""

import contextlib
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_process(distributed: bool = False) -> None:
    """Prepare for work with JAX."""
    from pbcurl.compiled import start_caching  # which imports JAX

    if os.getcwd() not in sys.path:  # a `_target_` may import its neighbours at any time
        sys.path.append(os.getcwd())
    _keep_freed_memory()
    gc.freeze()  # the libraries' many objects live to the end, so collections need not visit them
    if not distributed:  # if one process compiles a step and another loads it, they can deadlock
        start_caching()


def share_the_gpu() -> None:
    """For runs side by side: JAX would have the first take three quarters of a GPU's memory."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _keep_freed_memory() -> None:
    """Stop glibc from returning each step's workspace to the kernel, to be faulted in again."""
    if sys.platform == "linux" and "MALLOC_MMAP_THRESHOLD_" not in os.environ:
        with contextlib.suppress(OSError, AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_ARENA_MAX, 1)
            mallopt(_M_MMAP_THRESHOLD, 2**29)
            mallopt(_M_TRIM_THRESHOLD, 2**29)
