"""Constructing, converting, indexing and storing sparse arrays, against SciPy."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import numrpy as nr
from numrpy.sparse.pickling import restore
from tests.support.sparse import FORMATS, MATRICES, assert_same, ours, whole

SAMPLE = Path(__file__).parents[1] / "samples" / "sparse_v1.pickle"
each_format = pytest.mark.parametrize("format", FORMATS)


@each_format
@pytest.mark.parametrize("kind", MATRICES)
def test_conversions(device, rng, kind, format):
    theirs = MATRICES[kind](rng).asformat(format)
    a, dense = ours(theirs), theirs.toarray()
    assert nr.sparse.issparse(a) and (a.dtype, a.ndim) == (nr.float32, 2)
    assert a.density == theirs.nnz / max(dense.size, 1)
    with nr.forbid_transfers():
        assert_same(a, theirs, nnz=True)
        assert_same(a.toarray(), dense)
        assert_same(type(a)(nr.asarray(dense)), type(theirs)(dense), nnz=True)
        for target in FORMATS:
            assert_same(a.asformat(target), theirs.asformat(target), nnz=True)
            assert_same(a.T.asformat(target), theirs.T.asformat(target), nnz=True)
        for k in (0, 2, -3, 100):
            assert_same(a.diagonal(k), dense.diagonal(k))
            assert_same(nr.sparse.tril(a, k), sp.tril(theirs, k))
            assert_same(nr.sparse.triu(a, k, "csr"), sp.triu(theirs, k, "csr"))
    assert a.on("cpu").on(device).data.tolist() == theirs.data.tolist()


@each_format
@pytest.mark.parametrize("turned", [False, True])
def test_tidying_in_place(device, rng, format, turned):
    theirs = MATRICES["random"](rng).asformat(format)
    a, theirs = (ours(theirs).T, theirs.T) if turned else (ours(theirs), theirs)
    before = a.copy()
    assert not a.has_canonical_format and a.sorted_indices().has_sorted_indices
    for each in (a, theirs):
        each.sum_duplicates()
        each.eliminate_zeros()
    assert a.has_canonical_format and not before.has_canonical_format
    for name in ("data", *(("row", "col") if a.format == "coo" else ("indptr", "indices"))):
        assert getattr(a, name).tolist() == getattr(theirs, name).tolist()
    assert_same(before, theirs)


@each_format
def test_constructors(device, format):
    make, reference = (getattr(each, f"{format}_array") for each in (nr.sparse, sp))
    triplets = [1.0, 2.0, 4.0], ([2, 0, 2], [1, 3, 1])
    for args in [(triplets,), (triplets, (5, 6)), ((2, 3),), ([[0, 1], [2, 0]],)]:
        assert_same(make(*args, dtype=nr.float32), reference(*args), nnz=True)
    assert_same(make(([], ([], [])), shape=(2, 2)), reference((2, 2)))
    assert_same(make(sp.eye_array(3, dtype=np.float32)), reference(np.eye(3)))
    assert_same(make(sp.csr_matrix(np.eye(3, dtype=np.float32))), reference(np.eye(3)))
    assert make([[1.5]], dtype=nr.float32).nbytes == (12 if format == "coo" else 16)


def test_data_is_shared_only_with_tensors(device):
    data, indices = nr.ones(2, nr.float32), nr.asarray([1, 0], nr.int32)
    shared, copied = (nr.sparse.csr_array((data, indices, [0, 2]), copy=c) for c in (False, True))
    converted = shared.tocsc()
    data[0], indices[0] = 5, 10**9
    assert shared.T.toarray().tolist() == [[1], [5]]
    assert copied.toarray().tolist() == converted.toarray().tolist() == [[1, 1]]
    theirs = sp.csr_array((np.float32([1, 2]), [1, 0], [0, 2]))
    a = nr.sparse.csr_array(theirs)
    theirs.sort_indices()
    a.to_scipy().sort_indices()
    assert a.toarray().tolist() == [[2, 1]]
    a.data = nr.asarray([7, 8], nr.float32)
    assert a.toarray().tolist() == [[8, 7]]
    with pytest.raises(nr.ShapeError, match="one for each"):
        a.data = [1.0]


def test_indices_cannot_be_written(device):
    a = nr.sparse.eye_array(3, dtype=nr.float32)
    for indices in (a.indices, a.indptr, a.indices[1:], *a.tocoo().coords):
        with pytest.raises(ValueError, match="read-only"):
            indices[0] = 10**9
    with pytest.raises(TypeError, match="structure"):
        a[0, 1] = 1


@pytest.mark.parametrize(
    ("source", "shape", "error", "message"),
    [
        (([1, 2], [0, 3], [0, 2]), (1, 3), ValueError, "indices holds 3"),
        (([1, 2], [0, -1], [0, 2]), None, ValueError, "indices holds -1"),
        (([1, 2], [0, 2**32], [0, 2]), (1, 3), ValueError, "holds 4294967296"),
        (([1, 2], [0, 1], [0, 2, 1, 2]), None, ValueError, "indptr decreases"),
        (([1, 2], [0, 1], [1, 2]), None, ValueError, "from 1 to 2"),
        (([1, 2], [0, 1], [0, 3]), None, ValueError, "from 0 to 3"),
        (([1, 2], [0, 1], [0, 2]), (2, 2), nr.ShapeError, "needs 3"),
        (([1, 2], [0], [0, 2]), None, nr.ShapeError, "indices has 1"),
        (([1, 2], [0.0, 1.0], [0, 2]), None, TypeError, "integers"),
        (([1], ([2], [0])), (2, 2), ValueError, "row holds 2"),
        (([1], ([0], [0, 1])), None, nr.ShapeError, "col has 2"),
        (([1], ([0],)), (2, 2), ValueError, "one vector for each axis"),
        (([[1]], ([0], [0])), None, nr.ShapeError, "data has shape"),
        (([], ([], [])), None, nr.ShapeError, "pass shape"),
        ([[1]], (2, 2), nr.ShapeError, "omit shape"),
        ((2, 2, 2), None, nr.ShapeError, "one or two axes"),
        ((2, -1), None, ValueError, "-1"),
    ],
)
def test_inconsistent_input_is_refused(device, source, shape, error, message):
    with pytest.raises(error, match=message):
        nr.sparse.csr_array(source, shape)


def test_it_is_never_dense_by_accident(device):
    a = nr.sparse.eye_array(2, dtype=nr.float32)
    for convert in (np.asarray, nr.asarray, nr.exp, len, bool):
        with pytest.raises(TypeError, match="sparse"):
            convert(a)


def test_has_full_diagonal(device):
    def has(rows, columns):
        entries = nr.zeros(len(rows), nr.float32), (rows, columns)
        return nr.sparse.coo_array(entries, (2, 3)).has_full_diagonal

    assert has([1, 0], [1, 0]) and not has([0, 0, 1], [0, 0, 2])


@pytest.mark.hardware
@pytest.mark.wide
def test_a_huge_shape_costs_no_memory(device):
    size = 2**40
    a = nr.sparse.coo_array(([1.0, 2.0, 4.0], ([size - 1, 5, size - 1], [7, size - 2, 7])))
    a.sum_duplicates()
    assert (a.shape, a.row.tolist(), a.data.tolist()) == ((size, size - 1), [5, size - 1], [2, 5])
    wide = nr.sparse.csr_array(([2.0, 3.0], [size - 1, 0], [0, 2]))
    assert (wide + wide)[0, -1].item() == 4
    assert (nr.sparse.csr_array([[2.0]]) @ wide)[:, -2:].toarray().tolist() == [[0, 4]]


KEYS = [
    *np.s_[3, -1, 2:9, ::-2, 5:2, [4, 0, 4, -2], [], ...],
    np.arange(37) % 3 == 0,
    *[np.s_[:, each] for each in np.s_[4, 3:11, 20:2:-3, ::5, 9:9, [7, 7, -1, 0], []]],
    np.s_[..., np.arange(23) > 15],
    np.s_[2:30:4, 1:-1],
    np.s_[[5, 1], 2:],
    np.s_[4, 2:],
    np.s_[4, [1, 0]],
    np.s_[[3, 4, 5], -2],
    np.s_[[1, 2, 36], [0, -1, 5]],
    np.ix_(*np.int32([[3, 1, 1], [22, 0, 5]])),
    tuple(np.indices((37, 23), np.int32)),
]


@each_format
def test_indexing(device, rng, format):
    theirs = MATRICES["random"](rng).asformat(format)
    a, dense = ours(theirs), theirs.toarray()
    for key in KEYS:
        got = a[key]
        assert_same(got.toarray() if nr.sparse.issparse(got) else got, dense[key])
        assert getattr(got, "format", format) == format or got.ndim == 1
        assert not nr.shares_memory(getattr(got, "data", got), a.data)
    for row, column in [*np.argwhere(dense)[:2], (0, 0), (-1, -1)]:
        assert a[row, column].item() == dense[row, column]
    assert [row.toarray().tolist() for row in a[:2]] == dense[:2].tolist()
    for key in np.s_[37, (0, -24), [37], (0, 0, 0), [0.5], [True], None, ([0, 1], [0, 1, 2])]:
        with pytest.raises(IndexError):
            a[key]


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_vectors(device, rng, format):
    dense, matrix = whole(rng, 23), MATRICES["random"](rng)
    v, a = getattr(nr.sparse, f"{format}_array")(dense), ours(matrix)
    assert (v.shape, v.T.shape, len(v.coords)) == ((23,), (23,), 1)
    assert_same((v + 2 * v)[3:].toarray(), 3 * dense[3:])
    assert_same((a @ v).toarray(), matrix @ dense)
    assert_same((v @ a.T).toarray(), matrix @ dense)
    assert_same(v @ matrix.toarray().T, matrix @ dense)
    assert_same(matrix.toarray() @ v, matrix @ dense)
    assert (v @ v).item() == (v @ dense).item() == dense @ dense
    assert (v.sum(axis=0).item(), v[2].item()) == (dense.sum(), dense[2])
    assert_same(pickle.loads(pickle.dumps(v)), v.to_scipy())


def test_diagonal_matrices(device, rng):
    for shape, k in [((4,), 0), ((3, 5), 1), ((5, 3), -3), ((0,), 0), ((2,), 2)]:
        got = nr.sparse.eye_array(*shape, k=k, dtype=nr.float32)
        assert_same(got, sp.eye_array(*shape, k=k, format="csr"), nnz=True)
    for diagonals, options in [
        (np.float32([1, 0, 3]), {}),
        (np.float32([1, 2]), {"offsets": -2}),
        (np.float32([-1, 2, -3]), {"offsets": [1, 0, -1], "shape": (5, 4)}),
        ([np.float32([1, 2]), np.float32([3, 4, 5])], {"offsets": [1, 0]}),
    ]:
        got = nr.sparse.diags_array(diagonals, **options, format="csc")
        assert_same(got, sp.diags_array(diagonals, **options, format="csc"), nnz=True)
    for offsets, message in [([0], "own offset"), ([0, 0], "own offset"), ([0, 9], "outside")]:
        with pytest.raises(ValueError, match=message):
            nr.sparse.diags_array([[1, 2, 3], [4, 5, 6]], offsets=offsets)
    with pytest.raises(nr.ShapeError, match="needs 3"):
        nr.sparse.diags_array([1, 2], shape=(3, 3))


@pytest.mark.parametrize("kind", ["random", "no entries", "no rows"])
def test_kron(device, rng, kind):
    theirs, dense = MATRICES[kind](rng), whole(rng, (2, 3))
    assert_same(nr.sparse.kron(ours(theirs).T, dense), sp.kron(theirs.T, dense, "coo"))
    assert_same(nr.sparse.kron(dense, theirs, "csr"), sp.kron(dense, theirs, "csr"))


def test_a_bound_namespace_moves_sparse_arrays(gpu):
    with nr.device("cpu"):
        a, bound = nr.sparse.eye_array(2, dtype=nr.float32), nr.Tensor.on(gpu).sparse
        results = [
            bound.matmul(a, nr.ones(2, nr.float32)),
            bound.coo_array(a),
            bound.csr_array(a.to_scipy()),
            bound.eye_array(2, dtype=nr.float32),
            bound.matmul_24(
                nr.ones(4, nr.float32), nr.sparse.prune_24(nr.eye(4, dtype=nr.float32))
            ),
        ]
    assert {each.device for each in results} == {gpu}
    for other in (a, nr.ones(2, nr.float32, device="cpu")):
        with pytest.raises(nr.DeviceMismatchError):
            a.on(gpu) @ other


@each_format
def test_pickles(device, rng, format):
    theirs = MATRICES["random"](rng).asformat(format).T
    a = ours(theirs.T).T
    for again in (pickle.loads(pickle.dumps(a)), copy.deepcopy(a)):
        assert_same(again, theirs, nnz=True)
        assert not nr.shares_memory(again.data, a.data)


def test_version_1_opens():
    loaded = pickle.loads(SAMPLE.read_bytes())
    assert [type(a).__name__ for a in loaded] == ["csr_array", "csc_array", "coo_array", "Sparse24"]
    assert all(a.toarray().tolist() == [[0, 1, 0, 2], [3, 0, 0, 0]] for a in loaded)


def test_newer_and_damaged_pickles_are_refused():
    with pytest.raises(nr.FormatError, match="version 2"):
        restore(2)
    with pytest.raises(ValueError, match="holds 9"):
        restore(1, "csr", (1, 2), nr.ones(1), nr.asarray([9]), nr.asarray([0, 1]))
