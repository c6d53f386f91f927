"""Sorts, top-k, sets and nonzero at the sizes where a GPU goes by radix, against NumPy."""

import numpy as np
import pytest

import numrpy as nr
from tests.conformance.cases.sorting import tied, widened
from tests.support import values
from tests.support.compare import assert_same_bits
from tests.support.narrow import fitted

REAL = [
    pytest.param(dtype, marks=() if dtype == nr.float32 else pytest.mark.hardware, id=str(dtype))
    for dtype in values.ALL
    if dtype.kind != "c"
]


def mixed(rng, shape, dtype):
    """Half are repeats, NaNs and zeros, and the others have any bits."""
    others = values.scattered(rng, int(np.prod(shape)), dtype).reshape(shape)
    return np.where(rng.random(shape) < 0.5, values.quietly(tied, rng, shape, dtype), others)


def order_of(x, descending=False, nan_first=False, axis=-1):
    keys = values.quietly(widened, x)
    is_nan = keys != keys
    keys = np.where(is_nan, np.zeros_like(keys), keys)
    if descending:
        keys = -keys if keys.dtype.kind == "f" else ~keys
    return np.lexsort((keys, is_nan != nan_first), axis)


def check_sorts(x, descending=False, axis=-1):
    order, tensor = order_of(x, descending, axis=axis), nr.asarray(x)
    expected = np.take_along_axis(x, order, axis).tobytes()
    assert nr.sort(tensor, axis, descending=descending).numpy().tobytes() == expected
    np.testing.assert_array_equal(nr.argsort(tensor, axis, descending=descending).numpy(), order)
    both = nr.sort_with_indices(tensor, axis, descending=descending)
    assert both.values.numpy().tobytes() == expected
    np.testing.assert_array_equal(both.indices.numpy(), order)


def check_topk(x, ks, largest=True, axis=-1):
    order = order_of(x, largest, largest, axis)
    for k in ks:
        got = nr.topk(nr.asarray(x), k, axis, largest=largest).indices
        np.testing.assert_array_equal(got.numpy(), order.take(range(k), axis))


@pytest.mark.parametrize("dtype", REAL)
def test_sorts(device, rng, dtype):
    check_sorts(mixed(rng, (2, 20_011), dtype), descending=dtype.kind == "i")


@pytest.mark.parametrize("dtype", REAL)
def test_topk(device, rng, dtype):
    check_topk(mixed(rng, (2, 40_004), dtype), (1, 700, 15_000), largest=dtype.kind != "i")


def test_many_lines_along_a_middle_axis(device, rng):
    x = mixed(rng, (3, 1500, 8), nr.float32)
    check_sorts(x, axis=1)
    check_topk(x, (2, 600), axis=1)


@pytest.mark.wide
def test_keys_of_two_words(device, rng):
    x = rng.integers(-(2**40), 2**40, 40_000) << 16
    assert_same_bits(nr.sort(nr.asarray(x)), np.sort(x))
    check_topk(x, (9,))


@pytest.mark.hardware
def test_lines_whose_elements_share_bytes(device, rng):
    check_sorts(fitted(rng.integers(0, [[200], [70_000], [1]], (3, 12_000))), descending=True)


def test_the_first_of_equal_elements_win(device):
    x = np.zeros(50_000, np.float32)
    x[::3], x[-5] = -0.0, 1
    check_topk(x, (1, 4097))
    check_sorts(x)


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", [nr.uint8, nr.bfloat16, nr.float32, nr.float64], ids=str)
@pytest.mark.parametrize("shape", [(1_000_003,), (33, 30_720), (250, 4097)], ids=str)
def test_many_tiles(gpu, rng, dtype, shape):
    x = mixed(rng, shape, dtype)
    check_sorts(x, descending=True)
    check_topk(x, (5, shape[-1] // 3, shape[-1] - 1), largest=dtype != nr.float32)


@pytest.mark.parametrize("dtype", REAL)
def test_sets(device, rng, dtype):
    x = mixed(rng, (40_000,), dtype)
    x = values.without_subnormals(x) if values.flushes(device, dtype) else x
    _, *expected = np.unique(values.quietly(widened, x), True, True, True)
    got = nr.unique(nr.asarray(x), True, True, True)
    for each, wanted in zip(got, (x[expected[0]], *expected), strict=True):
        assert_same_bits(each, wanted)
    assert_same_bits(nr.unique(nr.asarray(x)), x[expected[0]])


@pytest.mark.parametrize("share", [0, 0.0002, 0.5, 1])
def test_nonzero(device, rng, share):
    mask = rng.random(5 * 4096 + 2) < share
    for part in (slice(None), slice(1, -1), slice(None, None, -3)):
        assert_same_bits(nr.flatnonzero(nr.asarray(mask)[part]), np.flatnonzero(mask[part]))


def test_more_elements_than_31_bits_count(cuda):
    x = nr.ones((3, 2**30 - 5), nr.uint8)
    x[2, -3], x[2, 5] = 0, 9
    assert nr.sort(x)[2, [0, 1, -2, -1]].tolist() == [0, 1, 1, 9]
    assert nr.topk(x, 2).indices.tolist() == [[0, 1], [0, 1], [5, 0]]
    assert nr.flatnonzero(x != 1).tolist() == [2 * x.shape[1] + 5, x.size - 3]
