"""Small inputs that other array libraries have got wrong, each with its right value."""

import numpy as np
import pytest

import numrpy as nr

NAN, INF = np.nan, np.inf


@pytest.fixture(params=[nr.float32, nr.float64], ids=str)
def floats(request, device):
    return lambda numbers: nr.asarray(numbers, dtype=request.param)


def same(got, expected):
    np.testing.assert_array_equal(got.numpy(), expected)


def test_a_narrow_sum(device):
    assert nr.sum(nr.ones(1000, nr.bfloat16)).item() == 1000


def test_empty_data(device):
    assert nr.nonzero([False, False])[0].shape == (0,)
    assert (nr.zeros((2, 0)) @ nr.zeros((0, 2))).tolist() == [[0, 0], [0, 0]]


def test_tanh_saturates(floats):
    same(nr.tanh(floats([44, 100, -1e4])), [1, 1, -1])


def test_powers_of_negative_numbers_and_zero(floats):
    same(nr.pow(floats([-3, -2, 0, -4]), floats([2, 3, 0, 0.5])), [9, -8, 1, NAN])


def test_nan_is_seen_and_kept(floats):
    same(nr.isnan(floats([NAN, INF, 1])), [True, False, False])
    x = floats([2, NAN, 7])
    same(nr.max(x), NAN)
    same(nr.argmax(x), 1)
    same(nr.maximum(x, 5), [5, NAN, 7])


def test_integer_division_rounds_down(device):
    x, y = nr.asarray([[-9, 9, -9], [4, -4, -4]], dtype=nr.int32)
    assert ((x // y).tolist(), (x % y).tolist()) == ([-3, -3, 2], [3, -3, -1])


def test_a_complex_exponential_vanishes_whatever_its_angle(device):
    z = nr.asarray([complex(-INF, y) for y in (INF, NAN, -INF)], dtype=nr.complex64)
    for got, real in ((nr.exp(z), 0), (nr.expm1(z), -1)):
        same(got, [real] * 3)
        assert nr.signbit(got.imag).tolist() == [False, False, True]
    assert not nr.signbit(nr.exp(z).real).any()


@pytest.mark.hardware
def test_a_tensor_past_the_default_binding_limit(device):
    assert nr.ones((50257, 768), nr.float32)[-1].sum().item() == 768


@pytest.mark.parametrize("dtype", [nr.float32, nr.complex64], ids=str)
def test_a_nan_beside_zeros_is_not_taken_for_zero(device, dtype):
    """A GPU's `max(NaN, 0)` is 0. Each system of the batch has the NaN in another place."""
    bands, sides = np.full((8, 2, 3), 2, dtype), np.ones((8, 3, 1), dtype)
    bands[range(5), [0, 0, 0, 1, 1], [0, 1, 2, 0, 1]] = sides[range(5, 8), range(3)] = np.nan
    assert nr.isnan(nr.linalg.solve_banded((1, 0), bands, sides)[:, -1]).all().item()
    assert nr.isnan(nr.linalg.qr(np.array([[1], [np.nan]], dtype), "r")).item()
