"""Keep threads from multiplying a device's memory. It changes the whole process, so only commands do it."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h
_LARGE_BYTES = 1536 << 10
_SPARE_BYTES = 4 << 20  # that stay in the heap, so that a call need not wait for fresh pages
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_freed_memory() -> None:
    """glibc gives each thread a heap of its own, which stays as large as that thread's largest job.

    From now on the process's threads share their heaps, and large blocks go back to the system when freed.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, _SPARE_BYTES)


def give_back_freed_memory() -> None:
    """A burst of calls leaves megabytes free inside the heap, where no large block can use them."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
