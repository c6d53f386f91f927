"""`quant.linear` on CUDA, beside bitsandbytes and cuBLASLt."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numrpy as nr
from benchmarks.harness import (
    Row,
    checked_error,
    from_torch,
    medians,
    numrpy_graph,
    suite,
    to_torch,
    torch_graph,
)
from benchmarks.layer import WEIGHT_SETS, K, N, bitsandbytes_layers

FOUR_BIT_TARGETS = {1: 2.0, 4: 3.5, 16: 3.5, 64: 2.5, 128: None, 512: 1.25, 4096: None}
FLOOR_TARGET = 1 / 1.25
_READ = r"""
extern "C" __global__ void read(const uint4* data, int count, unsigned* sink) {
  unsigned seen = 0;
  #pragma unroll 4
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint4 words = __ldcs(data + i);
    seen ^= words.x ^ words.y ^ words.z ^ words.w;
  }
  if (seen == 0x9e3779b9) *sink = seen;
}
"""


def our_timer(
    x: Any, weights: list[nr.quant.QuantizedTensor], repeats: int
) -> tuple[Callable[[], float], float]:
    """The timer, and the error of the result against the exactly dequantized operands."""
    values = x.dequantize() if isinstance(x, nr.quant.QuantizedTensor) else x
    exact = values.astype(nr.float64) @ weights[0].dequantize(nr.float64).T
    error = checked_error(nr.quant.linear(x, weights[0]), to_torch(exact), 4e-3)
    return numrpy_graph([lambda q=q: nr.quant.linear(x, q) for q in weights] * repeats), error


def random_weights(
    format: str, shape: tuple[int, int] = (N, K), **options: Any
) -> list[nr.quant.QuantizedTensor]:
    import torch

    w = from_torch(torch.randn(shape, device="cuda", dtype=torch.bfloat16))
    return [nr.quant.quantize(w * (1 + i / 16), format, **options) for i in range(WEIGHT_SETS)]


@suite("cuda")
def linear_4bit() -> Iterator[Row]:
    import bitsandbytes as bnb
    import torch

    peers = bitsandbytes_layers()
    weights = {format: random_weights(format) for format in ("nf4", "mxfp4")}
    for m, target in FOUR_BIT_TARGETS.items():
        x, repeats = torch.randn(m, K, device="cuda", dtype=torch.bfloat16), 4 if m <= 64 else 1
        calls = [
            lambda x=x, w=w, s=state: bnb.matmul_4bit(x, w.t(), quant_state=s) for w, state in peers
        ]
        peer = torch_graph(calls * repeats)
        for format, packed in weights.items():
            ours, error = our_timer(from_torch(x), packed, repeats)
            work = f"{format.upper()} layer, M = {m}"
            yield Row(work, "bitsandbytes NF4", *medians(ours, peer, rounds=7), target, error)


def _reading_timer(nbytes: int, repeats: int) -> Callable[[], float]:
    """A kernel that only reads so many bytes, with the best of several grids."""
    import cupy

    read, sink = cupy.RawKernel(_READ, "read"), cupy.zeros(1, cupy.uint32)
    sets = [cupy.random.random(nbytes // 8) for _ in range(WEIGHT_SETS)]
    processors = nr.empty(0, device="cuda").runtime.processors

    def timer(blocks: int, threads: int) -> Callable[[], float]:
        launch = partial(read, (blocks * processors,), (threads,))
        return numrpy_graph([partial(launch, (x, nbytes // 16, sink)) for x in sets] * repeats)

    timers = [timer(2, 1024), timer(4, 512), timer(4, 256), timer(16, 256)]
    times = medians(*timers, rounds=1)
    return timers[times.index(min(times))]


@suite("cuda")
def linear_floor() -> Iterator[Row]:
    import torch

    for format in ("nf4", "mxfp4"):
        weights = random_weights(format)
        floor = _reading_timer(weights[0].nbytes, 4)
        for m in (1, 4, 8, 16):
            x = from_torch(torch.randn(m, K, device="cuda", dtype=torch.bfloat16))
            ours, error = our_timer(x, weights, 4)
            work, times = f"{format.upper()} layer, M = {m}", medians(ours, floor, rounds=7)
            yield Row(work, "only reading the weights", *times, FLOOR_TARGET, error)


def blockwise_row(
    work: str,
    m: int,
    weights: list[nr.quant.QuantizedTensor],
    target: float | None,
    rounds: int = 7,
) -> Row:
    import torch

    def activations(rows: int) -> nr.quant.QuantizedTensor:
        values = from_torch(torch.randn(rows, weights[0].shape[1], device="cuda"))
        return nr.quant.quantize(values, "fp8_e4m3", block=(1, 128))

    x = activations(max(m, 4))  # the peer refuses fewer rows
    a, scale_a = to_torch(x.data), to_torch(x.scales).T.contiguous().T
    calls = [
        lambda b=to_torch(q.data).T, scale_b=to_torch(q.scales).T: torch._scaled_mm(  # noqa: B008
            a, b, scale_a, scale_b, out_dtype=torch.bfloat16
        )
        for q in weights
    ]
    repeats = 4 if m <= 128 else 1
    ours, error = our_timer(activations(m), weights, repeats)
    times = medians(ours, torch_graph(calls * repeats), rounds=rounds)
    return Row(work, "torch._scaled_mm, block scales", *times, target, error)


@suite("cuda")
def linear_blockwise() -> Iterator[Row]:
    weights = random_weights("fp8_e4m3", block=(128, 128))
    for m in (1, 4, 16, 128, 512):
        yield blockwise_row(f"Blockwise FP8 layer, M = {m}", m, weights, 1.15 if m <= 16 else None)
    for side in (4096, 8192):
        square = random_weights("fp8_e4m3", (side, side), block=(128, 128))
        yield blockwise_row(f"Blockwise FP8 {side}³", side, square, 1.0)
