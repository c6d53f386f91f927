"""Special functions: CUDA against CuPy's, and WebGPU against CUDA."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.special

import numrpy as nr
from benchmarks.harness import Row, Timer, Work, checked_error, medians, suite, wall_clock

SAMPLE_US = 5_000
# The range of each argument, from which it is drawn uniformly.
FUNCTIONS = {
    "erf": [(-4, 4)],
    "erfc": [(-4, 8)],
    "ndtri": [(1e-6, 0.999999)],
    "expit": [(-9, 9)],
    "gamma": [(0.01, 30)],
    "gammaln": [(0.01, 30)],
    "digamma": [(0.01, 30)],
    "j0": [(0, 30)],
    "y1": [(0.01, 30)],
    "i0": [(0, 30)],
    "k0": [(0.01, 30)],
    "ellipk": [(0, 0.999)],
    "beta": [(0.01, 20)] * 2,
    "gammainc": [(0.01, 30)] * 2,
    "betainc": [(0.01, 30), (0.01, 30), (0, 1)],
    "gammaincinv": [(0.1, 30), (0, 0.999)],
}


def _timer(work: Work, device: str) -> Timer:
    """Of enough calls to fill a sample, so that a synchronization counts for little."""
    synchronize = partial(nr.synchronize, device)
    work()
    once = wall_clock(work, synchronize, 1)()
    return wall_clock(work, synchronize, math.ceil(SAMPLE_US / once))


@suite("cuda", "webgpu")
def special() -> Iterator[Row]:
    import cupy
    import cupyx.scipy.special

    for dtype in (nr.float32, nr.float64):
        for name, ranges in FUNCTIONS.items():
            power = {1: 26, 2: 23, 3: 22}[len(ranges) + name.endswith("inv")]
            arrays = [cupy.random.uniform(*each, 2**power).astype(dtype) for each in ranges]
            exact = getattr(scipy.special, name)(
                *(x[:999].get().astype(np.float64) for x in arrays)
            )
            timers, errors = [], []
            for device in ("cuda", "webgpu"):
                operands = [nr.from_dlpack(x).on(device) for x in arrays]
                work = partial(getattr(nr.special, name), *operands)
                errors.append(checked_error(work()[:999], exact, 1e-6))
                timers.append(_timer(work, device))
            timers.append(_timer(partial(getattr(cupyx.scipy.special, name), *arrays), "cuda"))
            cuda, webgpu, peer = medians(*timers, rounds=5)
            label = f"{name} of 2^{power} {dtype}"
            yield Row(label, "CuPy", cuda, peer, 0.9, errors[0])
            yield Row(f"WebGPU {label}", "our CUDA", webgpu, cuda, 0.4, errors[1])
