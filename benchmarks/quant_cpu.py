"""Quantized products and FP8 casts on the CPU, beside NumPy's `float32` product and ml_dtypes."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import Any
from unittest import mock

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, Timer, checked_error, medians, suite, wall_clock
from benchmarks.layer import K, N
from numrpy.backends.cpu import native
from numrpy.quant.tensor import nf4_from_parts

WEIGHT_SETS, DENSE_SETS = 16, 4  # in rotation: 500 MB or more, so that none stays in cache
CHECKED = slice(None, None, 61)  # rows of the weight
ONE_ROW_TARGETS = {"avx512": (3.0, 2.0), "avx2": (2.0, 2.0)}  # 4-bit, FP8
PEER = "NumPy float32"

rng = np.random.default_rng(0)


def random_bytes(*shape: int) -> Any:
    return rng.integers(0, 2**64, np.prod(shape) // 8, np.uint64).view(np.uint8).reshape(shape)


def random_scales(*shape: int) -> Any:
    return rng.uniform(0.5, 1, shape).astype(np.float32)


def random_e4m3(*shape: int) -> Any:
    return (random_bytes(*shape) & 0xBF).view(nr.float8_e4m3fn)  # without the NaNs


WEIGHTS: dict[str, Callable[[], Any]] = {
    "NF4": lambda: nr.quant.from_nf4(random_bytes(N * K // 2), random_scales(N * K // 64), (N, K)),
    "NF4, double": lambda: nf4_from_parts(
        random_bytes(N * K // 2),
        random_bytes(N * K // 64),
        (N, K),
        64,
        nested_scales=random_scales(N * K // 64 // 256),
        nested_offset=1.0,
    ),
    "MXFP4": lambda: nr.quant.from_mxfp4(
        random_bytes(N, K // 32, 16), 124 + (random_bytes(N, K // 32) & 3)
    ),
    "Blockwise FP8": lambda: nr.quant.from_fp8(
        random_e4m3(N, K), random_scales(N // 128, K // 128)
    ),
}


def each_level() -> Iterator[str]:
    """Those of the C extension, each in force in its turn; or NumPy, where that is all there is."""
    for level in native.available_levels()[:-1] or ["numpy"]:
        with mock.patch.dict(os.environ, NUMRPY_CPU_KERNELS=level):
            native.reconsider_level()
            yield level
    native.reconsider_level()


def rotating(work: Callable[[Any], object], operands: Sequence[Any], calls: int) -> Timer:
    turns = cycle(operands)
    timer = wall_clock(lambda: work(next(turns)), lambda: None, calls)

    def warmed_up() -> float:
        timer()
        return timer()

    return warmed_up


def then_resting(timer: Timer) -> Timer:
    """OpenBLAS's threads spin for over 0.1 s after a product, on the next contender's cores."""

    def timed() -> float:
        microseconds = timer()
        time.sleep(0.2)
        return microseconds

    return timed


class Layer:
    """`m` rows of `bfloat16` input, and the peer that multiplies them as `float32`."""

    def __init__(self, m: int, dense: Sequence[Any]) -> None:
        self.x = nr.asarray(rng.standard_normal((m, K)), dtype=nr.bfloat16, device="cpu")
        self.wide = self.x.numpy().astype(np.float32)
        self.calls = 8 if m == 1 else 1
        self.peer = then_resting(rotating(lambda w: self.wide @ w.T, dense, self.calls))

    def linear(self, q: Any) -> nr.Tensor:
        return nr.quant.linear(self.x, q)

    def rows(self, contenders: dict[str, tuple[Timer, float | None, float]]) -> Iterator[Row]:
        peer, *ours = medians(self.peer, *(timer for timer, _, _ in contenders.values()), rounds=5)
        for (work, (_, target, error)), us in zip(contenders.items(), ours, strict=True):
            yield Row(work, PEER, us, peer, target, error)


def dense_weights() -> list[Any]:
    first = rng.random((N, K), np.float32)
    return [first, *(first.copy() for _ in range(DENSE_SETS - 1))]


def linear_rows(sizes: Sequence[int], every_level: bool) -> Iterator[Row]:
    with nr.device("cpu"):
        weights = {name: [make() for _ in range(WEIGHT_SETS)] for name, make in WEIGHTS.items()}
    exact = {
        name: qs[0].dequantize().numpy()[CHECKED].astype(float) for name, qs in weights.items()
    }
    dense = dense_weights()
    for m in sizes:
        layer = Layer(m, dense)
        for level in each_level() if every_level else [native.level()]:
            contenders = {}
            for name, qs in weights.items():
                got = layer.linear(qs[0]).numpy()[:, CHECKED]
                error = checked_error(got, layer.wide @ exact[name].T, 4e-3)
                one_row = ONE_ROW_TARGETS.get(level, (None, None))["FP8" in name]
                target = {1: one_row, 512: 0.8}.get(m)
                timer = rotating(layer.linear, qs, layer.calls)
                contenders[f"{name} layer, M = {m}, {level}"] = timer, target, error
            yield from layer.rows(contenders)


@suite("cpu")
def quant_cpu_one_row() -> Iterator[Row]:
    yield from linear_rows([1], every_level=True)


@suite("cpu")
def quant_cpu_rows() -> Iterator[Row]:
    """At the best level only, since BLAS uses its own best whatever ours is."""
    yield from linear_rows([16, 64, 512], every_level=False)


@suite("cpu")
def fp8_cpu_matmul() -> Iterator[Row]:
    dense = dense_weights()
    stored = [nr.asarray(random_e4m3(N, K), device="cpu") for _ in range(WEIGHT_SETS)]
    orders = {"column": [w.T for w in stored], "row": [w.reshape((K, N)) for w in stored]}
    for m in (1, 512):
        layer, contenders = Layer(m, dense), {}
        a = layer.x.astype(nr.float8_e4m3fn)

        def product(b: nr.Tensor, a: nr.Tensor = a) -> nr.Tensor:
            return nr.matmul_fp8(a, b, scale_a=0.5, out_dtype=nr.bfloat16)

        for order, bs in orders.items():
            exact = a.numpy().astype(float) @ bs[0].numpy()[:, CHECKED].astype(float) * 0.5
            error = checked_error(product(bs[0]).numpy()[:, CHECKED], exact, 4e-3)
            timer = rotating(product, bs, layer.calls)
            contenders[f"matmul_fp8 layer, M = {m}, B {order}-major"] = timer, None, error
        yield from layer.rows(contenders)


@suite("cpu")
def fp8_cpu_casts() -> Iterator[Row]:
    wide = rng.standard_normal((2048, K), np.float32)
    for x, dtype in ((wide, nr.float8_e4m3fn), (wide.astype(nr.float8_e4m3fn), nr.float32)):
        tensor = nr.asarray(x, device="cpu")
        error = checked_error(tensor.astype(dtype), x.astype(dtype).astype(float), 0)
        timers = (rotating(lambda v, to=dtype: v.astype(to), [v], 1) for v in (tensor, x))
        work = f"2048 x {K} {x.dtype} to {np.dtype(dtype)}"
        yield Row(work, "ml_dtypes", *medians(*timers, rounds=5), None, error)
