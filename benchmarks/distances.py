"""Distances against `torch.cdist` in its exact mode, and WebGPU against our CUDA."""

from collections.abc import Iterator
from functools import partial

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, suite, wall_clock

POINTS, COLUMNS = 8192, 128


@suite("cuda", "webgpu")
def distances() -> Iterator[Row]:
    import torch

    torch.manual_seed(0)
    a, b = torch.randn(2, POINTS, COLUMNS, device="cuda")
    peer = partial(torch.cdist, compute_mode="donot_use_mm_for_euclid_dist")
    for metric, p, targets in [("euclidean", 2, (1.0, 0.4)), ("cityblock", 1, (None, None))]:
        exact = peer(a[::64].double(), b.double(), p).cpu().numpy()
        errors, timers = [], [wall_clock(partial(peer, a, b, p), torch.cuda.synchronize, 1)]
        for device in ("cuda", "webgpu"):
            work = partial(
                nr.spatial.cdist, *(nr.from_dlpack(x).on(device) for x in (a, b)), metric
            )
            errors.append(checked_error(work()[::64], exact, 1e-6))
            timers.append(wall_clock(work, partial(nr.synchronize, device), 5))
        torchs, cuda, webgpu = medians(*timers, rounds=3)
        name = f"cdist, {metric}, {POINTS} x {POINTS} x {COLUMNS} float32"
        yield Row(f"{name}, cuda", "torch.cdist, exact", cuda, torchs, targets[0], errors[0])
        yield Row(f"{name}, webgpu", "numrpy on cuda", webgpu, cuda, targets[1], errors[1])
