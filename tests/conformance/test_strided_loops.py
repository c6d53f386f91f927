"""Elementwise calls that leave the CPU's path for small contiguous tensors."""

import numpy as np
import pytest

import numrpy as nr


@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite", "signbit", "negative"])
def test_a_destination_with_gaps(device, name):
    data = np.resize(np.float32([-np.inf, 1, np.nan, -2, 0]), (70, 4))
    expected = getattr(np, name)(data[:, 0].copy())
    out = nr.zeros((70, 2), dtype=expected.dtype)
    getattr(nr, name)(nr.asarray(data)[:, 0], out=out[:, 0])
    np.testing.assert_array_equal(out.numpy().T, [expected, np.zeros_like(expected)])


def spaced(rng, shape):
    """Elements 16 bytes apart, in rows too long for NumPy to buffer."""
    return rng.choice(np.float32([-np.inf, 1, np.nan, -2, 3]), (*shape, 4))[..., 0]


@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite", "signbit", "negative"])
def test_a_destination_in_the_other_order(rng, name):
    data = spaced(rng, (3, 9001))[:, 1:]
    expected = getattr(np, name)(data.copy())
    out = nr.zeros((9000, 3), dtype=expected.dtype, device="cpu").T
    getattr(nr, name)(nr.asarray(data, device="cpu"), out=out)
    np.testing.assert_array_equal(out.numpy(), expected)


def test_a_descending_sort_in_the_other_order(rng):
    data = spaced(rng, (3, 9000)).T
    got = nr.sort(nr.asarray(data, device="cpu"), axis=0, descending=True)
    np.testing.assert_array_equal(got.numpy(), -np.sort(-data.copy(), axis=0))


@pytest.mark.wide
@pytest.mark.parametrize("signed", [nr.int8, nr.int64], ids=str)
def test_long_signed_and_unsigned_vectors_compare_exactly(device, signed):
    limit = nr.iinfo(signed).max
    a, b = [-1, limit, limit] * 2000, [2**64 - 1, limit, limit + 1] * 2000
    x, y = nr.asarray(a, dtype=signed), nr.asarray(b, dtype=nr.uint64)
    assert (x < y).tolist() == (y > x).tolist() == [True, False, True] * 2000
    assert (x == y).tolist() == [False, True, False] * 2000
