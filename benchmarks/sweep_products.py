"""Products at shapes that no kernel was tuned for. A ratio below the target is a cliff."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numrpy as nr
from benchmarks.fp8 import Problem
from benchmarks.harness import (
    CLIFF,
    Row,
    checked_error,
    from_torch,
    medians,
    suite,
    torch_graph,
    wall_clock,
)
from benchmarks.layer import WEIGHT_SETS, bitsandbytes_layers
from benchmarks.quant_cuda import blockwise_row, our_timer, random_weights

ROUNDS = 3
# Each is K and N: attention's projections, the feed-forward layers, and SmolLM2's head.
SMOLLM2 = [(576, 192), (576, 1536), (1536, 576), (576, 49152)]
GPT_OSS = [(2880, 512), (2880, 5760), (2880, 2880), (4096, 2880)]
MODELS = [(m, k, n) for k, n in SMOLLM2 + GPT_OSS for m in (1, 24, 200, 2048)]
# Each is M, K and N.
ODD = [
    (333, 1111, 777),
    (1000, 1000, 1000),
    (4095, 4095, 4095),
    (4097, 4096, 4112),
    (3, 4099, 8191),
]
THIN = [(65536, 256, 64), (64, 256, 65536), (131072, 512, 16), (128, 65536, 128), (16, 65536, 16)]
SHALLOW = [(8192, 16, 8192), (8192, 64, 8192), (4096, 256, 4096)]
# The costs by which WebGPU chooses a tile were fitted to the shapes above, and not to these.
UNFITTED = [
    (12, 4096, 11008),
    (48, 3072, 3072),
    (96, 8192, 2048),
    (300, 5120, 1280),
    (700, 1200, 2500),
    (1234, 2345, 3456),
    (2, 14336, 4096),
    (50000, 300, 40),
    (40, 20000, 600),
    (3000, 100, 3000),
    (640, 640, 6400),
    (20000, 1000, 10),
]


def _label(kind: str, size: tuple[int, int, int]) -> str:
    return f"{kind}, {' x '.join(map(str, size))}"


def _fp8_row(size: tuple[int, int, int], row_major: bool) -> Row:
    """Where cuBLASLt refuses the operands, the faster of laying them out for it and of bf16."""
    import torch

    (_, k, n), p = size, Problem(*size, row_major=row_major)

    def padded(x: Any, lines: int) -> Any:
        data = torch.nn.functional.pad(x.view(torch.uint8), (0, -k % 16, 0, -lines % 16))
        return data.contiguous().view(x.dtype)

    def laid_out(b: Any) -> Any:
        a = padded(p.a, 0) if k % 16 else p.a
        b = padded(b.T, n).T if k % 16 or n % 16 else b.T.contiguous().T
        return torch._scaled_mm(a, b, p.scale, p.scale, out_dtype=torch.bfloat16)

    peers = {"torch._scaled_mm": p.peer_timer(laid_out)}
    if row_major or k % 16 or n % 16:
        calls = [partial(torch.matmul, p.a.bfloat16(), b.bfloat16()) for b in p.weights]
        peers["bf16 torch.matmul"] = torch_graph(calls * p.repeats)
    error = checked_error(p.ours(p.our_weights[0]), p.exact, 3e-4)
    ours, *times = medians(p.our_timer(), *peers.values(), rounds=ROUNDS)
    best, name = min(zip(times, peers, strict=True))
    return Row(
        _label("FP8, B row-major" if row_major else "FP8", size), name, ours, best, CLIFF, error
    )


@suite("cuda")
def sweep_fp8() -> Iterator[Row]:
    for size in MODELS + ODD + THIN + SHALLOW:
        yield _fp8_row(size, row_major=False)
    for size in MODELS[20:24] + ODD[:3] + THIN + SHALLOW[2:]:
        yield _fp8_row(size, row_major=True)


@suite("cuda")
def sweep_blockwise() -> Iterator[Row]:
    """The peer takes only whole blocks, and rows in fours."""
    sizes = [(m, k, n) for k, n in [(1536, 640), (2944, 5760)] for m in (4, 24, 200, 2048)]
    for size in [
        *sizes,
        (4100, 4096, 4224),
        (65536, 512, 128),
        (128, 65536, 128),
        (4096, 512, 4096),
    ]:
        weights = random_weights("fp8_e4m3", (size[2], size[1]), block=(128, 128))
        yield blockwise_row(_label("Blockwise FP8", size), size[0], weights, CLIFF, ROUNDS)


@suite("cuda")
def sweep_weights() -> Iterator[Row]:
    """bitsandbytes has no FP8, so there the peer's weights are not quantized at all."""
    import bitsandbytes as bnb
    import torch

    sizes = [*MODELS, *ODD[:2], (1, 4099, 8191), (40, 4099, 8191), *THIN[:2], THIN[3], SHALLOW[1]]
    cases = [(size, torch.bfloat16) for size in sizes]
    cases += [((m, 2880, 5760), torch.float32) for m in (1, 8, 24, 64, 200)]
    for size, dtype in cases:
        m, k, n = size
        x = torch.randn(m, k, device="cuda", dtype=dtype)
        repeats = 4 if m * n * (k + 500) < 2**32 else 1
        dense = [torch.randn(n, k, device="cuda", dtype=x.dtype) for _ in range(WEIGHT_SETS)]
        four_bit = [partial(bnb.matmul_4bit, x, w.t(), s) for w, s in bitsandbytes_layers(n, k)]
        for format, peer, calls in [
            ("mxfp4" if (k, n) in GPT_OSS else "nf4", "bitsandbytes NF4", four_bit),
            ("fp8_e4m3", "torch.matmul", [partial(torch.matmul, x, w.T) for w in dense]),
        ]:
            ours, error = our_timer(from_torch(x), random_weights(format, (n, k)), repeats)
            times = medians(ours, torch_graph(calls * repeats), rounds=ROUNDS)
            kind = f"{format.upper()} weights, {str(dtype).removeprefix('torch.')}"
            yield Row(_label(kind, size), peer, *times, CLIFF, error)


def _webgpu_row(size: tuple[int, int, int]) -> Row:
    import torch

    m, k, n = size
    a, b = torch.randn(m, k, device="cuda"), torch.randn(n, k, device="cuda")
    ours = partial(nr.matmul, from_torch(a, "webgpu"), from_torch(b, "webgpu").T)
    error = checked_error(ours(), a.double() @ b.double().T, 1e-5)
    calls = max(min(int(1e11 / (m * n * (k + 50))), 64), 2)
    timers = (
        wall_clock(ours, partial(nr.synchronize, "webgpu"), calls),
        wall_clock(partial(torch.matmul, a, b.T), partial(nr.synchronize, "cuda"), calls),
    )
    times = medians(*timers, rounds=ROUNDS)
    return Row(_label("WebGPU float32", size), "cuBLAS", *times, CLIFF, error)


@suite("cuda", "webgpu")
def sweep_webgpu() -> Iterator[Row]:
    sizes = [*MODELS[4:8], *MODELS[12:16], *MODELS[20:24], *ODD, *THIN, *SHALLOW]
    yield from map(_webgpu_row, sizes)


@suite("cuda", "webgpu")
def sweep_webgpu_unfitted() -> Iterator[Row]:
    yield from map(_webgpu_row, UNFITTED)
