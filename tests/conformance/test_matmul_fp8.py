"""`matmul_fp8`: every kernel path, at ragged, strided, batched and large sizes."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numrpy as nr
from numrpy import Tensor
from numrpy.backends.cuda import fp8_tiling
from numrpy.core.dispatch import clear_plans
from tests.conformance.cases.products import fp8_oracle
from tests.support import values
from tests.support.narrow import as_default
from tests.support.values import FP8

E4M3, E5M2 = FP8


def operands(rng, m, k, n, formats=(E4M3, E4M3), batches=((), ())):
    a = values.moderate(rng, (*batches[0], m, k), formats[0])
    return a, values.moderate(rng, (*batches[1], n, k), formats[1]).mT


def check(a, b, **options):
    expected = fp8_oracle(a, b, **options)
    out = nr.full(np.shape(expected.value), np.nan, dtype=expected.dtype)
    assert nr.matmul_fp8(a, b, out=out, **options) is out
    expected.check(out)


def factors(rng, m, n, batch=()):
    return {
        "scale_a": rng.uniform(0.5, 2, (*batch, m, 1)),
        "scale_b": rng.uniform(0.5, 2, (n,)).astype(np.float32),
        "bias": values.moderate(rng, n, nr.float16),
    }


SIZES = [
    *[(1, 1, 1), (1, 4096, 300), (7, 1000, 77), (16, 2304, 130), (300, 523, 3), (3, 40000, 5)],
    *[(17, 300, 200), (64, 640, 333), (200, 256, 40), (65, 129, 65), (128, 128, 256)],
    *[(257, 400, 520), (100, 9000, 104), (30, 9000, 70)],
]
LARGE = [(2048, 384, 2056), (1400, 272, 1411), (1024, 256, 1024), (2200, 130, 4096)]


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_sizes(device, rng, size):
    check(*operands(rng, *size))


@pytest.mark.parametrize("size", SIZES + LARGE, ids=str)
def test_every_cuda_path(older_cuda, rng, size):
    m, _, n = size
    check(*operands(rng, *size))
    check(*operands(rng, *size, (E5M2, E4M3)), **factors(rng, m, n), out_dtype=nr.bfloat16)
    check(*operands(rng, *size, (E4M3, E5M2)), scale_a=0.25, out_dtype=nr.float16, fast_accum=True)


@pytest.mark.parametrize(
    "size",
    [(1, 4100, 300), (3, 40000, 5), (40, 130, 129), (130, 200, 1001), (300, 272, 7100)],
    ids=str,
)
def test_a_row_major_b_is_read_by_rows(cuda, rng, size):
    m, k, n = size
    a = values.moderate(rng, (m, k), E4M3)
    b = nr.asarray(values.moderate(rng, (2, k, n + -n % 16), E5M2))[..., :n]
    for matrix, options in [
        (b[1], {}),
        (b[1].copy(), {}),  # unaligned, so padded first
        (nr.broadcast_to(b[0, ::-1, 1:], (3, k, n - 1)), {}),
        (b, {**factors(rng, m, n), "out_dtype": nr.bfloat16}),
        (b[0], {"fast_accum": True, "out_dtype": nr.float16}),
    ]:
        fp8_oracle(a, matrix.numpy(), **options).check(nr.matmul_fp8(a, matrix, **options))


@pytest.mark.parametrize("tile", fp8_tiling._TILES, ids=str)
def test_every_tile(cuda, rng, tile, monkeypatch):
    monkeypatch.setattr(fp8_tiling, "_TILES", [tile])
    clear_plans()
    try:
        check(*operands(rng, 250, 2050, 1000), **factors(rng, 250, 1000), out_dtype=nr.bfloat16)
        check(*operands(rng, 131, 300, 452))
    finally:
        clear_plans()


@pytest.mark.parametrize("size", [(1, 96, 40), (40, 96, 9), (33, 96, 70), (130, 200, 136)], ids=str)
def test_batches_on_every_cuda_path(older_cuda, rng, size):
    for batches in [((5,), (5,)), ((3, 1), (2,)), ((), (4,)), ((2, 3), ())]:
        check(*operands(rng, *size, batches=batches), **factors(rng, size[0], size[2], batches[0]))


@pytest.mark.parametrize("formats", list(itertools.product(FP8, FP8)), ids=str)
@pytest.mark.parametrize("rows", [3, 256])
def test_every_value_is_decoded(device, formats, rows):
    check_every_value(formats, rows)


@pytest.mark.parametrize("rows", [3, 256])
def test_every_value_on_every_cuda_path(older_cuda, rows):
    check_every_value((E4M3, E5M2), rows)
    check_every_value((E5M2, E4M3), rows)


def check_every_value(formats, rows):
    """With K = 1 each result is one exact product, NaN and infinities included."""
    a, b = values.every_value(formats[0])[-rows:, None], values.every_value(formats[1])[None]
    expected = values.quietly(lambda: a.astype(np.float32) * b.astype(np.float32))
    np.testing.assert_array_equal(nr.matmul_fp8(a, b).numpy(), expected)


@pytest.mark.parametrize("layout", values.LAYOUTS)
@pytest.mark.parametrize("size", [(2, 80, 48), (144, 160, 176)], ids=str)
def test_any_strides(device, rng, size, layout):
    a, b = operands(rng, *size, batches=((2,), (2,)))
    fp8_oracle(a, b).check(nr.matmul_fp8(values.LAYOUTS[layout](a), values.LAYOUTS[layout](b)))


def test_broadcast_operands(device, rng):
    a, b = operands(rng, 1, 64, 1)
    shapes = (3, 70, 64), (3, 64, 80)
    expected = fp8_oracle(*map(np.broadcast_to, (a, b), shapes))
    expected.check(nr.matmul_fp8(*map(nr.broadcast_to, (a, b), shapes)))


@given(st.data())
def test_random_geometry(device, data):
    rng = np.random.default_rng(0)
    m, k, n = (data.draw(st.sampled_from([0, 1, 2, 16, 19, 80])) for _ in range(3))
    batches = [data.draw(st.sampled_from([(), (1,), (3,), (2, 1), (2, 3)])) for _ in range(2)]
    batch = np.broadcast_shapes(*batches)
    options = {
        name: rng.uniform(0.5, 2, data.draw(st.sampled_from([(), shape[-2:], shape])))
        for name, shape in (
            ("scale_a", (*batch, m, 1)),
            ("scale_b", (*batch, 1, n)),
            ("bias", (*batch, m, n)),
        )
    }
    check(*operands(rng, m, k, n, batches=batches), **options)


@pytest.mark.parametrize("rows", [1, 130])
def test_small_terms_survive_beside_a_large_one(device, rows):
    check_long_sum(rows)


@pytest.mark.parametrize("rows", [1, 40, 130])
def test_small_terms_survive_on_every_cuda_path(older_cuda, rows):
    check_long_sum(rows)


def check_long_sum(rows):
    x = nr.asarray([[256] + [0.25] * 4095] * rows, dtype=E4M3)
    np.testing.assert_allclose(nr.matmul_fp8(x, x.T).numpy(), 65791.9375, rtol=2e-4)


def test_relative_error(device, rng):
    a, b = operands(rng, 256, 4096, 256)
    exact = a.astype(np.float64) @ b.astype(np.float64)
    assert np.linalg.norm(nr.matmul_fp8(a, b).numpy() - exact) <= 2e-4 * np.linalg.norm(exact)


def test_known_products(device):
    a, b = nr.arange(6).reshape(2, 3).astype(E4M3), nr.arange(15).reshape(3, 5).astype(E4M3)
    assert a.matmul_fp8(b).tolist() == [[25, 28, 31, 34, 37], [70, 82, 94, 106, 118]]
    a, b = nr.asarray([[1.5, 2]], dtype=E5M2), nr.asarray([[4], [0.25]], dtype=E5M2)
    assert nr.quant.matmul_fp8(a, b).tolist() == [[6.5]]


def quantized(x, scale=None):
    scale = np.float32(np.abs(x.astype(np.float64)).max() / 448) if scale is None else scale
    return np.clip(x.astype(np.float32) / np.float32(scale), -448, 448).astype(E4M3), scale


@pytest.mark.parametrize("dtype", [nr.float16, nr.bfloat16, nr.float32, nr.float64], ids=str)
def test_wider_floats_are_quantized_on_the_device(device, rng, dtype):
    a, b = values.moderate(rng, (2, 35, 50), dtype), values.moderate(rng, (50, 41), dtype)
    tensors = nr.asarray(a), nr.asarray(b)
    before = nr.memory_stats(device)["bytes_to_host"]
    got = nr.matmul_fp8(*tensors)
    assert nr.memory_stats(device)["bytes_to_host"] == before
    (qa, scale_a), (qb, scale_b) = quantized(a), quantized(b)
    fp8_oracle(qa, qb, scale_a, scale_b).check(got)


def test_given_scales_quantize_and_clamp(device, rng):
    a, b = values.moderate(rng, (35, 50), nr.float32), values.moderate(rng, (50, 41), nr.float32)
    scale_a, scale_b = rng.uniform(0.002, 0.02, (35, 1)).astype(np.float32), 0.004
    expected = fp8_oracle(quantized(a, scale_a)[0], quantized(b, scale_b)[0], scale_a, scale_b)
    expected.check(nr.matmul_fp8(a, b, scale_a=scale_a, scale_b=scale_b))


def test_quantizing_zeros_nan_and_nothing(device):
    ones = nr.ones((3, 2), dtype=nr.float32)
    assert nr.matmul_fp8(nr.zeros((1, 3)), ones).tolist() == [[0, 0]]
    assert np.isnan(nr.matmul_fp8([[1, np.nan, 1]], ones).numpy()).all()
    assert nr.matmul_fp8(nr.zeros((1, 0)), ones[:0], bias=[1.0, 2.0]).tolist() == [[1, 2]]


def test_bound_namespace_takes_arrays_and_tensors_from_anywhere(device, rng):
    a, b = operands(rng, 20, 30, 10)
    with nr.device("cpu"):
        got = Tensor.on(device).matmul_fp8(
            a, nr.asarray(b), scale_a=nr.full((20, 1), 2.0, as_default(float, device))
        )
    assert got.device == device
    fp8_oracle(a, b, 2.0).check(got)


def test_out_may_overlap_an_operand(device, rng):
    a, b = operands(rng, 40, 64, 48)
    bias = values.moderate(rng, (40, 48), nr.float32)
    out = nr.asarray(bias.copy())
    fp8_oracle(a, b, bias=bias[::-1]).check(nr.matmul_fp8(a, b, bias=out[::-1], out=out))


def test_extra_memory_is_at_most_one_copy(gpu, rng):
    a, b = (nr.ones((512, 512), dtype=E4M3) for _ in range(2))
    out, stats = nr.empty((512, 512), dtype=nr.bfloat16), a.runtime.stats
    stats.peak_bytes = before = stats.bytes_in_use
    nr.matmul_fp8(a.T, b, out=out, out_dtype=nr.bfloat16)
    assert stats.peak_bytes - before <= a.nbytes + b.nbytes


def test_a_batch_is_one_launch(gpu):
    a = nr.ones((64, 128, 128), dtype=E4M3)
    before = nr.memory_stats(gpu)["launches"]
    nr.matmul_fp8(a, a.mT, scale_a=2.0)
    assert nr.memory_stats(gpu)["launches"] == before + 1


@pytest.mark.parametrize("dtype", [E4M3, nr.float32], ids=str)
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"b": np.ones((4, 5), E4M3)}, nr.ShapeError, r"\(2, 3\) and \(4, 5\)"),
        ({"b": np.ones((), E4M3)}, nr.ShapeError, "scalar"),
        ({"b": np.ones((3, 5), np.int8)}, nr.UnsupportedDTypeError, "int8"),
        ({"b": np.ones((3, 5), np.complex64)}, nr.UnsupportedDTypeError, "complex64"),
        ({"scale_a": np.ones(2)}, nr.ShapeError, r"scale_a.*\(2, 1\)"),
        ({"scale_b": np.ones((3, 5))}, nr.ShapeError, r"scale_b.*\(1, 5\)"),
        ({"scale_a": np.ones((7, 2, 1))}, nr.ShapeError, "scale_a"),
        ({"scale_a": float("nan")}, ValueError, "finite"),
        ({"scale_b": 1e300}, ValueError, "finite"),
        ({"scale_a": 1j}, nr.UnsupportedDTypeError, "real"),
        ({"scale_a": "2"}, TypeError, "numbers"),
        ({"bias": np.ones(4)}, nr.ShapeError, "bias"),
        ({"out_dtype": nr.float64}, nr.UnsupportedDTypeError, "out_dtype"),
        ({"out_dtype": E4M3}, nr.UnsupportedDTypeError, "out_dtype"),
        ({"out": np.ones((2, 5))}, TypeError, "out must be a Tensor"),
    ],
)
def test_bad_input(device, dtype, change, error, message):
    arguments = {"a": np.ones((2, 3), dtype), "b": np.ones((3, 5), dtype), **change}
    with pytest.raises(error, match=f"matmul_fp8.*{message}") as raised:
        nr.matmul_fp8(**arguments)
    assert isinstance(raised.value, nr.NumrpyError)


def test_cannot_quantize_by_zero(device):
    with pytest.raises(ValueError, match="scale_a = 0"):
        nr.matmul_fp8(nr.ones((2, 2)), nr.ones((2, 2)), scale_a=0)
