"""Elementwise ops and reductions on CUDA, at shapes and layouts that no kernel was tuned for."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numrpy as nr
from benchmarks.harness import CLIFF, Row, checked_error, cuda_timer, from_torch, medians, suite

LONG = 2**24 + 1
# The work takes the namespace and one operand of each shape.
Case = tuple[str, Callable[..., Any], list[tuple[int, ...]]]
MAPS: list[Case] = [
    ("x[1:] + x[:-1]", lambda xp, x: x[1:] + x[:-1], [(4 * LONG,)]),
    ("x[::2] * 2", lambda xp, x: x[::2] * 2, [(4 * LONG,)]),
    ("x[:, 1:-1] + 1", lambda xp, x: x[:, 1:-1] + 1, [(8191, 8191)]),
    ("x + y", lambda xp, x, y: x + y, [(8191, 8191), (8191,)]),
    ("x + y", lambda xp, x, y: x + y, [(8191, 8191), (8191, 1)]),
    ("x + y", lambda xp, x, y: x + y, [(LONG, 3), (3,)]),
    ("x * y", lambda xp, x, y: x * y, [(8191, 1), (8191,)]),
    ("x * y", lambda xp, x, y: x * y, [(128, 257, 31, 31), (257, 1, 1)]),
    ("x + y.T", lambda xp, x, y: x + y.T, [(8191, 8191), (8191, 8191)]),
    ("x > 0", lambda xp, x: x > 0, [(4 * LONG,)]),
    ("x * y", lambda xp, x, y: x * y, [(2048, 2880), (2048, 2880)]),
    ("exp(x)", lambda xp, x: xp.exp(x), [(4 * LONG,)]),
    ("tanh(x)", lambda xp, x: xp.tanh(x), [(4 * LONG,)]),
    ("x + 1", lambda xp, x: x + 1, [(200, 576)]),
]
REDUCED = [(8191, 8191), (LONG, 3), (3, LONG), (2**19, 100), (100, 2**19), (2048, 576), (32, 49152)]
REDUCTIONS: list[Case] = [
    *[(f"sum({a})", lambda xp, x, a=a: x.sum(a), [shape]) for shape in REDUCED for a in (0, 1)],
    *[(f"argmax({a})", lambda xp, x, a=a: x.argmax(a), [s]) for s in REDUCED[::3] for a in (0, 1)],
    ("sum(1)", lambda xp, x: x.sum(1), [(2049, 31, 1025)]),
    ("mean((0, 2, 3))", lambda xp, x: x.mean((0, 2, 3)), [(128, 257, 31, 31)]),
    ("x[:, 1:].sum()", lambda xp, x: x[:, 1:].sum(), [(8191, 8191)]),
    ("max()", lambda xp, x: x.max(), [(4 * LONG,)]),
    ("sum()", lambda xp, x: x.sum(), [(200, 576)]),
]


@suite("cuda")
def sweep_arrays() -> Iterator[Row]:
    import torch

    for dtype, limit in ((torch.float32, 1e-5), (torch.bfloat16, 4e-3)):
        for name, work, shapes in MAPS + REDUCTIONS:
            operands = [torch.randn(shape, device="cuda", dtype=dtype) for shape in shapes]
            ours, peer = (
                partial(work, nr, *map(from_torch, operands)),
                partial(work, torch, *operands),
            )
            error = checked_error(ours(), work(torch, *(x.double() for x in operands)), limit)
            sizes = " and ".join(" x ".join(map(str, shape)) for shape in shapes)
            label = f"{name}, {str(dtype).removeprefix('torch.')} {sizes}"
            times = medians(cuda_timer(ours), cuda_timer(peer), rounds=3)
            yield Row(label, "PyTorch", *times, CLIFF, error)
