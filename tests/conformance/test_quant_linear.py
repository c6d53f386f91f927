"""`quant.linear` and `LinearPlan` against float64 products of independently decoded weights."""

import numpy as np
import pytest

import numrpy as nr
from tests.support.compare import Expected, assert_same_bits
from tests.support.quantized import GOLDEN, decoded

F32, F16, BF16, E4M3 = nr.float32, nr.float16, nr.bfloat16, nr.float8_e4m3fn
KINDS = {
    "nf4": ("nf4", {}),
    "nf4-32": ("nf4", {"block": 32}),
    "nf4-4096": ("nf4", {"block": 4096}),
    "nf4-double": ("nf4", {"double_quant": True}),
    "mxfp4": ("mxfp4", {}),
    "fp8": ("fp8_e4m3", {"block": (128, 128)}),
    "fp8-row": ("fp8_e4m3", {"block": "row"}),
    "fp8-tensor": ("fp8_e4m3", {"block": None}),
    "fp8-1x32": ("fp8_e4m3", {"block": (1, 32)}),
    "fp8-odd": ("fp8_e4m3", {"block": (3, 50)}),
    "e5m2": ("fp8_e5m2", {"block": (128, 128)}),
}
MAIN_KINDS = ["nf4", "mxfp4", "fp8"]


def uneven(rng, *shape):
    """Magnitudes differ from block to block, so that a misplaced scale shows."""
    *outer, k = shape
    spread = rng.uniform(0.25, 4, (*outer, 1)) * rng.uniform(0.25, 4, -(-k // 32)).repeat(32)[:k]
    return (rng.standard_normal(shape) * spread / 8).astype(np.float32)


def weight(rng, kind, *shape):
    format, options = KINDS[kind]
    host = nr.asarray(uneven(rng, *shape), device="cpu")
    return nr.quant.quantize(host, format, **options).on(nr.default_device())


def activations(rng, dtype, *shape):
    if dtype == E4M3:
        host = nr.asarray(uneven(rng, *shape), device="cpu")
        return nr.quant.quantize(host, "fp8_e4m3", block=(1, 128)).on(nr.default_device())
    return nr.asarray(uneven(rng, *shape).astype(dtype))


def check(got, x, q, bias=None, out_dtype=None):
    """Holds `got` to the bound in docs/quantization.md."""
    is_fp8 = isinstance(x, nr.quant.QuantizedTensor)
    left = (decoded(x) if is_fp8 else x.numpy()).astype(np.float64)
    right = decoded(q).astype(np.float64).T
    offset = 0 if bias is None else bias.numpy().astype(np.float64)
    relative = 2.0**-19
    if q.device.backend == "cuda":  # tensor cores
        relative += 2.0**-8 if is_fp8 else {BF16: 2.0**-8, F16: 2.0**-11}.get(x.dtype, 0)
    slack = relative * (np.abs(left) @ np.abs(right)) + 2.0**-23 * np.abs(offset)
    dtype = out_dtype or (BF16 if is_fp8 else x.dtype)
    Expected(left @ right + offset, dtype, 0.51, slack, signed_zeros=False).check(got)


@pytest.mark.parametrize("kind", [*MAIN_KINDS, "nf4-double"])
def test_every_count_of_rows(device, rng, kind):
    q, bias = weight(rng, kind, 136, 512), activations(rng, BF16, 136)
    for m in (1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 63, 64, 65, 129, 300):
        x = activations(rng, BF16, m, 512)
        check(nr.quant.linear(x, q, bias), x, q, bias)


@pytest.mark.parametrize("dtype", [F32, F16, E4M3], ids=str)
@pytest.mark.parametrize("kind", ["nf4-double", "mxfp4", "fp8"])
@pytest.mark.hardware
def test_every_input_dtype(device, rng, kind, dtype):
    q = weight(rng, kind, 576, 2880)
    for m in (1, 13, 65):
        x = activations(rng, dtype, m, 2880)
        check(nr.quant.linear(x, q), x, q)


@pytest.mark.parametrize("kind", KINDS)
def test_ragged_shapes(device, rng, kind):
    sizes = [(1, 32), (7, 96), (257, 160), (33, 4128)]
    if kind != "mxfp4":
        sizes += [(1, 1), (5, 37), (130, 132), (19, 1001), (3, 48)]
    for n, k in sizes:
        q, bias = weight(rng, kind, n, k), activations(rng, F32, n)
        for m in (3, 67):
            x = activations(rng, BF16, m, k)
            check(nr.quant.linear(x, q, bias, out_dtype=F32), x, q, bias, F32)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.hardware
def test_dozens_of_rows_that_no_tensor_core_takes(gpu, rng, kind):
    sizes = [(F32, 9, 96, 7), (F32, 64, 928, 5701), (F32, 43, 4128, 1100)]
    if kind != "mxfp4":
        sizes += [(BF16, 40, 1001, 8191), (F16, 23, 40, 301), (F32, 57, 1, 33)]
    for dtype, m, k, n in sizes:
        q, x = weight(rng, kind, n, k), activations(rng, dtype, m, k)
        bias = activations(rng, F32, n) if m % 2 else None
        check(nr.quant.linear(x, q, bias, out_dtype=F32), x, q, bias, F32)


@pytest.mark.parametrize("k", [37, 40])
def test_infinity_is_not_multiplied_by_padding(device, k):
    q = nr.quant.from_fp8(nr.ones((5, k), nr.float8_e5m2), 1, None)
    x = np.ones((20, k), np.float32)
    x[3, 0], x[4, -1] = np.inf, -np.inf
    assert nr.quant.linear(x, q).tolist() == [[total] * 5 for total in x.sum(1)]


@pytest.mark.parametrize("kind", ["fp8", "fp8-row", "fp8-odd", "e5m2"])
def test_fp8_activations_at_ragged_shapes(device, rng, kind):
    for m, n, k in [(3, 130, 300), (4, 200, 256), (140, 131, 129), (200, 256, 384)]:
        q, x = weight(rng, kind, n, k), activations(rng, E4M3, m, k)
        check(nr.quant.linear(x, q, out_dtype=F32), x, q, None, F32)


@pytest.mark.parametrize("kind", MAIN_KINDS)
def test_a_layer_of_many_tiles(device, rng, kind):
    q = weight(rng, kind, 4100, 1024)
    for m in (1, 16):
        x = activations(rng, BF16, m, 1024)
        check(nr.quant.linear(x, q), x, q)


@pytest.mark.parametrize("kind", MAIN_KINDS)
def test_one_hot_rows_read_out_the_weight(device, rng, kind):
    """Unlike a sum of many terms, this leaves no room for one misplaced element."""
    q, identity = weight(rng, kind, 40, 256), np.eye(256)
    for dtype, rows in [(BF16, 1), (BF16, 16), (BF16, 64), (BF16, 256), (F32, 4), (F32, 256)]:
        for start in range(0, 256, max(rows, 13)):
            x = nr.asarray(identity[start : start + rows].astype(dtype))
            check(nr.quant.linear(x, q), x, q)


@pytest.mark.parametrize("kind", MAIN_KINDS)
def test_matrices_of_a_stack(device, rng, kind):
    for n, k in [(3, 96), (128, 128), *([] if kind != "fp8" else [(3, 5)])]:
        stack, x = weight(rng, kind, 3, n, k), activations(rng, BF16, 2, k)
        for q in stack:
            check(nr.quant.linear(x, q), x, q)


def test_batches_strides_and_destinations(device, rng):
    q, bias = weight(rng, "nf4", 10, 64), activations(rng, F16, 20)[::2]
    base = activations(rng, F32, 2, 3, 129)
    for x in (
        base[0, 0, :64],
        base[0, 0, 1:65],
        base[..., 1::2],
        base[:, ::-1, :64],
        base[:0, :, :64],
    ):
        check(nr.quant.linear(x, q, bias), x, q, bias)
        for out in (
            nr.empty((*x.shape[:-1], 10), F32),
            nr.empty((*x.shape[:-1], 20), BF16)[..., ::2],
        ):
            assert nr.quant.linear(x, q, bias, out=out) is out
            check(out, x, q, bias, out.dtype)
    for shape in [(64,), (2, 3, 64)]:
        x, q = activations(rng, E4M3, *shape), weight(rng, "fp8", 10, 64)
        check(nr.quant.linear(x, q), x, q)


def test_the_destination_may_be_the_input(device, rng):
    q, x = weight(rng, "mxfp4", 64, 64), activations(rng, F32, 3, 64)
    y = x.copy()
    check(nr.quant.linear(y, q, out=y), x, q)


def test_host_operands_and_other_floats(device, rng):
    q, x = weight(rng, "nf4", 6, 64), activations(rng, F32, 2, 64)
    got = nr.quant.linear(x.numpy(), q, list(range(6)))
    check(got, x, q, nr.arange(6, dtype=F32))
    narrow = x.astype(nr.float8_e5m2)
    check(nr.quant.linear(narrow, q), narrow.astype(F32), q)
    if x.runtime.supports(nr.float64):
        wide = x.astype(nr.float64) + 2.0**-40
        exact = wide.numpy() @ decoded(q).astype(np.float64).T
        Expected(exact, slack=1e-13).check(nr.quant.linear(wide, q))


@pytest.mark.parametrize("kind", ["nf4", "mxfp4", "fp8"])
def test_empty_products(device, rng, kind):
    bias = nr.arange(3, dtype=F32)
    for m in (2, 70):
        got = nr.quant.linear(nr.zeros((m, 0), F32), weight(rng, kind, 3, 0), bias)
        assert got.tolist() == [[0, 1, 2]] * m
    assert nr.quant.linear(nr.zeros((2, 32), F32), weight(rng, kind, 0, 32)).shape == (2, 0)


@pytest.mark.parametrize("m", [1, 16, 70])
@pytest.mark.parametrize("kind", ["nf4", "mxfp4", "fp8-row"])
def test_nan_stays_in_its_row_and_column(device, rng, kind, m):
    w, x = uneven(rng, 24, 192), uneven(rng, m + 1, 192).astype(BF16)
    w[5, 100] = x[m, 0] = np.nan
    format, options = KINDS[kind]
    q = nr.quant.quantize(w, format, **options)
    for rows in (x[:m], x):
        expected = np.isnan(rows).any(1)[:, None] | np.isnan(w).any(1)
        assert (np.isnan(nr.quant.linear(rows, q).numpy()) == expected).all()


@pytest.mark.parametrize("m", [1, 16, 70])
def test_scales_beyond_the_range_of_float16(device, rng, m):
    """The products are ordinary numbers, though the weights alone are not in x's dtype."""
    blocks = rng.integers(0, 256, (16, 4, 16), np.uint8)
    for dtype, exponent, factor in [(F16, 145, 2.0**-10), (F16, 100, 2.0**10), (F32, 0, 2.0**100)]:
        q = nr.quant.from_mxfp4(blocks & 0xEE | 0x44, np.full((16, 4), exponent, np.uint8))
        x = nr.asarray((uneven(rng, m, 128) * factor).astype(dtype))
        check(nr.quant.linear(x, q, out_dtype=F32), x, q, None, F32)


def test_known_cases(device):
    q = nr.quant.quantize(nr.ones((192, 576), F32), "fp8_e4m3", block=(128, 128))
    Expected(np.full(192, 576), F32, 2).check(nr.quant.linear(nr.ones(576, F32), q))
    q = nr.quant.quantize(nr.full((1, 96), 0.5, F32), "mxfp4")
    assert nr.quant.linear(nr.ones((1, 96), BF16), q).tolist() == [[48]]


def test_a_bitsandbytes_layer(device):
    layer = np.load(GOLDEN / "nf4_plain.npz")
    q = nr.quant.from_nf4(layer["packed"], layer["absmax"], (4, 128))
    exact = layer["input"].astype(np.float64) @ layer["dequantized"].T
    Expected(exact, F32, 1, 1e-4).check(nr.quant.linear(layer["input"], q))


@pytest.mark.parametrize("kind", MAIN_KINDS)
def test_no_unpacked_copy_up_to_64_rows(gpu, rng, kind):
    q, x = weight(rng, kind, 1024, 4096), activations(rng, BF16, 64, 4096)
    for m in (1, 64):
        assert nr.quant.LinearPlan(q, m).workspace_bytes < 1024 * 4096 * 2
    before = nr.memory_stats(gpu)["bytes_to_host"]
    nr.quant.linear(x[:1], q)
    assert nr.memory_stats(gpu)["bytes_to_host"] == before


def test_bad_arguments(device, rng):
    q, x = weight(rng, "nf4", 4, 64), nr.ones((2, 64), F32)
    for error, message, call in [
        (TypeError, "QuantizedTensor", lambda: nr.quant.linear(x, x)),
        (nr.ShapeError, r"q\[e\]", lambda: nr.quant.linear(x, weight(rng, "nf4", 2, 4, 64))),
        (nr.ShapeError, "must be 64", lambda: nr.quant.linear(x[:, :32], q)),
        (nr.ShapeError, "must be 64", lambda: nr.quant.linear(x[0, 0], q)),
        (nr.ShapeError, "bias", lambda: nr.quant.linear(x, q, nr.ones(3, F32))),
        (nr.ShapeError, "out", lambda: nr.quant.linear(x, q, out=nr.empty((4, 2), F32))),
        (TypeError, "floats", lambda: nr.quant.linear(x.astype(nr.int32), q)),
        (TypeError, "real", lambda: nr.quant.linear(x, q, nr.ones(4, nr.complex64))),
        (TypeError, "float", lambda: nr.quant.linear(x, q, out_dtype=nr.int32)),
        (TypeError, "floats", lambda: nr.quant.linear(x, q, out=nr.empty((2, 4), nr.int32))),
        (ValueError, "1, 128", lambda: nr.quant.linear(q, q)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_operands_on_two_devices(gpu, rng):
    q, x = weight(rng, "nf4", 4, 64), nr.ones((1, 64), BF16)
    for call in (
        lambda: nr.quant.linear(x.on("cpu"), q),
        lambda: nr.quant.linear(x, q, nr.ones(4, F32, device="cpu")),
        lambda: nr.quant.linear(x, q, out=nr.empty((1, 4), BF16, device="cpu")),
        lambda: nr.quant.LinearPlan(q)(x.on("cpu")),
        lambda: nr.quant.LinearPlan(q, stream=nr.Stream("cpu")),
    ):
        with pytest.raises(nr.DeviceMismatchError):
            call()


def test_the_longest_rows_on_webgpu(webgpu):
    for k in (2**20, 2**20 - 1):
        q = nr.quant.quantize(nr.ones((1, k), F32, device="cpu"), "nf4").on(webgpu)
        assert nr.quant.linear(nr.ones((1, k), F32), q).item() == k
    q = nr.quant.quantize(nr.ones((1, 2**20 + 1), F32, device="cpu"), "nf4").on(webgpu)
    with pytest.raises(nr.ShapeError, match="limit"):
        nr.quant.linear(nr.ones(2**20 + 1, F32), q)


@pytest.mark.parametrize("rows", [1, 16, 300])
@pytest.mark.parametrize(
    ("kind", "dtype"), [("nf4-double", BF16), ("mxfp4", BF16), ("fp8", E4M3)], ids=str
)
def test_a_plan_neither_allocates_nor_transfers(device, rng, kind, dtype, rows):
    q, x = weight(rng, kind, 136, 512), activations(rng, dtype, rows, 512)
    bias, y, stream = activations(rng, BF16, 136), nr.empty((rows, 136), BF16), nr.Stream(device)
    plan = nr.quant.LinearPlan(q, rows, dtype, stream=stream)
    for given in (bias, None):
        before = nr.memory_stats(device)
        assert plan(x, given, out=y) is y
        after = nr.memory_stats(device)
        assert after["launches"] > before["launches"]
        assert all(
            after[n] == before[n] for n in ("allocations", "bytes_to_host", "bytes_from_host")
        )
        check(y, x, q, given)
    assert_same_bits(plan(x), y.numpy())


def test_a_plan_checks_every_operand(device, rng):
    q, x, y = weight(rng, "fp8", 64, 64), nr.ones((2, 64), BF16), nr.zeros((2, 64), BF16)
    plan = nr.quant.LinearPlan(q, rows=2)
    plan(x, out=y)
    kept = y.numpy().copy()
    for error, call in [
        (nr.ShapeError, lambda: plan(x[:1], out=y)),
        (nr.ShapeError, lambda: plan(x[:1], out=y[:1])),
        (nr.ShapeError, lambda: plan(x[:, :32], out=y)),
        (nr.ShapeError, lambda: plan(x, out=y[:1])),
        (nr.ShapeError, lambda: plan(x, nr.ones(63, F32), out=y)),
        (TypeError, lambda: plan(x.astype(F16), out=y)),
        (TypeError, lambda: plan(x, out=y.astype(F32))),
        (TypeError, lambda: plan(x, nr.ones(64, nr.int32), out=y)),
        (TypeError, lambda: plan(x.numpy(), out=y)),
        (TypeError, lambda: plan(activations(rng, E4M3, 2, 64), out=y)),
        (TypeError, lambda: nr.quant.LinearPlan(q, 2, E4M3)(x.astype(E4M3), out=y)),
        (ValueError, lambda: plan(nr.ones((2, 128), BF16)[:, ::2], out=y)),
        (ValueError, lambda: plan(x, out=nr.broadcast_to(y[0], (2, 64)))),
        (ValueError, lambda: plan(y, out=y)),
        (ValueError, lambda: nr.quant.LinearPlan(q, rows=-1)),
        (TypeError, lambda: nr.quant.LinearPlan(q, dtype=nr.int8)),
        (TypeError, lambda: nr.quant.LinearPlan(q, stream=0)),
    ]:
        with pytest.raises(error):
            call()
    assert_same_bits(y, kept)
    assert_same_bits(plan(x[None]), kept[None])
