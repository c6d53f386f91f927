"""2:4 structured sparsity, against masked dense matrices."""

import pickle

import numpy as np
import pytest

import numrpy as nr
from numrpy.sparse import two_of_four
from tests.support import values
from tests.support.derivatives import check_derivatives
from tests.support.sparse import assert_same, whole

DTYPES = [
    nr.float32,
    *[
        pytest.param(dtype, marks=pytest.mark.hardware)
        for dtype in (nr.bfloat16, nr.float8_e4m3fn, nr.int32, nr.complex64)
    ],
]


def masked(w):
    quads = w.reshape(-1, 4).copy()
    dropped = np.argsort(-np.abs(quads.astype(np.complex128)), axis=1, kind="stable")[:, 2:]
    np.put_along_axis(quads, dropped, 0, axis=1)
    return quads.reshape(w.shape)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(5, 44), (37, 2112), (0, 8), (3, 0)])
def test_prune_and_multiply(device, rng, shape, dtype):
    w = whole(rng, shape, dtype)
    if dtype == nr.complex64:  # magnitudes that tie must tie exactly
        w = (w.real * 1j).astype(dtype)
    with nr.forbid_transfers():
        pruned, expected = nr.sparse.prune_24(w), masked(w)
        again = nr.sparse.Sparse24(pruned.values, pruned.metadata)
    assert (pruned.shape, pruned.dtype, pruned.values.size) == (shape, dtype, w.size // 2)
    for each in (pruned, again, pickle.loads(pickle.dumps(pruned)), pruned.on("cpu").on(device)):
        assert_same(each.toarray(), expected)
    wide = np.result_type(np.float64, np.complex64 if dtype == nr.complex64 else np.float64)
    for batch in [(), (3,), (2, 20), (0,)]:
        x = whole(rng, (*batch, shape[1]), dtype)
        got = nr.sparse.matmul_24(x, pruned)
        assert got.dtype == (nr.float32 if dtype == nr.float8_e4m3fn else dtype)
        assert_same(got, (x.astype(wide) @ expected.astype(wide).T).astype(got.dtype))


def test_blocks_of_rows(device, rng, monkeypatch):
    monkeypatch.setattr(two_of_four, "_BLOCK", 100)
    w, x = whole(rng, (5, 44)), whole(rng, (40, 44))
    assert_same(nr.sparse.matmul_24(x, nr.sparse.prune_24(w)), x @ masked(w).T)


def test_the_stored_layout(device):
    pruned = nr.sparse.prune_24(np.float32([[0, 0, 1, 2, 3, 0, np.nan, 1]]))
    assert pruned.metadata.tolist() == [[0b10_00_11_10]]
    assert_same(pruned.values, np.float32([[1, 2, 3, np.nan]]))
    assert pruned.nbytes == 20


def test_bad_input_is_refused(device):
    kept, w = np.float32([[1, 2]]), nr.sparse.prune_24(np.float32([[1, 2, 3, 4]]))
    for call, error, message in [
        (lambda: nr.sparse.prune_24(kept), nr.ShapeError, "multiple of 4"),
        (lambda: nr.sparse.Sparse24(kept, np.uint32([[0b0101]])), ValueError, "not after"),
        (lambda: nr.sparse.Sparse24(kept, np.uint32([[4, 4]])), nr.ShapeError, "do not fit"),
        (lambda: nr.sparse.Sparse24(kept, np.int32([[4]])), TypeError, "uint32"),
        (lambda: nr.sparse.matmul_24(kept, w), nr.ShapeError, "last axes"),
        (lambda: nr.sparse.matmul_24(kept, kept), TypeError, "prune_24"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.hardware
@pytest.mark.wide
def test_derivatives(device, rng):
    xs = [nr.asarray(values.moderate(rng, shape, nr.float64)) for shape in [(3, 8), (2, 8)]]
    check_derivatives(rng, lambda x, w: [nr.sparse.matmul_24(x, nr.sparse.prune_24(w))], xs)
