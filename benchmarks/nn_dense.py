"""`matmul_bias` on CUDA, beside cuBLAS followed by one elementwise pass."""

from collections.abc import Iterator
from functools import partial

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, numrpy_graph, suite, torch_graph

SHAPES = [(4096, 4096, 4096), (8192, 1024, 4096), (512, 4096, 14336), (16, 4096, 14336)]


def measured(m: int, k: int, n: int, dtype: str, activation: str, has_residual: bool) -> Row:
    """The peer adds the bias in cuBLAS, and has one pass for the activation or the residual."""
    import torch

    a, b, bias, residual = (
        torch.randn(shape, dtype=getattr(torch, dtype), device="cuda")
        for shape in ((m, k), (k, n), n, (m, n))
    )
    b /= k**0.5
    torch.cuda.synchronize()
    finish = (
        partial(torch.add, residual) if has_residual else getattr(torch.nn.functional, activation)
    )
    ours = partial(
        nr.nn.matmul_bias,
        *map(nr.from_dlpack, (a, b, bias)),
        activation=activation or None,
        residual=nr.from_dlpack(residual) if has_residual else None,
    )
    exact = finish(torch.addmm(bias.double(), a.double(), b.double()))
    error = checked_error(ours()[-16:], exact[-16:].cpu().numpy(), 3e-3)
    peer = torch_graph([lambda: finish(torch.addmm(bias, a, b))] * 4)
    return Row(
        f"matmul_bias, {activation or 'residual'}, {dtype} {m} x {k} x {n}",
        "torch.addmm, then one pass",
        *medians(numrpy_graph([ours] * 4), peer, rounds=3),
        1.0,
        error,
    )


@suite("cuda")
def nn_dense() -> Iterator[Row]:
    for shape in SHAPES:
        for activation in ("relu", "gelu", ""):
            yield measured(*shape, "bfloat16", activation, not activation)
    for shape in ((4096, 4096, 4096), (65536, 32, 256)):
        yield measured(*shape, "float32", "relu", False)
