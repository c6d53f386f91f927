"""`quant.linear` on CUDA, beside bitsandbytes and cuBLASLt."""

from collections.abc import Callable, Iterator
from typing import Any

import numrpy as nr
from benchmarks.harness import (
    Row,
    checked_error,
    from_torch,
    medians,
    numrpy_graph,
    suite,
    torch_graph,
)
from benchmarks.layer import WEIGHT_SETS, K, N, bitsandbytes_layers

FOUR_BIT_TARGETS = {1: 2.0, 4: 3.5, 16: 3.5, 64: 2.5, 512: 1.05}


def _as_torch(x: nr.Tensor) -> Any:
    import torch

    data = torch.asarray(x.numpy().view("uint8"), device="cuda")
    return data.view(getattr(torch, str(x.dtype)))


def our_timer(
    x: Any, weights: list[nr.quant.QuantizedTensor], repeats: int
) -> tuple[Callable[[], float], float]:
    """The timer, and the error of the result against the exactly dequantized operands."""
    values = x.dequantize() if isinstance(x, nr.quant.QuantizedTensor) else x
    exact = values.astype(nr.float64) @ weights[0].dequantize(nr.float64).T
    error = checked_error(nr.quant.linear(x, weights[0]), exact, 4e-3)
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


def _blockwise_row(
    work: str, m: int, weights: list[nr.quant.QuantizedTensor], target: float | None
) -> Row:
    import torch

    def activations(rows: int) -> nr.quant.QuantizedTensor:
        return nr.quant.quantize(
            from_torch(torch.randn(rows, K, device="cuda")), "fp8_e4m3", block=(1, 128)
        )

    x = activations(max(m, 4))  # the peer refuses fewer rows
    a, scale_a = _as_torch(x.data), _as_torch(x.scales).T.contiguous().T
    calls = [
        lambda b=_as_torch(q.data).T, scale_b=_as_torch(q.scales).T: torch._scaled_mm(  # noqa: B008
            a, b, scale_a, scale_b, out_dtype=torch.bfloat16
        )
        for q in weights
    ]
    repeats = 4 if m <= 128 else 1
    ours, error = our_timer(activations(m), weights, repeats)
    times = medians(ours, torch_graph(calls * repeats), rounds=7)
    return Row(work, "torch._scaled_mm, block scales", *times, target, error)


@suite("cuda")
def linear_blockwise() -> Iterator[Row]:
    weights = random_weights("fp8_e4m3", block=(128, 128))
    for m in (1, 4, 16, 128):
        yield _blockwise_row(f"Blockwise FP8 layer, M = {m}", m, weights, 1.15 if m <= 16 else None)
    square = random_weights("fp8_e4m3", (K, K), block=(128, 128))
    yield _blockwise_row("Blockwise FP8 4096³", K, square, 0.85)
