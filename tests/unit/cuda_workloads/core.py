"""The core kernel families and the FP8 product."""

import itertools

import numrpy as nr


def workload_fp8_products():
    for (m, k, n), (fast_accum, dtype) in itertools.product(
        [(1, 256, 4096), (4096, 256, 4096), (100, 65536, 101)],
        [(False, nr.bfloat16), (True, nr.float32)],
    ):
        a, b = nr.empty((m, k), nr.float8_e4m3fn), nr.empty((k, n), nr.float8_e5m2)
        factors = {"scale_a": 2.0, "scale_b": nr.empty(n), "bias": nr.empty((m, n), nr.float16)}
        nr.matmul_fp8(a, b, **factors, out_dtype=dtype, fast_accum=fast_accum)
    nr.matmul_fp8(nr.empty((1, 256), nr.float8_e4m3fn), nr.empty((4096, 256), nr.float8_e4m3fn).T)
    nr.matmul_fp8(nr.empty((64, 64)), nr.empty((64, 64), nr.bfloat16))


def workload_core_families():
    x = nr.empty((2**16, 2**16), nr.int8)  # past 31 bits of index
    x.argmax(), x.sum(axis=0), x[:200] @ x[:, :200]
    nr.arange(2**32)
