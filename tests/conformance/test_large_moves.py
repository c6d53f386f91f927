"""Scans, scatters and copies at the sizes where their kernels change method, and their memory."""

import numpy as np
import pytest

import numrpy as nr
from numrpy.backends.gpu import scatter
from numrpy.core.dispatch import clear_plans
from tests.conformance.cases.scans import factors, terms
from tests.support import values
from tests.support.compare import assert_same_bits
from tests.support.narrow import fitted


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", [nr.int8, nr.float32, nr.complex128], ids=str)
@pytest.mark.parametrize(
    "shape",
    [(11, 257), (13, 516), (5, 1500), (3, 4096), (3, 4097), (2, 32 * 8192), (1, 1057 * 8192 + 3)],
    ids=str,
)
def test_scans_of_long_lines(device, rng, dtype, shape):
    x = terms(rng, shape, dtype)
    expected = np.cumsum(x, axis=1)
    for layout in ("contiguous", "reversed"):
        np.testing.assert_array_equal(nr.cumsum(values.LAYOUTS[layout](x), 1).numpy(), expected)
    x = factors(rng, shape, dtype)
    np.testing.assert_array_equal(nr.cumprod(x, 1).numpy(), np.cumprod(x, 1))


@pytest.mark.hardware
def test_a_long_float_scan_is_repeatable_and_does_not_drift(gpu, rng):
    x = rng.random(2**24, np.float32)
    tensor = nr.asarray(x)
    first = tensor.cumsum()
    assert all(nr.array_equal(first, tensor.cumsum()) for _ in range(20))
    np.testing.assert_allclose(first.numpy(), x.cumsum(dtype=np.float64), rtol=1e-6)


def test_a_scan_keeps_negative_zero(device):
    assert nr.signbit(nr.full(20_000, -0.0, dtype=nr.float32).cumsum()).all()


@pytest.mark.parametrize("order", ["random", "ascending", "mixed"])
def test_the_last_value_wins_in_every_window(gpu, rng, monkeypatch, order):
    monkeypatch.setattr(scatter, "_WINDOW_BYTES", 1 << 16)
    clear_plans()
    size = 100_003
    indices = fitted(rng.integers(size, size=size + 5000))
    indices[: {"random": 0, "ascending": None, "mixed": 30_000}[order]].sort()
    new, expected = values.moderate(rng, indices.size, nr.float32), np.zeros((size, 2), np.float32)
    x = nr.asarray(expected)
    x[nr.asarray(indices), 1], expected[indices, 1] = nr.asarray(new)[::-1], new[::-1].copy()
    assert_same_bits(x, expected)
    clear_plans()


@pytest.mark.parametrize("dtype", values.ONE_OF_EACH_SIZE, ids=str)
@pytest.mark.parametrize("shape", [(2, 132, 260), (301, 223)], ids=str)
def test_transposed_copies(device, rng, dtype, shape):
    x = values.moderate(rng, shape, dtype)
    assert_same_bits(nr.asarray(x).mT.copy(), x.mT)


def test_a_transposed_result_with_ragged_packs(device, rng):
    x = values.moderate(rng, (304, 224), nr.uint8)
    expected, out = np.ones((224, 304), np.uint8), nr.ones((224, 304), dtype=nr.uint8)
    nr.add(nr.asarray(x)[:301, :222].T, 3, out=out[:222, :301])
    expected[:222, :301] = x[:301, :222].T + 3
    assert_same_bits(out, expected)


def held(work, *operands):
    """The most bytes that the work holds at once, its result included."""
    stats = operands[0].runtime.stats
    before = stats.peak_bytes = stats.bytes_in_use
    work(*operands)
    return stats.peak_bytes - before


def store(x, indices):
    x[indices] = indices.view(nr.float32)


@pytest.mark.parametrize(
    ("work", "multiple"),
    [
        (lambda x, indices: x[indices], 1),
        (store, 2),
        (lambda x, _: x.cumsum(), 1),
        (lambda x, _: x.reshape(-1, 256).T.copy(), 1),
        (lambda x, _: nr.concat([x, x]), 2),
    ],
    ids=["gather", "scatter", "scan", "transpose", "concat"],
)
def test_memory_is_in_proportion_to_the_data(device, work, multiple):
    for size in (2**16, 10 * 2**16):
        x, indices = nr.ones(size, dtype=nr.float32), nr.arange(size, dtype=nr.int32)
        assert held(work, x, indices) <= 1.1 * multiple * x.nbytes


def test_broadcasting_never_copies(device):
    row, matrix = nr.ones(512, dtype=nr.float32), nr.ones((512, 512), dtype=nr.float32)
    assert held(lambda x: nr.broadcast_arrays(x, matrix), row) == 0
    assert held(lambda x: nr.add(x, x[:, None], out=matrix), row) == 0
    assert held(lambda x: x * matrix, row) == matrix.nbytes
    assert held(lambda x: nr.broadcast_to(x, matrix.shape).sum(1), row) < matrix.nbytes / 50
    assert held(lambda x: nr.broadcast_to(x, (2**30, 512))[[5, 2**29]], row) < matrix.nbytes / 50


@pytest.mark.parametrize("dtype", values.ONE_OF_EACH_SIZE, ids=str)
def test_many_parts_share_launches(device, rng, dtype):
    parts = [values.moderate(rng, (3, i % 4, 5), dtype) for i in range(90)]
    tensors = [nr.asarray(part) for part in parts]
    tensors[41] = values.LAYOUTS["reversed"](parts[41])
    before = nr.memory_stats(device)["launches"]
    got = nr.concat(tensors, axis=1)
    assert nr.memory_stats(device)["launches"] - before <= 12
    assert_same_bits(got, np.concatenate(parts, axis=1))


@pytest.mark.parametrize(
    "size", [(3, 5, 2), (70, 1000, 36), (33, 301, 35), (8, 140_000, 20)], ids=str
)
def test_int8_products_are_exact_in_int32(device, rng, size):
    m, k, n = size
    a, b = (rng.integers(-128, 128, shape, dtype=np.int8) for shape in ((2, m, k), (k, n)))
    a[0, 0], b[:, 0] = -128, -128  # the longest sum wraps, as NumPy's does
    expected = (a.astype(np.float64) @ b).astype(np.int64).astype(np.int32)
    for layout in ("contiguous", "transposed"):
        assert_same_bits(nr.matmul(*map(values.LAYOUTS[layout], (a, b)), dtype=nr.int32), expected)


def test_a_product_in_a_chosen_dtype(device):
    a = nr.full((2, 2), 200, dtype=nr.uint8)
    assert (a @ a)[0, 0].item() == 80000 % 256
    assert nr.matmul(a, a, dtype=nr.float32)[0, 0].item() == 80000
    assert np.matmul(a, a, dtype=np.int32).tolist() == [[80000] * 2] * 2
    with pytest.raises(nr.UnsupportedDTypeError, match=r"matmul: .*float.* int32"):
        nr.matmul(a, nr.ones((2, 2)), dtype=nr.int32)
