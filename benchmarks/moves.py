"""Gathers, scatters, scans and copies: against the peers, and at ten times the size."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, Timer, medians, suite, wall_clock

ELEMENTS, MATRIX = 2**26, (16384, 4096)
Work = Callable[..., Any]  # of a library, data, and indices


def _scatter(xp: Any, x: Any, indices: Any) -> Any:
    target = xp.zeros_like(x)
    if xp.__name__ == "torch":
        return target.scatter_(0, indices, x)
    target[indices] = x
    return target


def _gather(xp: Any, x: Any, indices: Any) -> Any:
    return x.gather(0, indices) if xp.__name__ == "torch" else xp.take(x, indices)


def _transposed(xp: Any, x: Any, indices: Any) -> Any:
    view = x.reshape(-1, MATRIX[1]).T
    return view.contiguous() if xp.__name__ == "torch" else view.copy()


# By name: the work, whether its indices repeat, and its target on CUDA.
WORKS: dict[str, tuple[Work, bool, float]] = {
    "gather, random indices": (_gather, True, 0.9),
    "scatter, a permutation": (_scatter, False, 0.9),
    "scatter, random indices": (_scatter, True, 0.9),
    "cumsum": (lambda xp, x, _: x.cumsum(0), True, 0.9),
    "cumsum along rows of 4096": (lambda xp, x, _: x.reshape(-1, MATRIX[1]).cumsum(1), True, 1.3),
    "transposed copy, rows of 4096": (_transposed, True, 2.0),
}


def timer(work: Callable[[], object], device: str) -> Timer:
    """Each sample sizes the next. WebGPU's are long, since each wait for it costs about 1 ms."""
    synchronize, calls = partial(nr.synchronize, device), 1 if device == "cpu" else 8
    work()

    def sample() -> float:
        nonlocal calls
        each = wall_clock(work, synchronize, calls)()
        calls = math.ceil((5000 if device == "cuda" else 25_000) / each)
        return each

    return sample


def _exact(work: Work, x: Any, indices: Any) -> Any:
    """In `float64`, and with the last of equal indices winning, which no peer promises."""
    import torch

    if work is not _scatter:
        return work(torch, x.double(), indices)
    entries = torch.arange(len(x), device=x.device)
    last = torch.full_like(entries, -1).scatter_reduce_(0, indices, entries, "amax")
    return torch.where(last < 0, 0, x[last]).double()


def _gpu_rows(device: str) -> Iterator[Row]:
    import cupy
    import torch

    torch.manual_seed(0)
    x = torch.randn(ELEMENTS, device="cuda")
    choices = torch.randperm(ELEMENTS, device="cuda"), torch.randint_like(x, ELEMENTS, dtype=int)
    ours_x, *ours_choices = (nr.from_dlpack(each).on(device) for each in (x, *choices))
    for name, (work, repeats, target) in WORKS.items():
        indices = choices[repeats]
        ours = partial(work, nr, ours_x, ours_choices[repeats])
        exact = _exact(work, x, indices)
        error = float((torch.from_dlpack(ours().on("cuda")) - exact).norm() / exact.norm())
        if not error <= (1e-6 if "cumsum" in name else 0):
            raise AssertionError(f"{name}: the relative error is {error:.2e}")
        time, *peers = medians(
            timer(ours, device),
            timer(partial(work, torch, x, indices), "cuda"),
            timer(partial(work, cupy, cupy.from_dlpack(x), cupy.from_dlpack(indices)), "cuda"),
            rounds=5,
        )
        best, peer = min(zip(peers, ("PyTorch", "CuPy"), strict=True))
        wanted = target if device == "cuda" else 0.4
        yield Row(f"{device}: {name}, 2^26 float32", peer, time, best, wanted, error)


@suite("cuda")
def cuda_moves() -> Iterator[Row]:
    return _gpu_rows("cuda")


@suite("cuda", "webgpu")
def webgpu_moves() -> Iterator[Row]:
    return _gpu_rows("webgpu")


@suite("cuda")
def int8_product() -> Iterator[Row]:
    import torch

    a, b = torch.randint(-128, 128, (2, 4096, 4096), dtype=torch.int8, device="cuda")
    ours = partial(nr.matmul, nr.from_dlpack(a), nr.from_dlpack(b).T, dtype=nr.int32)
    peer = partial(torch._int_mm, a, b.T)
    if not torch.equal(torch.from_dlpack(ours()), peer()):
        raise AssertionError("the product differs from PyTorch's")
    times = medians(timer(ours, "cuda"), timer(peer, "cuda"), rounds=5)
    yield Row("cuda: int8 matmul 4096³ to int32", "PyTorch", *times, None, 0.0)


def _host_data(size: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return rng.standard_normal(size, np.float32), rng.integers(size, size=size)


_REPEATING = {name: work for name, (work, repeats, _) in WORKS.items() if repeats}
_OTHERS: dict[str, Work] = {
    "concat of two": lambda xp, x, _: xp.concatenate([x, x]),
    "a row added to each of a matrix": lambda xp, x, _: x.reshape(-1, 4096) + x[:4096],
}


@suite("cpu")
def cpu_moves() -> Iterator[Row]:
    arrays = _host_data(2**22)
    for name, work in (_REPEATING | _OTHERS).items():
        ours, peer = partial(work, nr, *map(nr.asarray, arrays)), partial(work, np, *arrays)
        np.testing.assert_array_equal(np.asarray(ours()), peer())
        times = medians(timer(ours, "cpu"), timer(peer, "cpu"), rounds=5)
        yield Row(f"cpu: {name}, 2^22 float32", "NumPy", *times, 0.95, 0.0)


def extra_bytes(work: Callable[[], object], device: str) -> int:
    """The most memory that the work holds at once, its result included."""
    stats = nr.empty(0, device=device).runtime.stats
    before = stats.peak_bytes = stats.bytes_in_use
    work()
    return stats.peak_bytes - before


def _growth_rows(device: str, size: int) -> Iterator[Row]:
    """Each of these is linear, so its peer is ten runs on a tenth of the data."""
    large, small = (
        [nr.asarray(x, device=device) for x in _host_data(n)] for n in (10 * size, size)
    )
    for name, work in (_REPEATING | _OTHERS).items():
        works = [partial(work, nr, *operands) for operands in (large, small)]
        time, tenth = medians(*(timer(each, device) for each in works), rounds=3)
        held, tenth_held = (extra_bytes(each, device) for each in works)
        memory = f"{held / large[0].nbytes:.2f}x its input, {held / tenth_held:.1f}x the memory"
        yield Row(
            f"{device}: {name}, {10 * size:,}: {memory}",
            "10 x a tenth",
            time,
            10 * tenth,
            None,
            0.0,
        )


@suite("cuda")
def cuda_growth() -> Iterator[Row]:
    return _growth_rows("cuda", 2**24)


@suite("webgpu")
def webgpu_growth() -> Iterator[Row]:
    return _growth_rows("webgpu", 2**24)
