"""Sorts, top-k, unique and nonzero: against the better of PyTorch and CuPy, and against NumPy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, suite, wall_clock

VALUES, HOST_VALUES = 2**26, 2**21
TARGETS = {"cuda": 0.9, "webgpu": 0.4}

# A name, the data, our function, PyTorch's, and CuPy's if it has one.
Work = tuple[str, Any, Callable[..., Any], Callable[..., Any], Callable[..., Any] | None]


def _top(name: str, x: Any, k: int) -> Work:
    return f"top {k:,} of {name}", x, lambda a: nr.topk(a, k).values, lambda a: a.topk(k)[0], None


def gpu_works() -> Iterator[Work]:
    import cupy
    import torch

    torch.manual_seed(0)
    normal = torch.randn(VALUES, device="cuda")
    words = torch.randint(-(2**31), 2**31, (VALUES,), dtype=torch.int32, device="cuda")
    longs = torch.randint(-(2**62), 2**62, (VALUES,), device="cuda")
    sorts = nr.sort, lambda a: a.sort(stable=True).values, cupy.sort
    argsorts = nr.argsort, lambda a: a.argsort(stable=True), cupy.argsort
    uniques = nr.unique, torch.unique, cupy.unique
    for x in (normal, words, longs):
        yield f"sort of 2^26 {str(x.dtype).removeprefix('torch.')}", x, *sorts
    yield "argsort of 2^26 float32", normal, *argsorts
    yield _top("2^26 float32", normal, 100)
    yield _top("2^26 float32", normal, 2**20)
    yield "unique of 2^26 float32", normal, *uniques
    yield "unique of 2^26 int64 below 2^20", longs % 2**20, *uniques
    yield "nonzero of 2^26 bool", normal > 0, nr.flatnonzero, lambda a: a.nonzero()[:, 0], None
    for length in (32, 1024, 4096):
        yield f"sort of rows of {length} float32", normal.view(-1, length), *sorts[:2], None
    yield _top("rows of 128 float32", normal.view(-1, 128), 8)
    yield _top("rows of 131,072 float32", normal.view(-1, 2**17), 50)


def _gpu_rows(name: str, x: Any, ours: Any, by_torch: Any, by_cupy: Any) -> Iterator[Row]:
    import cupy
    import torch

    expected = by_torch(x)
    timers, peers = [], {"PyTorch": partial(by_torch, x)}
    if by_cupy:
        peers["CuPy"] = partial(by_cupy, cupy.from_dlpack(x))
    for device in TARGETS:
        work = partial(ours, nr.from_dlpack(x).on(device))
        if not torch.equal(torch.from_dlpack(work().on("cuda")), expected):
            raise AssertionError(f"{name} on {device} differs from PyTorch's")
        timers.append(wall_clock(work, partial(nr.synchronize, device), 3))
    for work in peers.values():
        work()
        timers.append(wall_clock(work, torch.cuda.synchronize, 3))
    times = medians(*timers, rounds=3)
    has_target = x.ndim == 1 and not name.startswith("nonzero")
    best, peer = min(zip(times[len(TARGETS) :], peers, strict=True))
    for (device, target), time in zip(TARGETS.items(), times, strict=False):
        yield Row(f"{name}, {device}", peer, time, best, target if has_target else None, 0)


@suite("cuda", "webgpu")
def sorting() -> Iterator[Row]:
    for work in gpu_works():
        yield from _gpu_rows(*work)


@suite("cpu")
def sorting_cpu() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    x, labels = rng.standard_normal(HOST_VALUES, np.float32), rng.integers(2**16, size=HOST_VALUES)

    def top_by_partition(a: Any) -> Any:
        indices = np.argpartition(a, -100)[-100:]
        return a[indices[np.argsort(-a[indices])]]

    def inverse(xp: Any, a: Any) -> Any:
        return xp.unique(a, return_inverse=True)[1]

    inverses = partial(inverse, nr), partial(inverse, np)
    works: list[tuple[str, Any, Any, Any]] = [
        ("sort of 2^21 float32", x, nr.sort, np.sort),
        ("sort of 2^21 int64", labels, nr.sort, np.sort),
        ("stable argsort of 2^21 float32", x, nr.argsort, partial(np.argsort, stable=True)),
        ("top 100 of 2^21 float32", x, lambda a: nr.topk(a, 100).values, top_by_partition),
        ("unique of 2^21 float32", x, nr.unique, np.unique),
        ("unique of 2^21 int64", labels, nr.unique, np.unique),
        ("unique with inverse of 2^21 int64", labels, *inverses),
        ("unique with inverse of 2^21 float64", rng.standard_normal(HOST_VALUES), *inverses),
        ("nonzero of 2^24 bool", np.tile(x > 0, 8), nr.flatnonzero, np.flatnonzero),
        ("median of 2^21 float32", x, nr.median, np.median),
    ]
    for name, data, ours, numpys in works:
        pair = partial(ours, nr.asarray(data, device="cpu")), partial(numpys, data)
        error = checked_error(pair[0](), pair[1](), 1e-6)
        times = medians(*(wall_clock(work, lambda: None, 1) for work in pair), rounds=5)
        yield Row(f"{name}, cpu", "NumPy", *times, 0.95, error)
