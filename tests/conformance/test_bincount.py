"""bincount under contention, at every kind of weight, and against exact sums."""

import math

import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import Expected, assert_same_bits

SUM_DTYPES = [nr.float32, nr.float64]


def test_weights_in_one_bin(device):
    assert nr.bincount([0, 0], weights=[1.0, 1.0]).tolist() == [2.0]


@pytest.mark.parametrize("hot_share", [0, 0.9])
@pytest.mark.parametrize("bins", [3, 256, 3000, 30_000, 2**20 + 1])
def test_few_and_many_bins(device, rng, bins, hot_share):
    count = 300_007
    x = np.where(rng.random(count) < hot_share, bins - 2, rng.integers(0, bins, count))
    x, weights = x.astype(np.int32), rng.standard_normal(count, np.float32)
    assert_same_bits(nr.bincount(x), np.bincount(x))
    Expected(np.bincount(x, weights), nr.float32, 0.51).check(nr.bincount(x, weights))


def test_millions_of_values_in_one_bin(device):
    count = 2**24 + 5  # where adding 1 to a float32 has no effect
    x = nr.broadcast_to(nr.asarray(1, nr.uint8), count)
    assert nr.bincount(x).tolist() == [0, count]
    tenths = nr.broadcast_to(nr.asarray(0.1, nr.float32), count)
    Expected([0, count * float(np.float32(0.1))], nr.float32, 0.51).check(nr.bincount(x, tenths))


def test_millions_of_bins(device):
    x = np.array([2**22 + 1, 0, 2**22 - 1, 2**22, 2**22 + 1], np.int32)
    weights = np.arange(1, 6, dtype=np.float32)
    assert_same_bits(nr.bincount(x), np.bincount(x))
    assert_same_bits(nr.bincount(x, weights), np.bincount(x, weights).astype(np.float32))


@pytest.mark.parametrize("largest", [40, 400, 5000, 2**18 - 1, 2**18])
def test_one_value_far_from_the_rest(device, rng, largest):
    """CUDA lays out its bins from a sample of the values, and guesses how many there are."""
    x = rng.integers(0, 5, 50_001, np.int32)
    x[-1], weights = largest, rng.integers(-9, 9, x.size).astype(np.float32)
    assert_same_bits(nr.bincount(x), np.bincount(x))
    for minlength in (0, 2**18 + 2):
        expected = np.bincount(x, weights, minlength).astype(np.float32)
        assert_same_bits(nr.bincount(x, weights, minlength), expected)


def test_a_registered_kernel_is_used(device):
    builtin = nr.dispatch_table()["bincount", nr.int8, device.backend]
    register = nr.register_kernel("bincount", dtypes=[nr.int8], backend=device.backend)
    register(lambda *args, **kwargs: -builtin(*args, **kwargs))
    try:
        assert nr.bincount(np.array([2, 0], np.int8), [1.0, 3.0]).tolist() == [-3, 0, -1]
    finally:
        register(builtin)


def test_a_count_past_32_bits(cuda):
    assert nr.bincount(nr.zeros(2**32 + 3, nr.uint8)).tolist() == [2**32 + 3]


@pytest.mark.parametrize("dtype", [*values.FLOATS, nr.bool, nr.int16], ids=str)
def test_weight_dtypes(device, rng, dtype):
    x, weights = rng.integers(0, 7, 5001, np.int32), values.moderate(rng, 5001, dtype)
    exact = [math.fsum(weights[x == bin].astype(np.float64)) for bin in range(7)]
    result = nr.float32 if dtype in (*values.NARROW, nr.float32) else nr.float64
    Expected(exact, result, 0.51, slack=1e-11).check(nr.bincount(x, weights))


@pytest.mark.parametrize("dtype", SUM_DTYPES, ids=str)
def test_every_pair_of_edge_weights(device, rng, dtype):
    """A sum of two is rounded once: NaN, infinities, overflow, ties and subnormals as in IEEE."""
    edges = np.concatenate([values.edges(dtype), values.scattered(rng, 40, dtype)])
    pairs = np.stack(np.meshgrid(edges, edges), axis=-1).reshape(-1, 2)
    x = np.arange(len(pairs), dtype=np.int32).repeat(2)
    expected = values.quietly(lambda: 0 + pairs[:, 0] + pairs[:, 1])
    assert_same_bits(nr.bincount(x, pairs.ravel()), expected)


@pytest.mark.parametrize("dtype", SUM_DTYPES, ids=str)
def test_each_bin_has_its_own_accuracy(device, rng, dtype):
    """A bin is not disturbed by another's huge, infinite or NaN weights."""
    x = rng.integers(0, 61, 100_000, np.int32)
    weights = (rng.uniform(-0.5, 1, x.size) * 10.0 ** (x - 30)).astype(dtype)
    x[:5], weights[:5] = [3, 4, 5, 5, 6], [np.nan, np.inf, np.inf, -np.inf, -np.inf]
    expected = Expected(np.bincount(x, weights), dtype, 0.51 if dtype == nr.float32 else 200)
    expected.check(nr.bincount(x, weights))


def test_large_weights_that_cancel_leave_the_small(device):
    weights = np.array([2.0**30, 1.5, -(2.0**30), 2.0**-10], np.float32)
    assert nr.bincount([0] * 4, weights).tolist() == [1.5 + 2.0**-10]


@pytest.mark.parametrize("dtype", [nr.int8, nr.uint8, nr.int16, nr.uint16], ids=str)
def test_the_largest_value_of_a_dtype(device, dtype):
    x = np.array([np.iinfo(dtype).max, 0], dtype)
    assert_same_bits(nr.bincount(x), np.bincount(x))


@pytest.mark.parametrize("dtype", [nr.int8, nr.int16, nr.int32, nr.int64], ids=str)
def test_negative_values_are_refused(device, dtype):
    for bad in (-1, np.iinfo(dtype).min):
        with pytest.raises(ValueError, match=f"bincount: x holds {bad},"):
            nr.bincount(np.array([3, bad, 0], dtype))


@pytest.mark.wide
@pytest.mark.parametrize("largest", [2**50, 2**64 - 1])
def test_more_bins_than_memory(device, largest):
    for weights in (None, [1.0, 1.0]):
        with pytest.raises(nr.OutOfMemoryError):
            nr.bincount(np.array([1, largest], np.uint64), weights)


def test_bad_arguments(device):
    for error, match, *args in [
        (nr.ShapeError, "not one axis", [[1]]),
        (nr.ShapeError, "not one axis", 1),
        (nr.ShapeError, "one weight for each", [1, 2], [1.0]),
        (nr.UnsupportedDTypeError, "float.. is not", [1.0]),
        (nr.UnsupportedDTypeError, "complex", [1], [1j]),
        (ValueError, "minlength is -1", [1], None, -1),
        (TypeError, "minlength must be an integer", [1], None, 2.0),
    ]:
        with pytest.raises(error, match=match):
            nr.bincount(*args)
    assert nr.bincount([], minlength=2).tolist() == [0, 0]
