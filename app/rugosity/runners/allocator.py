"""glibc keeps freed blocks for reuse, outside every budget. With another C library these calls do nothing."""

import ctypes
import gc
import os
from contextlib import suppress
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # As in malloc.h.


def return_freed_memory() -> None:
    gc.collect()
    _call("malloc_trim", 0)


def never_keep_large_blocks() -> None:
    """Otherwise each thread would go on holding room for the largest uploads and replies that it has seen."""
    _call("mallopt", _MMAP_THRESHOLD, 2**20)
    _call("mallopt", _TRIM_THRESHOLD, 4 * 2**20)


@cache
def reuse_freed_blocks() -> None:
    """Dask sets a trim threshold, under which glibc maps every tile anew: a third of a slide's time.

    These are the highest values that glibc would reach by itself.
    """
    if "MALLOC_TRIM_THRESHOLD_" in os.environ:
        _call("mallopt", _MMAP_THRESHOLD, 32 * 2**20)
        _call("mallopt", _TRIM_THRESHOLD, 64 * 2**20)


def _call(function: str, *arguments: int) -> None:
    with suppress(AttributeError, OSError, TypeError):
        getattr(ctypes.CDLL(None), function)(*arguments)
