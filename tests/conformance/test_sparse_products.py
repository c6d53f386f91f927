"""Sparse products, against SciPy: values, balance, derivatives, graphs and memory."""

import operator

import numpy as np
import pytest
import scipy.sparse as sp

import numrpy as nr
from numrpy.sparse import ops, sparse_products
from tests.support import values
from tests.support.derivatives import check_batching, check_derivatives
from tests.support.sparse import (
    FORMATS,
    MATRICES,
    assert_same,
    ours,
    poisson,
    whole,
    with_row_lengths,
)

hardware = pytest.mark.hardware
# One of each kind of sum.
DTYPES = [nr.bool, nr.int8, nr.uint64, nr.float8_e4m3fn, nr.bfloat16, nr.complex64, nr.complex128]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", MATRICES)
def test_with_dense(device, rng, kind, format):
    s = MATRICES[kind](rng).asformat(format)
    a, dense, (rows, columns) = ours(s), s.toarray(), s.shape
    with nr.forbid_transfers():
        for width in [(), (1,), (5,), (0,)]:
            x, y = whole(rng, (columns, *width)), whole(rng, (*width, rows))
            assert_same(nr.sparse.matmul(a, nr.asarray(x)), dense @ x)
            assert_same(y @ a, y @ dense)
        x, y = whole(rng, (2, columns, 3)), whole(rng, (2, 3, rows))
        assert_same(a @ x, dense @ x)
        assert_same(nr.asarray(y) @ a, y @ dense)


ROW_LENGTHS = {
    "one long row": [0, 3, 40_000, 0, 2],
    "mostly empty": [0] * 5000 + [3000] + [0] * 5000 + [1, 0],
    "short rows": [0, 16, 5, 1, 0, 9] * 900,
    "rows as long as the slack": [64] * 100,
    "every length": list(range(200)),
    "whole tiles": [size + step for size in (1344, 832, 16) for step in (-1, -1, 0, 64, 65)],
}


@pytest.mark.parametrize("lengths", ROW_LENGTHS)
@pytest.mark.parametrize("width", [(), (3,), (40,)])
def test_uneven_rows(device, rng, lengths, width):
    s = with_row_lengths(rng, ROW_LENGTHS[lengths], 50)
    x = whole(rng, (50, *width))
    assert_same(ours(s) @ x, s @ x)


@hardware
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(device, rng, dtype):
    s = with_row_lengths(rng, [5, 0, 4000, *range(30)], 5000, np.complex128)
    s.sum_duplicates()
    wide = np.complex128 if dtype in values.COMPLEX else np.int64
    data, x = whole(rng, s.nnz, dtype), whole(rng, (5000, 6), dtype)
    s.data = data.astype(wide)
    a = nr.sparse.csr_array((data, s.indices, s.indptr), s.shape)
    result = nr.multiply(data[:1], data[:1]).dtype
    for got, expected in [
        (a @ x, s @ x.astype(wide)),
        (a @ x[:, 0], s @ x[:, 0].astype(wide)),
        (x[:33].T @ a, x[:33].T.astype(wide) @ s),
        ((a @ a.T).toarray(), (s @ s.T).toarray()),
        ((a + a[::-1]).toarray(), (s + s[::-1]).toarray()),
    ]:
        assert got.dtype == result
        assert_same(got, expected.astype(result))


@hardware
@pytest.mark.parametrize("layout", values.LAYOUTS)
@pytest.mark.wide
def test_layouts(device, rng, layout):
    s, place = MATRICES["power-law"](rng), values.LAYOUTS[layout]
    a = nr.sparse.csr_array(tuple(map(place, (s.data, s.indices, s.indptr))), s.shape)
    for shape in [(60,), (60, 1), (60, 8)]:
        x = place(whole(rng, shape, np.float64))
        assert_same(a @ x, a.to_scipy() @ x.numpy())


@hardware
@pytest.mark.parametrize("kind", ["uniform", "power-law", "PDE"])
def test_large_products_meet_their_bound_and_repeat(device, rng, kind):
    lengths = np.minimum(rng.zipf(1.9, 90_000), 300_000) if kind == "power-law" else [11] * 90_000
    s = poisson(300) if kind == "PDE" else with_row_lengths(rng, lengths, 90_000)
    s.data = rng.standard_normal(s.nnz, np.float32)
    a = ours(s)
    for width in [(), (12,)]:
        x = rng.standard_normal((90_000, *width), np.float32)
        for matrix, theirs in [(a, s), (a.T, s.T)]:
            got, exact = (matrix @ x).numpy(), theirs @ x.astype(np.float64)
            sizes = type(theirs)((np.abs(s.data), s.indices, s.indptr), theirs.shape) @ np.abs(x)
            assert (np.abs(got - exact) <= 2e-6 * sizes).all()
            assert_same(matrix @ x, got)


def test_only_stored_values_meet_a_nan(device):
    a = nr.sparse.csr_array(np.float32([[1, 0], [0, 1], [0, 0], [2, 0]]))
    assert_same(a @ np.float32([3, np.nan]), np.float32([3, np.nan, 0, 6]))


def test_bad_indices_stay_in_bounds(gpu):
    """As if another library had ignored that they are read-only."""
    indices = nr.asarray([2**31 - 1, -5, 1] * 1000, nr.int32)
    data = nr.ones(3000, nr.float32)
    for width in [(), (5,)]:
        x = nr.ones((2, *width), nr.float32)
        good = ops.product(nr.asarray([0, 3000], nr.int32), indices, data, x)
        assert (good.numpy() == 3000).all()
        bad = ops.product(nr.asarray([0, 2**30, -7, 3000], nr.int32), indices, data, x)
        assert bad.numpy().shape == (3, *width)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", MATRICES)
def test_with_sparse(device, rng, kind, format):
    s = MATRICES[kind](rng).asformat(format)
    a, t = ours(s), with_row_lengths(rng, rng.integers(0, 4, s.shape[1]), 9)
    with nr.forbid_transfers():
        assert_same(a @ ours(t), s @ t, nnz=True)
        assert_same(a.T @ a, s.T @ s, nnz=True)


@hardware
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_sums_and_products_of_uneven_rows(device, rng, dtype):
    lengths = np.minimum(rng.zipf(1.6, (2, 1200)) - 1, 3000)
    s, t = (with_row_lengths(rng, each, 1200, dtype) for each in lengths)
    a, b = ours(s), ours(t)
    b.sum_duplicates()
    b.data = nr.stack([b.data, b.data], axis=1)[:, 1]
    for function in (operator.add, operator.sub, operator.matmul):
        assert_same(function(a, b), function(s, t), nnz=True)
    assert_same(a + b.real.astype(nr.int8), s + t.real.astype(np.int8), nnz=True)
    assert (a - ours(s)).nnz == (a[:, :0] @ b[:0]).nnz == 0


@hardware
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_sum_keeps_infinities_and_tiny_values(device, dtype):
    tiny = np.finfo(dtype).smallest_normal / (1 if device == "webgpu" else 4)
    s = sp.csr_array(np.array([[np.inf, 0, tiny, 2], [0, 0, 0, -np.inf]], dtype))
    t = sp.csr_array(np.array([[0, np.inf, 0, 2], [tiny, 0, 0, 1]], dtype))
    for function in (operator.add, operator.sub):
        got, expected = function(ours(s), ours(t)).data.numpy(), function(s, t).data
        np.testing.assert_array_equal([got.real, got.imag], [expected.real, expected.imag])


def test_terms_exist_a_block_at_a_time(gpu, rng, monkeypatch):
    monkeypatch.setattr(sparse_products, "BLOCK_TERMS", 1)
    dense = whole(rng, (40, 40))
    a = nr.sparse.csr_array(dense)
    assert len(sparse_products._row_cuts(a, a)) > 10
    assert_same((a @ a).toarray(), dense @ dense)


@hardware
def test_nothing_is_dense_or_visits_the_host(gpu):
    a, x = ours(poisson(500)), nr.ones(250_000, nr.float32)
    before = nr.memory_stats(gpu)
    results = [a @ x, x @ a, a @ a, a + a.T, a.tocoo().tocsc(), a[::2, 5:], a.diagonal(), a.sum(0)]
    after = nr.memory_stats(gpu)
    assert after["bytes_to_host"] - before["bytes_to_host"] < 1000
    assert after["bytes_in_use"] - before["bytes_in_use"] < 12 * a.nbytes
    assert results[2].nnz == (poisson(500) @ poisson(500)).nnz


def with_data(a, data):
    indices = (a.coords,) if a.format == "coo" else (a.indices, a.indptr)
    return type(a)((data, *indices), a.shape)


@hardware
@pytest.mark.parametrize(
    ("format", "dtype"), [("csr", nr.complex128), ("csc", nr.complex128), ("coo", nr.float64)]
)
@pytest.mark.parametrize("width", [(), (3,), "sparse"])
def test_derivatives(device, rng, width, format, dtype):
    a = ours(with_row_lengths(rng, [3, 0, 6, 1, 2], 4).asformat(format))
    b = ours(with_row_lengths(rng, [2, 3, 0, 2], 3))

    def f(data, x):
        if width == "sparse":
            return [(with_data(a, data) @ with_data(b, x)).toarray()]
        return [with_data(a, data) @ x]

    shapes = (a.nnz,), (b.nnz,) if width == "sparse" else (4, *width)
    xs = [nr.asarray(values.moderate(rng, shape, dtype)) for shape in shapes]
    check_derivatives(rng, f, xs)
    check_batching(rng, f, xs)


@pytest.mark.parametrize("width", [(), (5,), (40,)])
def test_backward(device, rng, width):
    s = MATRICES["power-law"](rng)
    a, x, g = ours(s), whole(rng, (60, *width)), whole(rng, (90, *width))
    tracked = nr.asarray(x)
    a.data.requires_grad = tracked.requires_grad = True
    (a @ tracked).backward(g)
    assert_same(tracked.grad, s.T @ g)
    assert_same(a.data.grad, (g.reshape(90, -1) @ x.reshape(60, -1).T)[s.tocoo().coords])


def test_a_stored_zero_keeps_its_gradient(device):
    a = nr.sparse.eye_array(2, dtype=nr.float32)
    gradient = nr.autograd.grad(lambda data: (with_data(a, data) @ a + a.T * 0).sum())
    assert gradient(nr.zeros(2, nr.float32)).tolist() == [1, 1]


@pytest.mark.parametrize("format", FORMATS)
def test_in_a_graph(device, rng, format):
    s = MATRICES["power-law"](rng).asformat(format)
    a, x = ours(s), whole(rng, 60)
    graph = nr.capture(lambda data, x: with_data(a, data) @ x @ a, a.data * 0, nr.asarray(x * 0))
    expected = (s @ x).astype(np.float64) @ s
    np.testing.assert_allclose(graph(a.data, x).numpy(), expected, rtol=1e-5)
    np.testing.assert_allclose((a @ x @ a).numpy(), expected, rtol=1e-5)


def test_a_gradient_in_a_graph(device, rng):
    s = MATRICES["random"](rng)
    a, x = ours(s), whole(rng, 23)
    gradient = nr.autograd.grad(lambda x: ((a * x) @ x + a @ x).sum())
    assert_same(nr.capture(gradient, nr.asarray(x * 0))(x), s.toarray().sum(0) * (2 * x + 1))
