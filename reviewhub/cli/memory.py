"""Keeps a long-running process from holding memory that it has freed."""

import ctypes
import platform

# From glibc's malloc.h.
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, which stays as large as it ever was.

    Threads that take turns in the interpreter gain nothing by that. Call before any has started.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 1)
        # Left alone, this grows to 32 MiB, and large uploads are then never given back either.
        libc.mallopt(M_MMAP_THRESHOLD, 2**20)
