"""Calls that launch every CUDA kernel at sizes that fill no tile, for `tools/sanitize.py`.

Each `workload_*` function runs on the default device, in a few seconds. Only their memory accesses
matter here: the conformance suite checks values.
"""

import itertools

import numpy as np
import scipy.sparse

import numrpy as nr
from numrpy import Tensor
from numrpy.dtypes import DType

_rng = np.random.default_rng(0)
_E4M3 = nr.float8_e4m3fn


def floats(*shape: int, dtype: DType = nr.float32) -> Tensor:
    return nr.asarray(_rng.standard_normal(shape).astype(dtype))


def integers(limit: int, *shape: int, dtype: DType = nr.int32) -> Tensor:
    return nr.asarray(_rng.integers(0, limit, shape).astype(dtype))


def workload_maps_and_reductions() -> None:
    for dtype in (nr.int8, nr.bfloat16, nr.complex128):
        x = floats(301, 259, dtype=dtype)
        x + x, x[1:, ::-2] * x[0, ::2], x.T.copy(), floats(264, 304, dtype=dtype).T.copy()
        x.sum(), x.sum(0), x[:, 1:].max(1)
    nr.var(floats(3, 70_001), axis=1), floats(70_001).argmax(), nr.arange(1001)
    nr.concat([floats(7, n) for n in (1, 3, 5)], axis=1)


def workload_indexing() -> None:
    for dtype in (nr.uint8, nr.float32):
        x, rows = floats(1001, 12, dtype=dtype), integers(1001, 777)
        x[rows] = x[rows[::-1]]
        x[rows, integers(12, 777)] = floats(777, dtype=dtype)
        x[rows[:5]] = x[:5].copy()
        floats(1001, dtype=dtype)[rows] = floats(777, dtype=dtype)
    nr.scatter_reduce(floats(7), 0, integers(7, 5001), floats(5001), "sum")
    for bins in (5, 70_001):
        nr.bincount(integers(bins, 20_003)), nr.bincount(integers(bins, 2003), floats(2003))


def workload_bad_indices() -> None:
    x, wild = floats(101, 3), nr.asarray([5, -102, 101, 2**31 - 1], dtype=nr.int32)
    for call in (lambda: x[wild], lambda: x.put(wild * 3, 1), lambda: nr.nn.embedding(wild, x)):
        try:
            call()
            nr.synchronize()
        except IndexError:
            continue
        raise AssertionError("a bad index was not reported")


def workload_scans() -> None:
    for dtype in (nr.int8, nr.float32):
        for shape, axis in [((70_001,), 0), ((9, 1001), 1), ((301, 37), 0), ((37, 11), 1)]:
            nr.cumsum(floats(*shape, dtype=dtype), axis)
    nr.flatnonzero(floats(9001) > 0), nr.unique_inverse(integers(99, 5001))
    nr.searchsorted(nr.arange(1001.0), floats(3, 101))


def workload_sorts() -> None:
    nr.sort(floats(37, 101)), nr.argsort(floats(2501, 3, dtype=nr.complex64), axis=0)
    nr.sort(floats(40_001)), nr.argsort(floats(3, 11_001, dtype=nr.float16))
    nr.argsort(floats(33_001, dtype=nr.float64))
    nr.topk(floats(2, 33_001), 5), nr.topk(floats(17, 2001, dtype=nr.bfloat16), 301)


def workload_draws_and_folds() -> None:
    for engine in (nr.random.Philox, nr.random.PCG64):
        generator = nr.random.Generator(engine(0))
        generator.random(1, nr.float32), generator.standard_normal(5003, nr.float32)
        generator.random(2041)
    nr.spatial.cdist(floats(67, 301), floats(131, 301)), nr.spatial.pdist(floats(13, 601))
    nr.linalg.semiring_matmul(integers(9, 2, 21, 5), integers(9, 5, 19))
    nr.fft.irfft2(floats(3, 5, 7, dtype=nr.complex64))


def workload_rows() -> None:
    for dtype in (nr.bfloat16, nr.float32):
        for shape in [(37, 5), (11, 1001), (9, 1032), (2, 50_257)]:
            nr.nn.softmax(floats(*shape, dtype=dtype))
        x, scale = floats(13, 264, dtype=dtype), floats(264, dtype=dtype)
        nr.nn.add_layer_norm(x, x, scale, scale), nr.nn.rope(x, integers(99, 13))
    nr.nn.batch_norm(floats(1001, 37), floats(37), floats(37), training=True)


def workload_products() -> None:
    for m, k, n in [(67, 33, 131), (3, 5001, 5), (1, 1001, 37)]:
        integers(9, m, k, dtype=nr.int8) @ integers(9, k, n, dtype=nr.int8)
    nr.nn.matmul_bias(floats(131, 17), floats(17, 67), floats(67), activation="relu")
    for m in (3, 131):
        x, w = floats(m, 136, dtype=nr.bfloat16), floats(136, 264, dtype=nr.bfloat16)
        nr.nn.matmul_bias(x, w, w[0], activation="silu")


def workload_fp8_products() -> None:
    sizes = [(1, 272, 301), (17, 1001, 67), (131, 400, 263), (67, 8208, 19)]
    for (m, k, n), fast_accum in itertools.product(sizes, (False, True)):
        a, b = floats(m, k, dtype=_E4M3), floats(n, k, dtype=nr.float8_e5m2).T
        nr.matmul_fp8(a, b, scale_b=floats(n), bias=floats(n), fast_accum=fast_accum)
    for m in (3, 131):  # a row-major B, which the kernel turns
        nr.matmul_fp8(floats(m, 272, dtype=_E4M3), floats(272, 304, dtype=_E4M3)[:, :301])
    nr.matmul_fp8(floats(3, 67, 80), floats(3, 80, 136), out_dtype=nr.bfloat16)
    weights = nr.quant.quantize(floats(263, 384), "fp8_e4m3", block=(128, 128))
    for m in (1, 131):
        nr.quant.linear(nr.quant.quantize(floats(m, 384), "fp8_e4m3", block=(1, 128)), weights)


def workload_quantized_products() -> None:
    formats = {"nf4": {"double_quant": True}, "mxfp4": {}, "fp8_e4m3": {"block": "row"}}
    for name, options in formats.items():
        weights = nr.quant.quantize(floats(131, 384), name, **options)
        weights.dequantize(nr.bfloat16), nr.nn.embedding(integers(131, 5), weights)
        for m in (1, 13, 45, 203):
            nr.quant.linear(floats(m, 384, dtype=nr.bfloat16), weights, floats(131))
    nr.quant.linear(floats(3, 37), nr.quant.quantize(floats(5, 37), "nf4"))
    nr.quant.linear(floats(61, 37), nr.quant.quantize(floats(1101, 37), "fp8_e5m2"))
    nr.quant.linear(floats(21, 1000), nr.quant.quantize(floats(5003, 1000), "nf4"), floats(5003))
    long_rows = nr.quant.quantize(floats(4300, 4192), "mxfp4")  # more than one window of scales
    nr.quant.linear(floats(3, 4192, dtype=nr.float16), long_rows)


def workload_attention() -> None:
    for dtype, (queries, keys, depth) in itertools.product(
        (nr.bfloat16, nr.float32), [(1, 1001, 64), (131, 203, 40), (67, 67, 136)]
    ):
        q, k = floats(4, queries, depth, dtype=dtype), floats(2, keys, depth, dtype=dtype)
        options = {"is_causal": True} if queries == keys else {"attn_mask": floats(keys) > -1}
        nr.nn.scaled_dot_product_attention(q, k, k, enable_gqa=True, **options)


def workload_convolutions() -> None:
    for dtype, (inner, outer, groups) in itertools.product(
        (nr.bfloat16, nr.float32), [(19, 67, 1), (240, 11, 1), (6, 6, 6)]
    ):
        x, w = floats(2, inner, 9, 13, dtype=dtype), floats(outer, inner // groups, 3, 3)
        nr.nn.conv2d(x, w.astype(dtype), floats(outer, dtype=dtype), padding=1, groups=groups)
    nr.nn.conv_transpose2d(floats(1, 9, 5, 7), floats(9, 11, 3, 2), stride=2)


def workload_factorizations() -> None:
    for n in (5, 37, 163):
        a = floats(5, n, n)
        nr.linalg.solve(a, floats(5, n, 3)), nr.linalg.qr(a)
        nr.linalg.cholesky(a * a.mT + 3 * n * nr.eye(n, dtype=nr.float32))
    nr.linalg.solve(floats(501, 9, 9), floats(501, 9, 1)), nr.linalg.qr(floats(8, 1101, 33))
    nr.linalg.solve_banded((2, 1), floats(4, 101), floats(101, 3))


def workload_singular_values() -> None:
    nr.linalg.svd(floats(33, 33)), nr.linalg.svdvals(floats(3, 5, 5))


def workload_hermitian_eigenvalues() -> None:
    nr.linalg.eigh(floats(2, 33, 33))


def workload_schur_form() -> None:
    nr.linalg.schur(floats(34, 34))


def workload_small_spectra() -> None:
    nr.linalg.eig(floats(2, 5, 5)), nr.linalg.qz(floats(5, 5), floats(5, 5))
    nr.linalg.sqrtm(floats(3, 3, dtype=nr.complex64))


def workload_sparse() -> None:
    dense = _rng.standard_normal((301, 3001)) * (_rng.random((301, 3001)) < 0.004)
    dense[7], dense[8:11] = 1, 0  # a row that is cut, and empty ones
    a = nr.sparse.csr_array(nr.asarray(dense.astype(np.float32)))
    a @ floats(3001), a @ floats(3001, 5), a @ floats(3001, 12)
    nr.autograd.grad(_product_of_values)(a.data, a, floats(3001, 5))
    pruned = nr.sparse.prune_24(floats(5, 68, dtype=nr.bfloat16))
    pruned.toarray(), nr.sparse.matmul_24(floats(3, 68, dtype=nr.bfloat16), pruned)
    band = scipy.sparse.diags_array([-1.0, 4.0, -1.0], offsets=[-9, 0, 1], shape=(101, 101))
    nr.sparse.linalg.ilu0(nr.sparse.csr_array(band)) @ floats(101, dtype=nr.float64)


def _product_of_values(values: Tensor, like: nr.sparse.SparseArray, x: Tensor) -> Tensor:
    return (nr.sparse.csr_array((values, like.indices, like.indptr), shape=like.shape) @ x).sum()


WORKLOADS = {
    name.removeprefix("workload_"): function
    for name, function in list(globals().items())
    if name.startswith("workload_")
}
# These take other kernels or instructions on an older card, so they also run as on one.
BY_GENERATION = ("fp8_products", "quantized_products", "attention", "convolutions")
