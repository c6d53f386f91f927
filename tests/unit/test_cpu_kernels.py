"""The C extension at every level that this machine has, and NumPy in its place."""

import itertools

import numpy as np
import pytest

import numrpy as nr
from numrpy.backends.cpu import native, native_product
from numrpy.core import host_cast
from numrpy.core.quiet import quiet
from numrpy.quant.formats import NESTED_TABLE
from numrpy.quant.tensor import nf4_from_parts
from tests.support.compare import Expected, assert_same_bits

FP8 = [nr.float8_e4m3fn, nr.float8_e5m2]
FLOATS = [nr.float32, nr.float16, nr.bfloat16, *FP8]
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], np.float32)


@pytest.fixture(params=native.available_levels(), autouse=True)
def level(request):
    with pytest.MonkeyPatch.context() as patch, nr.device("cpu"), np.errstate(all="ignore"):
        patch.setenv("NUMRPY_CPU_KERNELS", request.param)
        native.reconsider_level()
        assert native.level() == request.param
        yield request.param
    native.reconsider_level()


def every_value(dtype):
    """For `float32`: each rounding boundary of the narrow floats, and its neighbours."""
    if dtype != nr.float32:
        return np.resize(np.arange(256**dtype.itemsize), 1 << 16).astype(f"u{dtype.itemsize}")
    boundaries = np.arange(1 << 20, dtype=np.uint32) << 12
    return np.concatenate([boundaries, boundaries + 1, boundaries - 1])


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(FLOATS, 2)), ids=str)
def test_casts_have_the_bits_of_the_host(source, target, saturate):
    x = every_value(source).view(source)
    expected = np.empty(x.shape, target)
    quiet().run(host_cast.cast_into, x, expected, saturate)
    got = nr.astype(x, target, saturate=saturate)
    assert_same_bits(got, expected)
    if target in FP8:  # even the sign of a NaN
        assert np.array_equal(got.numpy().view(np.uint8), expected.view(np.uint8))


VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.transpose(2, 0, 1),
    "cropped": lambda x: x[:, 1:, 3:-2],
    "rows with gaps": lambda x: x.reshape(-1, x.shape[-1])[::-2, 1:],
    "reversed": lambda x: x[::-1, :, ::-1],
    "one column": lambda x: x.reshape(-1, 3)[:, 1:2],
    "every third": lambda x: x.reshape(-1)[::3],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize(("source", "target"), [(nr.float32, FP8[0]), (FP8[1], nr.bfloat16)])
def test_casts_from_and_into_any_layout(view, source, target, rng):
    x = rng.standard_normal((3, 101, 1031), np.float32).astype(source)
    expected = view(x).astype(np.float32).astype(target)
    assert_same_bits(nr.astype(view(x), target), expected)
    for operand in (view(x), view(x).copy()):
        whole, wanted = np.zeros(x.shape, target), np.zeros(x.shape, target)
        nr.asarray(view(whole))[...] = nr.asarray(operand)
        view(wanted)[...] = expected
        assert_same_bits(nr.asarray(whole), wanted)


def nf4(rng, n, k, block, nested=False):
    """A weight with a table of its own, and its values by the formula of the format."""
    packed = rng.integers(0, 256, (n * k + 1) // 2, np.uint8)
    table, count = rng.standard_normal(16, np.float32), -(-n * k // block)
    stored = scales = rng.random(count, np.float32)
    options = {}
    if nested:
        stored, groups = rng.integers(0, 256, count, np.uint8), scales[::256].copy()
        scales = NESTED_TABLE[stored] * groups.repeat(256)[:count] + np.float32(0.3)
        options = {"nested_scales": groups, "nested_offset": 0.3}
    codes = np.stack([packed >> 4, packed & 15], 1).ravel()[: n * k]
    values = table[codes] * scales.repeat(block)[: n * k]
    return nf4_from_parts(packed, stored, (n, k), block, table, **options), values.reshape(n, k)


def mxfp4(rng, n, k):
    blocks = rng.integers(0, 256, (n, k // 32, 16), np.uint8)
    exponents = rng.integers(120, 130, (n, k // 32), np.uint8)
    exponents[0], exponents[-1, -1] = 0, 255
    scales = np.where(exponents == 255, np.nan, 2.0 ** (exponents - 127.0)).astype(np.float32)
    values = E2M1[np.stack([blocks & 15, blocks >> 4], -1).reshape(n, -1, 32)] * scales[..., None]
    return nr.quant.from_mxfp4(blocks, exponents), values.reshape(n, k)


def finite_fp8(rng, shape, dtype):
    data = rng.integers(0, 256, shape, np.uint8).view(dtype)
    data[~np.isfinite(data)] = 0
    return data


def fp8(rng, n, k, block, dtype=FP8[0]):
    data = finite_fp8(rng, (n, k), dtype)
    rows, columns = {None: (n, k), "row": (1, k)}.get(block, block)
    scales = rng.random((-(-n // rows), -(-k // columns)), np.float32) / 4096
    values = data.astype(np.float32) * scales.repeat(rows, 0).repeat(columns, 1)[:n, :k]
    return nr.quant.from_fp8(data, scales, block), values


WEIGHTS = {
    "nf4": (nf4, 101, 4160, 64),
    "nf4, blocks across rows": (nf4, 50, 4192, 4096),
    "nf4, bytes across rows": (nf4, 53, 1061, 32),
    "nf4, one value": (nf4, 1, 1, 64),
    "nf4, nested": (nf4, 49, 4256, 32, True),
    "nf4, nested and ragged": (nf4, 97, 333, 64, True),
    "mxfp4": (mxfp4, 99, 4128),
    "mxfp4, one block": (mxfp4, 7, 32),
    "fp8, per tensor": (fp8, 50, 4128, None),
    "fp8, per row": (fp8, 49, 1030, "row", FP8[1]),
    "fp8, short rows": (fp8, 300, 5, "row"),
    "fp8, blocks": (fp8, 131, 4160, (128, 128)),
    "e5m2, blocks": (fp8, 131, 320, (128, 128), FP8[1]),
    "fp8, odd blocks": (fp8, 20, 1120, (3, 50)),
    "fp8, narrow blocks": (fp8, 20, 64, (1, 16)),
}


def check_product(got, x, values, dtype, bias=0.0):
    x, values = x.astype(np.float64), values.astype(np.float64)
    slack = 1e-6 * (np.abs(x) @ np.abs(values.mT) + np.abs(bias)) + 1e-41
    Expected(x @ values.mT + bias, dtype, 0.5, slack, signed_zeros=False).check(got)


@pytest.mark.parametrize("case", WEIGHTS.values(), ids=WEIGHTS)
def test_dequantize_is_exact(case, rng):
    q, values = case[0](rng, *case[1:])
    for dtype in FLOATS:
        assert_same_bits(q.dequantize(dtype), values.astype(dtype))


@pytest.mark.parametrize("case", WEIGHTS.values(), ids=WEIGHTS)
def test_linear_for_each_count_of_rows(case, rng):
    q, values = case[0](rng, *case[1:])
    for m, dtype in zip((1, 2, 3, 4, 5, 6, 7, 64, 65, 131), itertools.cycle(FLOATS[:3])):
        x = rng.standard_normal((m, q.shape[1])).astype(dtype)
        bias = rng.standard_normal(q.shape[0]).astype(dtype)
        check_product(nr.quant.linear(x, q, out_dtype=nr.float32), x, values, nr.float32)
        check_product(nr.quant.linear(x, q, bias), x, values, dtype, bias.astype(np.float64))


@pytest.mark.parametrize("k", [99, 544])
def test_many_rows_over_several_tiles_or_batches(k, rng, monkeypatch):
    q, values = nf4(rng, 41, k, 64)
    monkeypatch.setattr(native_product, "_TILE_ELEMENTS", 1)
    monkeypatch.setattr(native_product, "_MIN_TILE_ROWS", 16)
    x, bias = rng.standard_normal((1025, k), np.float32), rng.standard_normal(41, np.float32)
    check_product(nr.quant.linear(x, q, bias), x, values, nr.float32, bias)


@pytest.mark.parametrize(("m", "k"), [(1, 300), (9, 300), (70, 300), (1030, 520)])
def test_fp8_activations(m, k, rng):
    (q, values), (x, inputs) = fp8(rng, 130, k, (128, 128)), fp8(rng, m, k, (1, 128))
    check_product(nr.quant.linear(x, q, out_dtype=nr.float32), inputs, values, nr.float32)


@pytest.mark.parametrize("dtype", FP8, ids=str)
@pytest.mark.parametrize("k", [64, 65])
@pytest.mark.parametrize("m", [1, 5])
def test_every_fp8_code_reaches_only_its_own_sum(dtype, k, m):
    codes = np.zeros((256, k), np.uint8)
    codes[np.arange(256), -1 - np.arange(256) % k] = np.arange(256)
    data, ones = codes.view(dtype), np.ones((m, k), np.float32)
    expected = Expected(np.tile(data.astype(np.float32).sum(1), (m, 1)), signed_zeros=False)
    expected.check(nr.quant.linear(ones, nr.quant.from_fp8(data, 1.0, None)))
    for b in (data.T, data.T.copy()):
        expected.check(nr.matmul_fp8(ones.astype(dtype), b))


def test_a_stack_of_fp8_is_dequantized_matrix_by_matrix(rng):
    data, scales = finite_fp8(rng, (3, 5, 70), FP8[0]), rng.random((3, 3, 2), np.float32)
    values = data.astype(np.float32) * scales.repeat(2, 1).repeat(64, 2)[:, :5, :70]
    assert_same_bits(nr.quant.from_fp8(data, scales, (2, 64)).dequantize(), values)


ORDERS = {
    "row-major": np.ascontiguousarray,
    "column-major": lambda x: x.mT.copy().mT,
    "rows reversed": lambda x: x[..., ::-1, :].copy()[..., ::-1, :],
    "no dense axis": lambda x: x.repeat(2, -1)[..., ::2],
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize(
    ("batch", "m", "k", "n"),
    [
        ((), 1, 1024, 544),
        ((), 3, 523, 301),
        ((), 16, 258, 513),
        ((), 17, 96, 200),
        ((), 301, 523, 2),
        ((), 70, 130, 140),
        ((), 130, 515, 135),
        ((), 1, 20001, 1),
        ((2,), 2, 515, 300),
    ],
)
def test_matmul_fp8(order, batch, m, k, n, rng):
    a, b = finite_fp8(rng, (*batch, m, k), FP8[0]), finite_fp8(rng, (*batch, k, n), FP8[1])
    scale_a, scale_b, bias = (rng.random(shape, np.float32) for shape in ((m, 1), (1, n), n))
    got = nr.matmul_fp8(order(a), order(b), scale_a=scale_a, scale_b=scale_b, bias=bias)
    check_product(got, a.astype(float) * scale_a, (b.astype(float) * scale_b).mT, nr.float32, bias)


def test_a_plan_does_not_let_one_call_reach_the_next(rng):
    q, values = nf4(rng, 50, 45, 32)
    plan, x = nr.quant.LinearPlan(q, rows=2, dtype=nr.float32), np.ones((2, 45), np.float32)
    plan(nr.full((2, 45), np.nan, nr.float32))
    check_product(plan(nr.asarray(x).copy()), x, values, nr.float32)
