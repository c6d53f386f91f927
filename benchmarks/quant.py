"""Unpacking quantized weights on CUDA, and their products on WebGPU, beside bitsandbytes."""

from collections.abc import Iterator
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
    wall_clock,
)
from benchmarks.layer import WEIGHT_SETS, K, N, bitsandbytes_layers

MAX_RESIDENT_RATIO = 1.1


def _same_layer(packed: Any, state: Any, device: str) -> nr.quant.QuantizedTensor:
    return nr.quant.from_nf4(from_torch(packed, device), from_torch(state.absmax, device), (N, K))


def _resident(w: nr.Tensor, format: str) -> nr.quant.QuantizedTensor:
    """`w` quantized, after checking how much of the device's memory the result keeps."""
    before = nr.memory_stats(w.device)["bytes_in_use"]
    q = nr.quant.quantize(w, format)
    ratio = (nr.memory_stats(w.device)["bytes_in_use"] - before) / q.nbytes
    if ratio > MAX_RESIDENT_RATIO:
        raise AssertionError(f"a resident {format} weight takes {ratio:.2f} of its packed size")
    return q


@suite("cuda")
def quant_dequantize() -> Iterator[Row]:
    from bitsandbytes.functional import dequantize_4bit

    theirs = bitsandbytes_layers()
    ours = [_same_layer(*layer, "cuda") for layer in theirs]
    expected = dequantize_4bit(*theirs[0])
    error = checked_error(ours[0].dequantize(nr.bfloat16), expected, 0)
    times = medians(
        numrpy_graph([lambda q=q: q.dequantize(nr.bfloat16) for q in ours]),
        torch_graph([lambda layer=layer: dequantize_4bit(*layer) for layer in theirs]),
    )
    yield Row("NF4 layer to bf16", "bitsandbytes dequantize_4bit", *times, 1.25, error)


@suite("cuda", "webgpu")
def quant_webgpu() -> Iterator[Row]:
    """Ours by wall clock, with the cost of recording each call; the peer as graph replays."""
    import torch
    from bitsandbytes import matmul_4bit

    theirs = bitsandbytes_layers()
    w = from_torch(torch.randn(N, K, device="cuda", dtype=torch.bfloat16), "webgpu")
    for format, label in (("nf4", "NF4"), ("mxfp4", "MXFP4"), ("fp8_e4m3", "Blockwise FP8")):
        ours = [_resident(w, format) for _ in range(WEIGHT_SETS)]
        values = to_torch(ours[0].on("cuda").dequantize()).double()
        for m in (1, 4, 16, 512):
            x = torch.randn(m, K, device="cuda", dtype=torch.bfloat16)
            our_x = from_torch(x, "webgpu")
            exact = x.double() @ values.T
            error = checked_error(nr.quant.linear(our_x, ours[0]), exact, 4e-3)
            repeats = max(128 // m, 1)
            rotations = wall_clock(
                lambda x=our_x, ours=ours: [nr.quant.linear(x, q) for q in ours],
                lambda: nr.synchronize("webgpu"),
                repeats,
            )
            peer = torch_graph(
                [lambda x=x, p=p, state=state: matmul_4bit(x, p.t(), state) for p, state in theirs]
                * min(repeats, 32)
            )
            our_time, peer_time = medians(rotations, peer, rounds=7)
            yield Row(
                f"{label} layer on WebGPU, M = {m}",
                "bitsandbytes NF4 on CUDA",
                our_time / WEIGHT_SETS,
                peer_time,
                1.0 if m == 1 and format != "fp8_e4m3" else None,
                error,
            )
