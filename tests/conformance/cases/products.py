"""Matrix products, against NumPy in higher precision."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.elementwise import BITS
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected
from tests.support.values import FP8, precise

SHAPES = [
    ((67, 45), (45, 131)),
    ((2, 1, 20, 32), (3, 32, 24)),
    ((3, 9, 17), (17, 33)),
    ((13, 2100), (2100, 18)),
    ((50,), (50, 7)),
    ((2, 7, 50), (50,)),
    ((50,), (50,)),
    ((2, 0), (0, 2)),
    ((0, 3), (3, 2)),
]


def samples(rng, dtype):
    for left, right in SHAPES:
        yield Sample(values.moderate(rng, left, dtype), values.moderate(rng, right, dtype))


def matmul_oracle(a, b):
    if a.dtype in BITS:
        return np.asarray(a @ b)
    dtype = nr.float32 if a.dtype in FP8 else a.dtype
    a, b = precise(a), precise(b)
    epsilon = min(float(nr.finfo(dtype).eps), 2.0**-23)
    return Expected(a @ b, dtype, 0.5, 8 * epsilon * (np.abs(a) @ np.abs(b)), signed_zeros=False)


def fp8_oracle(a, b, scale_a=1.0, scale_b=1.0, bias=0.0, out_dtype=nr.float32, fast_accum=False):
    """Every element is held to the tensor cores' precision, so a bad edge cannot hide."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    scale_a, scale_b, bias = (
        np.asarray(x).astype(np.float32).astype(np.float64) for x in (scale_a, scale_b, bias)
    )
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    value = left @ right * scale_a * scale_b + bias
    terms = np.sqrt(left**2 @ right**2) * np.abs(scale_a * scale_b)
    # They truncate, by an amount that grows with the terms and with the running sum.
    slack = (
        (4e-2 if fast_accum else 2e-3) * terms
        + 5e-4 * np.abs(value - bias)
        + 2.0**-22 * np.abs(bias)
    )
    shape = np.matmul(a, b).shape
    return Expected(value.reshape(shape), out_dtype, 0.51, slack.reshape(shape), signed_zeros=False)


def fp8_samples(rng, dtype):
    for sample in samples(rng, dtype):
        yield sample
        a, b = sample.args
        if min(a.ndim, b.ndim) > 1:
            yield Sample(
                a,
                b,
                scale_a=rng.uniform(0.5, 2, (*a.shape[:-1], 1)).astype(np.float32),
                scale_b=rng.uniform(0.5, 2, (*b.shape[:-2], 1, b.shape[-1])).astype(np.float32),
                bias=values.moderate(rng, b.shape[-1], nr.bfloat16),
                out_dtype=nr.bfloat16,
            )


case("matmul", samples, matmul_oracle)
case("matmul_fp8", fp8_samples, fp8_oracle, FP8)
