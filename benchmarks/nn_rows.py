"""Softmax, the norms, activations and rotary embedding on the GPUs, beside PyTorch."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numrpy as nr
from benchmarks.harness import (
    Row,
    checked_error,
    cuda_timer,
    medians,
    numrpy_graph,
    suite,
    torch_graph,
    wall_clock,
)

LARGE = (16384, 4096)
TARGETS = {"softmax": 1.1, "rms_norm": 1.25}  # in float32, at LARGE
_SMALL_ELEMENTS = 1 << 21  # below it, eager calls would time Python and not the kernel


def _pairs(x: Any, w: Any, device: str) -> dict[str, tuple[Callable[[], Any], Callable[[], Any]]]:
    """Our call and PyTorch's, for `x` and a vector `w` as long as its last axis."""
    from torch.nn import functional as f

    nn, last = nr.nn, x.shape[-1:]
    other = x.flip(0)
    ours, our_other, our_w = (nr.from_dlpack(each).on(device) for each in (x, other, w))
    return {
        "softmax": (partial(nn.softmax, ours), partial(f.softmax, x, -1)),
        "softmax, axis 0": (partial(nn.softmax, ours, 0), partial(f.softmax, x, 0)),
        "rms_norm": (partial(nn.rms_norm, ours, our_w), partial(f.rms_norm, x, last, w, 1e-6)),
        "layer_norm": (
            partial(nn.layer_norm, ours, our_w, our_w),
            partial(f.layer_norm, x, last, w, w),
        ),
        "add_rms_norm": (
            lambda: nn.add_rms_norm(ours, our_other, our_w)[0],
            lambda: f.rms_norm(x + other, last, w, 1e-6),
        ),
        "group_norm": (partial(nn.group_norm, ours, 32), partial(f.group_norm, x, 32)),
        "batch_norm": (
            partial(nn.batch_norm, ours, None, None, training=True),
            partial(f.batch_norm, x, None, None, training=True),
        ),
        "silu_mul": (partial(nn.silu_mul, ours, our_other), lambda: f.silu(x) * other),
        "gelu": (partial(nn.gelu, ours), partial(f.gelu, x)),
        "gelu, tanh": (partial(nn.gelu, ours, "tanh"), partial(f.gelu, x, approximate="tanh")),
    }


def measured(shape: tuple[int, ...], dtype: str, names: str, device: str = "cuda") -> Iterator[Row]:
    import torch

    x, w = (torch.randn(s, dtype=getattr(torch, dtype), device="cuda") for s in (shape, shape[-1]))
    pairs = _pairs(x, w, device)
    torch.cuda.synchronize()
    for name in names.split("; "):
        ours, peer = pairs[name]
        limit = 2e-6 if dtype == "float32" else 6e-3
        error = checked_error(ours()[-2:], peer()[-2:].double().cpu().numpy(), limit)
        if device == "webgpu":
            timers = wall_clock(ours, partial(nr.synchronize, device), 20), cuda_timer(peer)
        elif x.numel() < _SMALL_ELEMENTS:
            timers = numrpy_graph([ours] * 64), torch_graph([peer] * 64)
        else:
            timers = cuda_timer(ours), cuda_timer(peer)
        has_target = (shape, dtype, device) == (LARGE, "float32", "cuda")
        yield Row(
            f"{name} on {device}, {dtype} {' x '.join(map(str, shape))}",
            "PyTorch",
            *medians(*timers, rounds=5),
            TARGETS.get(name) if has_target else None,
            error,
        )


@suite("cuda")
def nn_rows() -> Iterator[Row]:
    for dtype in ("float32", "bfloat16"):
        yield from measured(LARGE, dtype, "softmax; rms_norm; layer_norm; add_rms_norm")
    for shape in ((1, 4096), (1, 128256), (512, 128256), (1024, 50257), (2**20, 64), (2**22, 10)):
        yield from measured(shape, "float32", "softmax; rms_norm")
    yield from measured(LARGE, "float32", "softmax, axis 0")
    yield from measured((64, 256, 56, 56), "float32", "group_norm; batch_norm")


@suite("cuda")
def nn_activations() -> Iterator[Row]:
    for dtype in ("float32", "bfloat16"):
        yield from measured(LARGE, dtype, "silu_mul; gelu; gelu, tanh")


@suite("cuda", "webgpu")
def nn_rows_webgpu() -> Iterator[Row]:
    yield from measured(LARGE, "float32", "softmax; rms_norm; layer_norm", "webgpu")
