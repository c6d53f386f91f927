"""CUDA tensors of more than 2**31 elements, where a 32-bit offset would wrap.

The data is periodic, so that Python's integers give each answer without a host array that large.
"""

import numpy as np
import pytest

import numrpy as nr

ROWS, COLUMNS = 2**17 + 3, 2**14 + 5
SIZE = ROWS * COLUMNS
PERIOD = 101  # a prime, so that no wrapped offset finds the right value
PLACES = [0, SIZE // 2, SIZE - COLUMNS - 1, SIZE - 2, SIZE - 1]


@pytest.fixture
def x(cuda):
    """`x[i] = i % PERIOD`, as bytes."""
    cycle = nr.arange(PERIOD, dtype=nr.uint8)
    yield nr.broadcast_to(cycle, (SIZE // PERIOD + 1, PERIOD)).reshape(-1)[:SIZE]
    nr.empty(0).runtime.cupy.get_default_memory_pool().free_all_blocks()


def row(index):
    return (index % ROWS * COLUMNS + np.arange(COLUMNS)) % PERIOD


def column(index):
    return (np.arange(ROWS) * COLUMNS + index % COLUMNS) % PERIOD


def total(count):
    """Of the first `count` elements."""
    return count // PERIOD * sum(range(PERIOD)) + sum(range(count % PERIOD))


def test_elementwise_functions_casts_and_copies(x):
    assert (x * 2 + 1)[PLACES].tolist() == [i % PERIOD * 2 + 1 for i in PLACES]
    assert x[::-1].astype(nr.float16)[PLACES].tolist() == [(SIZE - 1 - i) % PERIOD for i in PLACES]
    matrix = x.reshape(ROWS, COLUMNS)
    np.testing.assert_array_equal((matrix + matrix[0])[-1].numpy(), row(-1) + row(0))
    np.testing.assert_array_equal(nr.ascontiguousarray(matrix.T)[-1].numpy(), column(-1))
    assert nr.concat([x, x[5:7], x[:1]])[-4:].tolist() == [(SIZE - 1) % PERIOD, 5, 6, 0]
    assert nr.arange(SIZE, dtype=nr.uint32)[PLACES].tolist() == PLACES


def test_a_lone_row_whose_stride_passes_31_bits(cuda):
    whole = nr.empty((2, 2**31), nr.uint8)
    lone, same = whole[1:2, :64], np.arange(64, 0, -1, dtype=np.uint8)[None]
    lone[...] = same
    for work in [
        lambda xp, a: xp.cumsum(a, axis=0),
        lambda xp, a: xp.sort(a, axis=0),
        lambda xp, a: xp.bincount(a[:, 0]),
        lambda xp, a: xp.searchsorted(a[:, 9], a[0]),
        lambda xp, a: xp.take(a, [0, 0], axis=0),
        lambda xp, a: a.T @ a,
    ]:
        assert work(nr, lone).tolist() == work(np, same).tolist()


def test_reductions(x):
    matrix = x.reshape(ROWS, COLUMNS)
    assert x.sum().item() == total(SIZE)
    assert (matrix.sum(1)[-1].item(), matrix.sum(0)[-1].item()) == (row(-1).sum(), column(-1).sum())
    x[-2] = 255
    assert (x.argmax().item(), nr.count_nonzero(x < 255).item()) == (SIZE - 2, SIZE - 1)


def test_scans_and_searches(x):
    sums = nr.cumsum(x, dtype=nr.uint8)
    assert sums[PLACES].tolist() == [total(i + 1) % 256 for i in PLACES]
    sums = nr.cumsum(x.reshape(ROWS, COLUMNS), 0, dtype=nr.uint8)
    np.testing.assert_array_equal(sums[:, -1].numpy(), column(-1).cumsum() % 256)
    x.fill(0)
    x[-3:] = 1
    assert nr.flatnonzero(x).tolist() == [SIZE - 3, SIZE - 2, SIZE - 1]
    assert nr.searchsorted(x, x[-1:]).tolist() == [SIZE - 3]


def test_writing_at_indices(x):
    x[[SIZE - 2, 7, SIZE - 2]] = nr.asarray([200, 201, 202], nr.uint8)
    x.reshape(ROWS, COLUMNS)[[-1], [-1]] = 203
    assert x[x >= 200].tolist() == [201, 202, 203]
    with pytest.raises(IndexError, match=f"index {SIZE} "):
        x[nr.asarray([SIZE])].numpy()


def test_sorting_rows(x):
    matrix = x.reshape(ROWS, COLUMNS)
    np.testing.assert_array_equal(nr.sort(matrix)[-1].numpy(), np.sort(row(-1)))
    assert nr.topk(matrix, 3)[1][-1].tolist() == np.argsort(-row(-1), stable=True)[:3].tolist()
    with pytest.raises(nr.ShapeError, match="past a GPU sort's limit"):
        nr.sort(x)


def test_products_and_softmax(x):
    matrix = x.reshape(ROWS, COLUMNS)
    product = nr.matmul(matrix.view(nr.int8), nr.ones((COLUMNS, 2), nr.int8), dtype=nr.int32)
    assert product[-1].tolist() == [row(-1).sum()] * 2
    halves = matrix.astype(nr.bfloat16)
    picks = nr.eye(COLUMNS, 2, k=2 - COLUMNS, dtype=nr.bfloat16)
    assert (halves @ picks)[-1].tolist() == row(-1)[-2:].tolist()
    weights = np.exp(row(-1) - 100.0)
    got = nr.nn.softmax(halves)[-1].astype(nr.float32).numpy()
    np.testing.assert_allclose(got, weights / weights.sum(), rtol=2**-7, atol=1e-30)


def test_random_numbers(x):
    numpys = np.random.Philox(3).advance((SIZE - 1) // 8)  # a block makes eight
    expected = np.random.Generator(numpys).random((SIZE - 1) % 8 + 1, np.float32)
    got = nr.random.default_rng(3).random(SIZE, nr.float32)
    assert got[-expected.size :].tolist() == expected.tolist()


def test_transfers(x):
    host = x.numpy()
    assert host[PLACES].tolist() == [i % PERIOD for i in PLACES]
    assert nr.all(nr.asarray(host) == x).item()
