"""The GPUs' sparse kernels at each threshold of their tiles and paths, against SciPy.

The values are small whole numbers, so every sum is exact.
"""

import numpy as np
import pytest
import scipy.sparse as sp

import numrpy as nr
from numrpy.backends.gpu import sparse as planners
from numrpy.sparse import ops
from tests.support.sparse import assert_same, ours, whole, with_row_lengths

hardware = pytest.mark.hardware
WIDER = [pytest.param(dtype, marks=hardware) for dtype in (np.float64, np.complex128, np.int8)]


def lengths_at_cuts(stride, slack):
    """Rows that start just before, at and after a cut, and end likewise at a cut or the slack."""
    lengths, steps = [], 0
    for depth in (0, 1, slack - 1, slack, slack + 1, stride - 1):
        for length in sorted(
            {0, slack, slack + 1, *(depth + k for k in (0, 1, stride, 3 * stride))}
        ):
            for less in (0, 1)[: length + 1]:
                filler = (-depth - steps - 1) % stride
                lengths += [filler, length - less]
                steps += filler + length - less + 2
    return lengths


@pytest.mark.parametrize("dtype", [np.float32, *WIDER])
@pytest.mark.parametrize("width", [(), (2,)])
def test_rows_that_start_and_end_at_each_cut(gpu, rng, width, dtype):
    items = planners._VECTOR_ITEMS[nr.empty(0).runtime.backend][max(np.dtype(dtype).itemsize, 4)]
    slack = 16 if width else planners._VECTOR_SLACK
    stride = 16 if width else planners._VECTOR_THREADS * items - slack
    lengths = lengths_at_cuts(stride, slack)
    short = [*rng.choice([0, slack - 1, slack], 700), *[0] * (2 * stride)]
    for each in (lengths, short, [stride - 1], [stride], [stride + slack + 1], [0] * stride + [1]):
        s, x = with_row_lengths(rng, each, 50, dtype), whole(rng, (50, *width), dtype)
        assert_same(ours(s) @ x, s @ x)


@hardware
@pytest.mark.parametrize("width", [2, 4, 5, 31, 32, 33, 65, 1025, 4096, 4097])
def test_widths_of_the_product_and_its_gradient(gpu, rng, width):
    s = with_row_lengths(rng, [0, 300, 1, 16, 17, 0, 700], 9)
    a, x, g = ours(s), whole(rng, (9, width)), whole(rng, (7, width))
    for shift in (0, 1):  # aligned or not
        left, right = (nr.asarray(np.pad(y, ((0, 0), (shift, 0))))[:, shift:] for y in (g, x))
        assert_same(a @ right, s @ x)
        assert_same(a @ right[::-1, ::-1], s @ x[::-1, ::-1])
        sampled = ops.sampled_product(a.indptr, a.indices, left, right)
        assert_same(sampled, (g @ x.T)[s.tocoo().coords])


@hardware
@pytest.mark.parametrize("width", [(), (3,)])
def test_a_row_of_more_tiles_than_a_loop_may_pass(gpu, rng, width):
    s = with_row_lengths(rng, [2, 3_000_000, 0, 1], 1000)
    x = whole(rng, (1000, *width))
    assert_same(ours(s) @ x, s @ x)


@hardware
def test_a_wide_product_holds_few_parts(gpu, rng, monkeypatch):
    monkeypatch.setattr(planners, "_SPARE_PARTS", 1)
    s, x = with_row_lengths(rng, [60_000, 5, 9000], 40), whole(rng, (40, 259))
    a, dense = ours(s), nr.asarray(x)
    sizes, empty = [], type(dense.runtime).empty
    a @ dense
    monkeypatch.setattr(
        type(dense.runtime), "empty", lambda *x: sizes.append(x[1].nbytes) or empty(*x)
    )
    assert_same(a @ dense, s @ x)
    assert max(sizes) <= 2 * x.nbytes


@hardware
@pytest.mark.wide
def test_columns_past_32_bits(gpu, rng):
    columns = np.array([2**33 + 1, 5, 2**32 + 5, 2**31])
    s = sp.csr_array((np.float32([1, 2, 4, 8]), columns, [0, 3, 3, 4]), (3, 2**34))
    a = ours(s)
    assert a.sum(axis=1).tolist() == [7, 0, 8]
    assert (a + a[::-1]).indices.tolist() == sorted(columns) * 2
    assert (nr.sparse.csr_array(np.float32([[1, 1, 1]])) @ a).data.tolist() == [2, 8, 4, 1]


@hardware
@pytest.mark.parametrize("length", [1, 2, 8, 9, 16, 17, 32, 33, 256, 257, 512, 513, 2049])
@pytest.mark.parametrize("count", [3, 257, 1025])
def test_levels_of_each_width_and_length(gpu, rng, count, length):
    """A level of `count` rows, each with `length` terms or none."""
    is_long = np.arange(count) % 3 < 2
    block = sp.csr_array(whole(rng, (count, length)).clip(1) * is_long[:, None])
    a = sp.block_array([[None, sp.csr_array((length, count))], [block, None]], dtype=np.float32)
    a = sp.csr_array(a + sp.eye_array(a.shape[0], dtype=np.float32))
    x = whole(rng, (a.shape[0], 2))
    for matrix, lower in ((a, True), (a.T, False)):
        assert_same(nr.sparse.linalg.spsolve_triangular(matrix, matrix @ x, lower=lower), x)


@hardware
@pytest.mark.parametrize("columns", [4, 28, 32, 36, 124, 128, 132, 2**20, 2**20 + 4])
def test_two_of_four_at_each_path(gpu, rng, columns):
    w = nr.sparse.prune_24(whole(rng, (9 if columns < 1000 else 2, columns)))
    dense = w.toarray().numpy()
    assert ((dense.reshape(-1, 4) != 0).sum(axis=1) <= 2).all()
    for rows in (1, 3, 4):
        x = whole(rng, (rows, columns))
        assert_same(nr.sparse.matmul_24(x, w), x @ dense.T)
