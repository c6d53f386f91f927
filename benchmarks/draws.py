"""Random draws: CUDA against PyTorch, WebGPU against CUDA, and the CPU against NumPy."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, suite, wall_clock

SIZE, CHECKED = 2**26, 10_000

Draw = Callable[[nr.random.Generator, int], nr.Tensor]
DRAWS: dict[str, Draw] = {
    "uniform float32": lambda rng, n: rng.random(n, nr.float32),
    "normal float32": lambda rng, n: rng.standard_normal(n, nr.float32),
    "uniform float64": lambda rng, n: rng.random(n),
    "normal float64": lambda rng, n: rng.standard_normal(n),
    "integers": lambda rng, n: rng.integers(1000, size=n),
    "gamma float32": lambda rng, n: rng.standard_gamma(2.5, n, nr.float32),
    "poisson": lambda rng, n: rng.poisson(30.0, n),
}
TARGETED = ("uniform float32", "normal float32")


def _checked(name: str, device: str) -> tuple[Callable[[], float], float]:
    """A timer, and the error against the CPU's numbers."""
    draw, rng = DRAWS[name], nr.random.default_rng(0, device=device)
    exact = draw(nr.random.default_rng(0, device="cpu"), CHECKED)
    error = checked_error(draw(rng, SIZE)[:CHECKED], exact, 1e-6)
    draw(rng, 1)  # an odd place in the stream must cost nothing
    return wall_clock(partial(draw, rng, SIZE), partial(nr.synchronize, device), 20), error


@suite("cuda")
def draws_cuda() -> Iterator[Row]:
    import torch

    single, double = {"device": "cuda"}, {"device": "cuda", "dtype": torch.float64}
    shapes, means = (torch.full((SIZE,), x, **single) for x in (2.5, 30.0))
    peers = [
        *(partial(f, SIZE, **kind) for kind in (single, double) for f in (torch.rand, torch.randn)),
        partial(torch.randint, 1000, (SIZE,), **single),
        partial(torch._standard_gamma, shapes),
        partial(torch.poisson, means),
    ]
    for name, peer in zip(DRAWS, peers, strict=True):
        timer, error = _checked(name, "cuda")
        peer()
        times = medians(timer, wall_clock(peer, torch.cuda.synchronize, 20), rounds=3)
        yield Row(f"2^26 {name}", "PyTorch", *times, 0.7 if name in TARGETED else None, error)


@suite("cuda", "webgpu")
def draws_webgpu() -> Iterator[Row]:
    for name in TARGETED:
        timer, error = _checked(name, "webgpu")
        times = medians(timer, _checked(name, "cuda")[0], rounds=5)
        yield Row(f"2^26 {name} on WebGPU", "our CUDA", *times, 0.4, error)


@suite("cpu")
def draws_cpu() -> Iterator[Row]:
    """Only `random` has NumPy's numbers, so the check is of the mean square."""
    for name, draw in DRAWS.items():
        generators = (
            nr.random.default_rng(0, device="cpu"),
            np.random.Generator(np.random.Philox(0)),
        )
        works = [partial(draw, rng, 2**20) for rng in generators]
        error = checked_error(*(np.mean(np.square(np.asarray(w(), float))) for w in works), 1e-2)
        times = medians(*(wall_clock(work, lambda: None, 1) for work in works), rounds=3)
        yield Row(f"2^20 {name} on the CPU", "NumPy's Philox", *times, None, error)
