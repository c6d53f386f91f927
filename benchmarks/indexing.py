"""Embedding and bincount."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, checked_error, cuda_timer, from_torch, medians, suite

LOOKUPS, VOCABULARY, WIDTH = 65536, 128256, 4096
VALUES = 2**26


@suite("cuda")
def embedding() -> Iterator[Row]:
    import torch

    torch.manual_seed(0)
    table = torch.randn(VOCABULARY, WIDTH, dtype=torch.bfloat16, device="cuda")
    indices = torch.randint(VOCABULARY, (LOOKUPS,), device="cuda")
    ours = partial(nr.nn.embedding, from_torch(indices), from_torch(table))
    peer = partial(torch.nn.functional.embedding, indices, table)
    if not nr.all(ours() == from_torch(peer())).item():
        raise AssertionError("the rows differ from PyTorch's")
    times = medians(cuda_timer(ours), cuda_timer(peer))
    yield Row("Embedding, 65,536 rows of 4,096 bf16", "PyTorch", *times, 0.97, 0.0)


def _distributions(rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray, float]]:
    few = rng.integers(256, size=VALUES, dtype=np.int32)
    yield "256 bins", few, 2.0
    yield "90% in one bin", np.where(rng.random(VALUES, np.float32) < 0.9, 7, few), 4.0
    yield "2^20 bins", rng.integers(2**20, size=VALUES, dtype=np.int32), 1.0


@suite("cuda")
def bincount() -> Iterator[Row]:
    import cupy
    import torch

    rng = np.random.default_rng(0)
    weights = rng.random(VALUES, np.float32)
    libraries = (
        (nr.bincount, partial(nr.asarray, device="cuda")),
        (torch.bincount, partial(torch.asarray, device="cuda")),
        (cupy.bincount, cupy.asarray),
    )
    for name, x, target in _distributions(rng):
        for kind, arrays in (("plain", (x,)), ("weighted", (x, weights))):
            works = [partial(count, *map(move, arrays)) for count, move in libraries]
            limit = 0 if kind == "plain" else 1e-5
            error = checked_error(works[0](), np.bincount(*arrays), limit)
            ours, *peers = medians(*map(cuda_timer, works), rounds=5)
            time, peer = min(zip(peers, ("PyTorch", "CuPy"), strict=True))
            yield Row(f"bincount of 2^26 int32, {name}, {kind}", peer, ours, time, target, error)
