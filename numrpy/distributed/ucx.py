"""Keeps UCX, on which MPICH and Open MPI run, from cutting off the end of the heap.

As it loads, it tests its memory hooks by growing the heap a page and shrinking it again, even if
the growth failed. That fails where a mapping lies just above the heap, as NVIDIA's Vulkan driver
now and then arranges in a Python that is not position-independent, such as Ubuntu's.
"""

import ctypes
import mmap
import os
from pathlib import Path

from numrpy.layout import round_up

__all__: list[str] = []

_ROOM = 64 << 20  # the heap still grows while MPI loads


def _is_heap_hemmed_in() -> bool:
    try:
        lines = Path("/proc/self/maps").read_bytes().splitlines()
    except OSError:  # not Linux
        return False
    # The line marked [heap] would not do: it may take in a mapping that touches it.
    sbrk = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_ssize_t)(("sbrk", ctypes.CDLL(None)))
    top = round_up(sbrk(0), mmap.PAGESIZE)
    spans = (line.split()[0].split(b"-") for line in lines)
    return any(int(start, 16) < top + _ROOM and int(end, 16) > top for start, end in spans)


def protect_heap() -> None:
    """Call this before MPI loads. The hooks serve a cache for RDMA, so they stay on if they can."""
    if _is_heap_hemmed_in():
        os.environ.setdefault("UCX_MEM_EVENTS", "no")
