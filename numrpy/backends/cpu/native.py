"""The optional C extension of `kernels/cpu/`: whether it is here, its level, and its threads."""

import contextlib
import importlib
import math
import os
import threading
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.dispatch import clear_plans
from numrpy.errors import InvalidValueError
from numrpy.layout import as_int

__all__ = ["set_num_threads"]

LEVELS = ("avx512", "avx2", "portable", "numpy")  # fastest first
_MAX_THREADS = 256
_MAX_DEFAULT_THREADS = 64  # fewer than this already use all the bandwidth of memory


class Format(IntEnum):
    """As in `kernels/cpu/jobs.h`."""

    FLOAT32, FLOAT16, BFLOAT16, E4M3, E5M2, E8M0, NF4, MXFP4, NESTED = range(9)


FLOAT_FORMATS = {
    dt.float32: Format.FLOAT32,
    dt.float16: Format.FLOAT16,
    dt.bfloat16: Format.BFLOAT16,
    dt.float8_e4m3fn: Format.E4M3,
    dt.float8_e5m2: Format.E5M2,
}

try:
    _extension: Any = importlib.import_module("numrpy.backends.cpu._kernels")
except ModuleNotFoundError:
    _extension, _absence = None, "is not built; install a C compiler and reinstall numrpy"
except ImportError as error:
    _extension, _absence = None, f"does not load ({error}); reinstall numrpy"

_helpers: list[threading.Thread] = []
_starting = threading.Lock()
_chosen_threads: int | None = None


def available_levels() -> tuple[str, ...]:
    return (*(_extension.levels() if _extension else ()), "numpy")


@cache
def level() -> str:
    """The fastest that this machine has, or that `NUMRPY_CPU_KERNELS` allows."""
    ceiling = os.environ.get("NUMRPY_CPU_KERNELS") or LEVELS[0]
    if ceiling not in LEVELS:
        raise InvalidValueError(
            f"NUMRPY_CPU_KERNELS must be one of {', '.join(LEVELS)}, not {ceiling!r}"
        )
    available = available_levels()
    chosen = next(name for name in LEVELS[LEVELS.index(ceiling) :] if name in available)
    if chosen != "numpy":
        _extension.select(available.index(chosen))
    return chosen


def reconsider_level() -> None:
    """Read `NUMRPY_CPU_KERNELS` again, so that one process can test and time every level."""
    level.cache_clear()
    clear_plans()


def is_enabled() -> bool:
    return level() != "numpy"


def _usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # a container's quota; "max" means none
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text("ascii").split())
        cores = min(cores, math.ceil(quota / period))
    return cores


@cache
def thread_count() -> int:
    """How many threads share a job, the caller among them."""
    if _chosen_threads is not None:
        return _chosen_threads
    if setting := os.environ.get("NUMRPY_NUM_THREADS"):
        if not (setting.isdecimal() and 0 < int(setting) <= _MAX_THREADS):
            raise InvalidValueError(
                f"NUMRPY_NUM_THREADS must be a number from 1 to {_MAX_THREADS}, not {setting!r}"
            )
        return int(setting)
    cores = min(_usable_cores(), _MAX_DEFAULT_THREADS)
    # Launchers of worker processes set this to keep every library to its share.
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(share)) if share.isdecimal() and int(share) else cores


def set_num_threads(count: int, /) -> None:
    """Set how many threads share a quantized product or a cast on the CPU, the caller among them.

    It overrides `NUMRPY_NUM_THREADS`, and leaves NumPy's BLAS alone.

    >>> nr.set_num_threads(4)
    """
    global _chosen_threads
    count = as_int("set_num_threads", "count", count)
    if not 0 < count <= _MAX_THREADS:
        raise InvalidValueError(f"set_num_threads: count must be 1 to {_MAX_THREADS}, not {count}")
    _chosen_threads = count
    thread_count.cache_clear()
    if _extension is not None:
        _extension.limit(count - 1)


def kernels(elements: int) -> Any:
    """The extension, with its threads started if a job of this many elements would use them."""
    if elements >= _extension.SHARED_ELEMENTS and len(_helpers) < thread_count() - 1:
        # Where no thread can start, as during shutdown, the caller does the work.
        with _starting, contextlib.suppress(RuntimeError):
            while len(_helpers) < thread_count() - 1:
                helper = threading.Thread(target=_extension.serve, name="numrpy-cpu", daemon=True)
                helper.start()
                _helpers.append(helper)
    return _extension


def describe() -> str:
    if _extension is None:
        return f"NumPy, because the C extension {_absence}"
    if not is_enabled():
        return "NumPy, because NUMRPY_CPU_KERNELS says so"
    count = thread_count()
    return f"C extension, {level()}, {count} thread{'s' if count > 1 else ''}"


def _forget_threads() -> None:
    global _starting
    _helpers.clear()
    _starting = threading.Lock()
    thread_count.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
