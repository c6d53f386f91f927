"""`quant.linear` on each generation's CUDA kernels, in the shapes that take the tensor cores."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import Expected

FORMATS = {
    "nf4": ("nf4", {}),
    "nf4, blocks of 32": ("nf4", {"block": 32}),
    "nf4, double, across rows": ("nf4", {"block": 256, "double_quant": True}),
    "mxfp4": ("mxfp4", {}),
    "e4m3 blocks": ("fp8_e4m3", {"block": (128, 128)}),
    "e5m2 rows": ("fp8_e5m2", {"block": "row"}),
}
# M, K, N: one row; an odd K / 32; several windows of scales; a split K; two column tiles; wgmma
# in a split K, with an odd K / 32, and in pairs of blocks that take several tiles; cuBLAS.
SIZES = [
    (1, 2880, 576),
    (5, 96, 1000),
    (16, 4224, 9100),
    (30, 8320, 50),
    (100, 352, 9001),
    (200, 2368, 70),
    (300, 160, 131),
    (700, 320, 7100),
    (800, 192, 130),
]


def weight(rng, n, k, format, options):
    """Its blocks differ widely in size, so that a wrong scale shows. The CPU decodes it."""
    w = (
        rng.standard_normal((n, k), np.float32)
        * rng.uniform(0.1, 2, (n, 1))
        * rng.uniform(0.1, 2, k)
    )
    q = nr.quant.quantize(nr.asarray(w, dtype=nr.float32, device="cpu"), format, **options)
    return q.on(nr.default_device()), q.dequantize().numpy().astype(np.float64)


def check(x, exact_x, q, exact_w, bias, precision):
    value = exact_x @ exact_w.T + (0 if bias is None else bias.astype(np.float64))
    slack = precision * (np.sqrt(exact_x**2 @ exact_w.T**2) + np.abs(value) / 4)
    dtype = nr.float32 if bias is None else nr.bfloat16
    out = nr.full(value.shape, np.nan, dtype=dtype)
    nr.quant.linear(x, q, bias, out_dtype=dtype, out=out)
    Expected(value, dtype, 0.51, slack, signed_zeros=False).check(out)


@pytest.mark.parametrize("name", FORMATS)
def test_16_bit_input(older_cuda, rng, name):
    for index, (m, k, n) in enumerate(SIZES):
        dtype = (nr.bfloat16, nr.float16)[(index + len(name)) % 2]
        x, (q, w) = values.moderate(rng, (m, k), dtype), weight(rng, n, k, *FORMATS[name])
        bias = values.moderate(rng, n, nr.float16) if index % 3 else None
        rounds_weights = q.format == "nf4" or m > 192
        precision = 2 * nr.finfo(dtype).eps if rounds_weights else 1e-5
        check(nr.asarray(x), x.astype(np.float64), q, w, bias, precision)


@pytest.mark.parametrize("size", [*SIZES, (1, 512, 14336), (2048, 400, 2100)], ids=str)
def test_blockwise_input(older_cuda, rng, size):
    m, k, n = size
    x, exact_x = weight(rng, m, k, "fp8_e4m3", {"block": (1, 128)})
    q, w = weight(rng, n, k, "fp8_e4m3", {"block": (128 if m % 2 == 0 else 256, 128)})
    check(x, exact_x, q, w, values.moderate(rng, n, nr.float32) if m % 3 else None, 2e-3)


@pytest.mark.parametrize("dtype", [nr.float16, nr.bfloat16], ids=str)
@pytest.mark.parametrize("format", values.FP8, ids=str)
def test_every_fp8_code_is_widened_exactly(older_cuda, format, dtype):
    codes = np.zeros((256, 32), format)
    codes[np.arange(256), np.arange(256) % 32] = values.every_value(format)
    got = nr.quant.linear(
        nr.ones(32, dtype=dtype), nr.quant.from_fp8(codes, 1, None), out_dtype=nr.float32
    )
    np.testing.assert_array_equal(
        got.numpy(), values.to_dtype(values.every_value(format), np.float32)
    )


def test_extreme_mxfp4_scales(older_cuda):
    blocks, scales = np.full((4, 1, 16), 0x01, np.uint8), np.uint8([[0], [1], [250], [255]])
    got = nr.quant.linear(
        nr.ones(32, dtype=nr.float16), nr.quant.from_mxfp4(blocks, scales), out_dtype=nr.float32
    )
    np.testing.assert_array_equal(got.numpy(), [2.0**-124, 2.0**-123, 2.0**126, np.nan])


@pytest.mark.parametrize("rows", [1, 40])
def test_extreme_mxfp4_scales_that_are_read_in_pairs(older_cuda, rows):
    blocks = np.full((5, 2, 16), 0x02, np.uint8)
    scales = np.uint8([[1, 2], [249, 250], [255, 127], [127, 255], [0, 127]])
    x = nr.ones((rows, 64), dtype=nr.bfloat16)
    got = nr.quant.linear(x, nr.quant.from_mxfp4(blocks, scales), out_dtype=nr.float32)
    expected = [3 * 2.0**-122, 3 * 2.0**126, np.nan, np.nan, 16]
    np.testing.assert_array_equal(got.numpy(), [expected] * rows)


@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize("k", [96, 192])
def test_an_expert_is_unharmed_by_its_neighbours(older_cuda, rng, rows, k):
    """Its scales are not aligned, and NaN lies on both sides of them and of the input."""
    blocks = rng.integers(0, 256, (3, 67, k // 32, 16), np.uint8)
    scales = np.full((3, 67, k // 32), 255, np.uint8)
    scales[1] = rng.integers(124, 130, scales.shape[1:])
    x = values.moderate(rng, (rows + 2, k), nr.bfloat16)
    x[[0, -1]] = np.nan
    q = nr.quant.from_mxfp4(blocks, scales)[1]
    w = q.on("cpu").dequantize().numpy().astype(np.float64)
    check(nr.asarray(x)[1:-1], x[1:-1].astype(np.float64), q, w, None, 1e-5)


def test_a_product_into_out_may_be_the_first_call_of_a_thread(cuda):
    q = nr.quant.quantize(nr.ones((24, 64)), "mxfp4")
    first, second = (nr.ones((2, 64), dtype=nr.bfloat16) for _ in range(2))
    out = nr.zeros((2, 24), dtype=nr.bfloat16)
    nr.quant.linear(first, q, out=nr.empty_like(out))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(nr.quant.linear, second, q, out=out).result()
    assert out.tolist() == [[64] * 24] * 2
