"""Scans, sorts, top-k and unique, against the better of PyTorch and CuPy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, checked_error, cuda_timer, medians, suite

VALUES, ROWS, K = 2**26, 16384, 100


@suite("cuda")
def sorting() -> Iterator[Row]:
    import cupy
    import torch

    rng = np.random.default_rng(0)
    x, labels = rng.standard_normal(VALUES, np.float32), rng.integers(2**20, size=VALUES)
    movers: list[Callable[..., Any]] = [
        partial(nr.asarray, device="cuda"),
        partial(torch.asarray, device="cuda"),
        cupy.asarray,
    ]
    scans = [partial(each.cumsum, axis=-1) for each in (nr, torch, cupy)]
    sorts = [nr.sort, partial(torch.sort, stable=True), cupy.sort]
    tops = [lambda a: nr.topk(a, K).values, partial(torch.topk, k=K), lambda a: cupy.sort(a)[-K:]]
    rows: list[tuple[str, Any, Any, float, float]] = [
        ("cumsum of 2^26 float32", x, scans, 0.9, 1e-3),
        ("cumsum along the rows of 16384 x 4096", x.reshape(ROWS, -1), scans, 1.3, 1e-4),
        ("sort of 2^26 float32", x, sorts, 0.9, 0),
        (f"top {K} of 2^26 float32", x, tops, 0.9, 0),
        ("unique of 2^26 int64", labels, [nr.unique, torch.unique, cupy.unique], 0.9, 0),
    ]
    for name, data, functions, target, limit in rows:
        works = [partial(f, move(data)) for f, move in zip(functions, movers, strict=True)]
        reference = works[1]()
        reference = reference.values if isinstance(reference, tuple) else reference
        error = checked_error(works[0](), reference.cpu().numpy(), limit)
        ours, *peers = medians(*map(cuda_timer, works), rounds=5)
        time, peer = min(zip(peers, ("PyTorch", "CuPy"), strict=True))
        yield Row(name, peer, ours, time, target, error)
