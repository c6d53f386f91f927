"""Attention and convolutions in bfloat16, against PyTorch's own choice of kernel.

Both sides replay a graph. WebGPU, which has no tensor cores, has the same peer.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numrpy as nr
from benchmarks.harness import (
    Row,
    Timer,
    checked_error,
    from_torch,
    medians,
    numrpy_graph,
    suite,
    torch_graph,
    wall_clock,
)

TOKENS, LAYERS = 2048, 32

# A name, the function's name on both sides, each call's operands, the options and the target.
Task = tuple[str, str, Sequence[Sequence[Any]], dict[str, Any], float | None]


def _random(*shape: int) -> Any:
    import torch

    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def attention_tasks() -> Iterator[Task]:
    import torch

    function = "scaled_dot_product_attention"
    for size in (128, 64):
        operands = [_random(4, 32, TOKENS, size) for _ in range(3)]
        for is_causal in (False, True):
            name = f"{'causal ' * is_causal}attention, 4 x 32 heads of {size}, {TOKENS} tokens"
            yield name, function, [operands] * 2, {"is_causal": is_causal}, 0.5
    # Each layer has its own cache, so that no call finds its keys in L2.
    caches = [[_random(1, 8, TOKENS, 128) for _ in range(2)] for _ in range(LAYERS)]
    for used in (512, TOKENS):
        mask = (torch.arange(TOKENS, device="cuda") < used).reshape(1, 1, 1, -1)
        calls = [[_random(1, 32, 1, 128), *cache, mask] for cache in caches]
        name = f"one query, 32 heads over 8, {used} of {TOKENS} cached tokens"
        yield name, function, calls, {"enable_gqa": True}, None


def convolution_tasks() -> Iterator[Task]:
    for name, function, channels, side, groups, options, target in [
        ("conv2d 3 x 3", "conv2d", 256, 14, 1, {}, 0.5),
        ("conv2d 3 x 3", "conv2d", 64, 56, 1, {}, 0.5),
        ("depthwise conv2d 3 x 3", "conv2d", 128, 56, 128, {}, None),
        ("conv_transpose2d 3 x 3, stride 2", "conv_transpose2d", 128, 28, 1, {"stride": 2}, None),
    ]:
        operands = [_random(64, channels, side, side), _random(channels, channels // groups, 3, 3)]
        options = {"padding": 1, "groups": groups, **options}
        yield (
            f"{name}, 64 x {channels} x {side} x {side}",
            function,
            [operands] * 4,
            options,
            target,
        )


def _webgpu_graph(works: Sequence[Callable[[], object]]) -> Timer:
    with nr.device("webgpu"):
        graph = nr.capture(lambda: [work() for work in works])
    timer = wall_clock(graph.replay, partial(nr.synchronize, "webgpu"), 4)
    return lambda: timer() / len(works)


def _rows(tasks: Iterator[Task], device: str) -> Iterator[Row]:
    import torch

    torch.backends.cudnn.benchmark = True
    for name, function, calls, options, target in tasks:
        own, peer = getattr(nr.nn, function), getattr(torch.nn.functional, function)
        moved = {id(x): x for call in calls for x in call}
        moved = {key: from_torch(x, device) for key, x in moved.items()}
        works = [partial(own, *(moved[id(x)] for x in call), **options) for call in calls]
        sample = [x if x.dtype == torch.bool else x.double() for x in calls[0]]
        exact = peer(
            sample[0][:1], *(x if "conv" in function else x[:1] for x in sample[1:]), **options
        )
        error = checked_error(works[0]()[:1], exact.cpu().numpy(), 4e-3)
        timer = numrpy_graph(works) if device == "cuda" else _webgpu_graph(works)
        theirs = torch_graph([partial(peer, *call, **options) for call in calls])
        ours_us, peer_us = medians(timer, theirs, rounds=5)
        wanted = target if device == "cuda" else None
        yield Row(name, "PyTorch", ours_us, peer_us, wanted, error)


@suite("cuda")
def attention() -> Iterator[Row]:
    return _rows(attention_tasks(), "cuda")


@suite("cuda")
def convolution() -> Iterator[Row]:
    return _rows(convolution_tasks(), "cuda")


@suite("cuda", "webgpu")
def attention_webgpu() -> Iterator[Row]:
    return _rows(attention_tasks(), "webgpu")


@suite("cuda", "webgpu")
def convolution_webgpu() -> Iterator[Row]:
    return _rows(convolution_tasks(), "webgpu")
