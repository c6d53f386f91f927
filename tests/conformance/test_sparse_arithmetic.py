"""Elementwise arithmetic, reductions and scalings of sparse arrays, against SciPy."""

import operator

import numpy as np
import pytest
import scipy.sparse as sp

import numrpy as nr
from tests.support.derivatives import check_derivatives
from tests.support.sparse import FORMATS, MATRICES, assert_same, ours, whole, with_row_lengths


def like(rng, theirs):
    rows, columns = theirs.shape
    return with_row_lengths(rng, rng.integers(0, 9, rows) * bool(columns), columns)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", MATRICES)
def test_two_sparse_arrays(device, rng, kind, format):
    s = MATRICES[kind](rng).asformat(format)
    t = like(rng, s)
    a, b = ours(s), ours(t)
    with nr.forbid_transfers():
        assert_same(nr.sparse.add(a, b), s + t, nnz=True)
        assert_same(nr.sparse.subtract(b, a), t - s, nnz=True)
        assert_same(nr.sparse.multiply(a, t), s * t, nnz=True)
        assert_same(a.maximum(b), s.maximum(t), format=False)
        assert_same(a != b, s != t, format=False, nnz=True)
        assert (a - a).nnz == 0
    in_both = np.logical_and(*[stored(x) for x in (s, t)])
    with np.errstate(all="ignore"):
        quotients = np.where(in_both, s.toarray() / t.toarray(), 0)
    got = nr.sparse.divide(a, b)
    np.testing.assert_allclose(got.toarray().numpy(), quotients, rtol=1e-6)
    assert got.nnz == in_both.sum()


def stored(theirs):
    mask = np.zeros(theirs.shape, bool)
    mask[theirs.tocoo().coords] = True
    return mask


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("wrap", [nr.asarray, np.asarray])
def test_with_dense_operands(device, rng, format, wrap):
    s = MATRICES["random"](rng).asformat(format)
    a = ours(s)
    for shape in [s.shape, (23,), (37, 1)]:
        d = whole(rng, shape)
        for function in (operator.add, operator.sub, operator.mul):
            assert_same(function(a, wrap(d)), function(s, d))
            assert_same(function(wrap(d), a), function(d, s))
        assert_same(a / wrap(2**d), s / 2**d)
    row, d = sp.csr_array(whole(rng, (1, 23))), whole(rng, (4, 1))
    assert_same(ours(row) * wrap(d), row * d)
    assert_same(a * ours(row), s * row, format=False)


def test_with_numbers(device, rng):
    s = MATRICES["random"](rng)
    a = ours(s)
    for function in [
        lambda x: np.float32(3) * x * 2 / 4,
        lambda x: sum([x, -x, x]),
        lambda x: 0 - abs(x),
        lambda x: x**2,
        lambda x: x > 1,
        lambda x: x.minimum(0),
        lambda x: x.astype(np.int32),
        lambda x: x.conj().sign(),
    ]:
        assert_same(function(a), function(s.copy()))
    assert_same(nr.asarray(2, nr.float32) * a, 2 * s)
    assert_same(nr.sparse.add_to_nonzeros(a, 5).toarray(), s.toarray() + 5 * stored(s))
    transpose = a.T
    a *= 2
    assert_same(transpose, 2 * s.T)


def test_methods_take_scipys_arguments(rng):
    s = MATRICES["random"](rng) / np.float32(8)
    s.sum_duplicates()
    a, out = ours(s), nr.ones(s.shape, s.dtype)
    names = "sin sinh tan ceil floor trunc arcsin arcsinh arctan arctanh rint deg2rad rad2deg"
    for name in names.split():
        got, expected = (getattr(x, name)().toarray() for x in (a, s))
        np.testing.assert_allclose(got, expected, rtol=1e-6)
    for function in [
        np.max,
        lambda x: x.dot(2),
        lambda x: x.astype(np.float64, "safe", False),
        lambda x: (-abs(x)).max(1, explicit=True),
        lambda x: abs(x[:1]).min(explicit=True),
    ]:
        assert_same(function(a), function(s))
    assert a.toarray("F").strides == s.toarray("F").strides
    assert (
        a.toarray(out=out) is out
        and out.tolist() == a.toarray("F").tolist() == s.toarray().tolist()
    )
    with pytest.raises(TypeError, match="safe"):
        a.astype(int, casting="safe")
    with pytest.raises(ValueError, match="out must be"):
        a.toarray(out=out[1:])


def test_a_result_without_zeros_is_refused(device):
    a = nr.sparse.eye_array(2, dtype=nr.float32)
    for call in (lambda: a + 1, lambda: 1 / a, lambda: a**0, lambda: a == a, lambda: a < 1):
        with pytest.raises(ValueError, match="toarray"):
            call()
    for other in (nr.sparse.eye_array(3, dtype=nr.float32), nr.ones(3, nr.float32)):
        for function in (operator.add, operator.mul, operator.truediv, operator.matmul):
            with pytest.raises(nr.ShapeError, match="sparse"):
                function(a, other)


@pytest.mark.hardware
def test_non_finite_values(device):
    a, b = nr.sparse.csr_array([[nr.inf, 0, 1]]), nr.sparse.csr_array([[0, nr.nan, 2]])
    assert_same(a * b, a.to_scipy() * b.to_scipy())
    z = nr.sparse.coo_array(([complex(nr.inf, 1), 1j], ([0, 0], [0, 0])))
    assert z.toarray().item() == z.sum(axis=1).item() == complex(nr.inf, 2)


@pytest.mark.hardware
@pytest.mark.parametrize(("dtype", "value"), [(nr.bool, True), (nr.int8, 100)])
def test_duplicates_sum_in_their_own_dtype(device, dtype, value):
    a = nr.sparse.csr_array(([value, value], [0, 0], [0, 2]), dtype=dtype)
    results = [a.sum(), a @ [1.0], (a * 1.0).sum(), (a @ nr.sparse.eye_array(1)).sum(), a[0, 0]]
    assert [x.item() for x in results] == [a.toarray().item()] * 5


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", ["random", "power-law", "no entries"])
def test_reductions(device, rng, kind, format):
    s = MATRICES[kind](rng).asformat(format)
    a, dense = ours(s), s.toarray()
    assert np.sum(a).item() == dense.sum()
    assert a.count_nonzero() == np.count_nonzero(dense)
    assert (a.max().item(), a.trace(1).item()) == (dense.max(), dense.trace(1))
    assert [x.tolist() for x in a.nonzero()] == [x.tolist() for x in dense.nonzero()]
    for axis in (None, 0, -1):
        assert_same(nr.sparse.sum(a, axis), dense.sum(axis))
        np.testing.assert_allclose(a.mean(axis).numpy(), dense.mean(axis), rtol=1e-6)
    for axis in (0, 1):
        out = nr.zeros(s.shape[1 - axis], nr.float32)
        assert a.sum(axis, out=out) is out and out.tolist() == dense.sum(axis).tolist()
        assert_same(nr.sparse.count_nonzero(a, axis), np.count_nonzero(dense, axis))
        assert_same(a.max(axis).toarray(), dense.max(axis))
    assert nr.sparse.csr_array(np.float32([[-1, -2], [-1, 0]])).max(1).data.tolist() == [-1]


@pytest.mark.parametrize("format", FORMATS)
def test_scaling(device, rng, format):
    s = MATRICES["random"](rng).asformat(format)
    r, c = ((10.0 ** rng.integers(-6, 6, size)).astype(np.float32) for size in s.shape)
    s.sum_duplicates()
    scaled = nr.sparse.scale_cols(nr.sparse.scale_rows(ours(s), r), c)
    dense = s.toarray() * r[:, None] * c
    assert_same(scaled, type(s)(dense))
    b, r, c = nr.sparse.equilibrate(scaled)
    b = b.toarray().numpy()
    np.testing.assert_allclose(b, dense * r.numpy()[:, None] * c.numpy(), rtol=1e-6)
    for axis in (0, 1):
        np.testing.assert_allclose(np.abs(b).max(axis), dense.any(axis), rtol=1e-6)
    with pytest.raises(nr.ShapeError, match="vector of 37"):
        nr.sparse.scale_rows(scaled, c)


FUNCTIONS = {
    "add": lambda a, b, x: nr.sparse.add(a, b),
    "subtract": lambda a, b, x: nr.sparse.subtract(a, a),
    "multiply": lambda a, b, x: nr.sparse.multiply(a, b) + a * x,
    "divide": lambda a, b, x: nr.sparse.divide(a, b),
    "add_to_nonzeros": lambda a, b, x: nr.sparse.add_to_nonzeros(a, x[0]),
    "sum": lambda a, b, x: nr.sparse.sum(a, axis=0) * a.diagonal(),
    "triangles": lambda a, b, x: nr.sparse.tril(a) - nr.sparse.triu(b),
    "kron": lambda a, b, x: nr.sparse.kron(a, nr.sparse.diags_array(x)),
    "scaling": lambda a, b, x: nr.sparse.scale_rows(nr.sparse.scale_cols(a, x), x),
    "equilibrate": lambda a, b, x: nr.sparse.equilibrate(a)[0],
    "indexing": lambda a, b, x: a[[2, 2, 0], 1:].tocsc(),
}


@pytest.mark.hardware
@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.wide
def test_derivatives(device, rng, name):
    a, b = (ours(with_row_lengths(rng, [3, 0, 4, 2], 4)) for _ in range(2))

    def f(left, right, x):
        matrices = [
            nr.sparse.csr_array((data, each.indices, each.indptr), each.shape)
            for data, each in [(left, a), (right, b)]
        ]
        result = FUNCTIONS[name](*matrices, x)
        return [result.toarray() if nr.sparse.issparse(result) else result]

    check_derivatives(rng, f, [nr.asarray(1 + rng.random(size)) for size in (9, 9, 4)])
