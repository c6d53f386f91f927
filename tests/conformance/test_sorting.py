"""Scans, sorts and their kin at sizes that take many passes, at their edges, and on bad input."""

import bisect

import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import assert_same_bits
from tests.support.narrow import has_64_bits


def same(got, expected):
    np.testing.assert_array_equal(got.numpy(), expected)


@pytest.mark.parametrize(("shape", "axis"), [((2048 * 2048 + 5,), 0), ((140_001, 33), 0)])
def test_a_scan_of_three_levels(device, rng, shape, axis):
    x = rng.integers(-99, 100, shape, np.int32)
    same(nr.cumsum(nr.asarray(x), axis), np.cumsum(x, axis))


def test_narrow_floats_accumulate_in_float32(device):
    assert nr.cumsum(nr.ones(4096, nr.bfloat16))[-1].item() == 4096


def test_a_scan_keeps_negative_zero_and_spreads_nan_forward(device):
    x = np.full(5000, -0.0, np.float32)
    x[3000] = np.nan
    assert_same_bits(nr.cumsum(nr.asarray(x)), np.cumsum(x))


def test_a_scan_with_dtype_and_out(device):
    x = nr.full(3, 100, nr.int8)
    assert nr.cumsum(x, dtype=nr.int8).tolist() == [100, -56, 44]
    assert nr.cumsum(x, out=nr.empty(3, nr.float32)).tolist() == [100, 200, 300]
    y = nr.ones(5000, nr.float32)
    assert nr.cumsum(y, out=y) is y
    same(y, np.arange(1, 5001))
    nr.cumulative_prod(y[1:4], include_initial=True, out=y[:4])
    assert y[:5].tolist() == [1, 2, 6, 24, 5]


@pytest.mark.parametrize("shape", [(200_003,), (3, 4096), (5, 1024), (20_001, 3)])
def test_large_sorts_are_stable(device, rng, shape):
    x = rng.integers(-500, 500, shape).astype(np.float32)
    same(nr.argsort(nr.asarray(x)), np.argsort(x, stable=True))
    same(nr.sort(nr.asarray(x)), np.sort(x))


@pytest.mark.parametrize("dtype", values.NARROW, ids=str)
def test_every_narrow_float_sorts_with_its_bits(device, dtype):
    x = values.every_value(dtype)
    order = np.argsort(values.to_dtype(x, np.float32), stable=True)
    assert nr.sort(nr.asarray(x)).numpy().tobytes() == x[order].tobytes()


def test_broadcast_operands(device):
    x = nr.broadcast_to(nr.asarray([[3], [1]], nr.float32), (2, 3000))
    same(nr.argsort(x), np.tile(np.arange(3000), (2, 1)))
    same(nr.cumsum(x, 1), np.cumsum(x.numpy(), 1))
    assert nr.unique_counts(x).counts.tolist() == [3000, 3000]


def test_large_sets(device, rng):
    x = rng.integers(30_000, size=100_001).astype(np.float32)
    for got, expected in zip(nr.unique_all(nr.asarray(x)), np.unique_all(x), strict=True):
        same(got, expected)


def test_isin_is_exact_between_signed_and_unsigned(device):
    defaults = nr.zeros(()).runtime.defaults
    top = np.iinfo(defaults.signed).max
    signed = nr.asarray(np.array([top, top - 1, -1], defaults.signed))
    unsigned = nr.asarray(np.array([top, 2 * top + 1], defaults.unsigned))
    assert nr.isin(signed, unsigned).tolist() == [True, False, False]
    assert nr.isin(unsigned, signed).tolist() == [True, False]


@pytest.mark.parametrize("side", ["left", "right"])
def test_searches_are_exact_between_signed_and_unsigned(device, side):
    bits = 64 if has_64_bits(device) else 32
    big, search = 2 ** (bits - 2), getattr(bisect, f"bisect_{side}")
    signed, unsigned = [-big, -1, big, big + 1], [0, big, big + 1, big + 2, 3 * big]
    tensors = nr.asarray(signed, f"int{bits}"), nr.asarray(unsigned, f"uint{bits}")
    for x1, x2 in (tensors, tensors[::-1]):
        expected = [search(x1.tolist(), number) for number in x2.tolist()]
        assert nr.searchsorted(x1, x2, side).tolist() == expected
        assert nr.searchsorted(x1, big + 1, side).item() == search(x1.tolist(), big + 1)
    assert nr.histogram(tensors[1], tensors[0])[0].tolist() == [0, 1, 2]


def test_python_numbers_as_operands(device):
    x = nr.asarray([0.1, 0.2], nr.float32)
    assert nr.isin(x, 0.1).tolist() == [True, False] and nr.isin(0.2, x).item()
    assert nr.searchsorted(x, 0.1, "right").item() == 1
    assert nr.searchsorted(nr.asarray([1, 127], nr.int8), 1000).item() == 2


def test_order_statistics_of_infinities_and_of_nothing(device):
    x = nr.asarray([-np.inf, 1, 2, np.inf], nr.float32)
    same(nr.quantile(x, [0, 0.1, 0.3, 0.5, 0.7, 1]), [-np.inf] * 3 + [1.5] + [np.inf] * 2)
    assert nr.quantile(nr.asarray([-3e38, 3e38], nr.float32), 0.5).item() == 0
    same(nr.median(nr.empty((2, 0), nr.float32), axis=1), [np.nan] * 2)
    same(nr.quantile(x[:0], nr.asarray([0.5])), [np.nan])
    assert nr.median(nr.empty((0, 2), nr.float32), axis=1).shape == (0,)


METHODS = """linear midpoint lower higher nearest inverted_cdf averaged_inverted_cdf hazen weibull
closest_observation interpolated_inverted_cdf median_unbiased normal_unbiased"""


@pytest.mark.parametrize("method", METHODS.split())
def test_quantile_methods(device, rng, method):
    x, q = rng.random((9, 8), np.float32), np.r_[np.arange(17) / 16, 0.013, 0.77]
    holed = np.where(np.tri(9, 8, dtype=bool), x, np.nan)
    for ours, numpys, data in [
        (nr.quantile, np.quantile, x),
        (nr.nanquantile, np.nanquantile, holed),
    ]:
        got = ours(nr.asarray(data), q, 1, method=method).numpy()
        np.testing.assert_allclose(got, numpys(data.astype(float), q, 1, method=method), rtol=3e-7)


def test_order_statistics_of_only_nan(device):
    x = nr.asarray([[np.nan] * 3, [np.nan, 4, 1]], nr.float32)
    same(nr.nanmedian(x, axis=1), [np.nan, 2.5])
    same(nr.nanquantile(x, 1, axis=1), [np.nan, 4])
    same(nr.nanmedian(x[:, :0], axis=1), [np.nan] * 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nr.cumulative_sum(x), "several axes"),
        (lambda x: nr.cumsum(x, 2), "axis 2"),
        (lambda x: nr.cumulative_sum(x, axis=0, include_initial=True, out=x), "does not fit"),
        (lambda x: nr.nonzero(x[0, 0]), "0-d"),
        (lambda x: nr.sort(x, kind="bogo"), "no kind"),
        (lambda x: nr.topk(x, 4), "use 0 to 3"),
        (lambda x: nr.searchsorted(x, 1), "not one axis"),
        (lambda x: nr.searchsorted(x[0], 1, "middle"), "side"),
        (lambda x: nr.searchsorted(x[0], 1, sorter=[0]), "sorter"),
        (lambda x: nr.quantile(x, np.nan), "from 0 to 1"),
        (lambda x: nr.percentile(x, 101), "from 0 to 100"),
        (lambda x: nr.quantile(x, 0.5, method="mean"), "no method"),
        (lambda x: nr.histogram(x, 0), "1 or more bins"),
        (lambda x: nr.histogram(x * np.nan), "finite"),
        (lambda x: nr.histogram(x, [2, 1]), "ascending"),
        (lambda x: nr.histogram(x, weights=x[0]), "one weight"),
    ],
)
def test_bad_input(device, call, message):
    with pytest.raises(nr.NumrpyError, match=message):
        call(nr.ones((2, 3), nr.float32))


def test_an_axis_past_the_sort_limit_is_refused(monkeypatch, gpu):
    monkeypatch.setattr("numrpy.backends.gpu.sort._MAX_LENGTH", 776)
    with pytest.raises(nr.ShapeError, match="limit of 776"):
        nr.argsort(nr.ones(777, nr.int16))


@pytest.mark.parametrize("function", [nr.stats.skew, nr.stats.kurtosis, nr.stats.mode])
def test_statistics_refuse_bad_input(function):
    for x, policy, message in [
        (np.nan, "raise", "NaN"),
        (1, "skip", "one of"),
        (1j, "omit", "abs"),
    ]:
        with pytest.raises(nr.NumrpyError, match=message):
            function([x, 2], nan_policy=policy)


def test_moments_at_the_top_of_the_range(device):
    x = np.float32([-3, 3, 3, 3]) * np.float32(1e38)
    np.testing.assert_allclose(nr.stats.skew(x).item(), -2 / 3**0.5, rtol=1e-5)
    np.testing.assert_allclose(nr.stats.kurtosis(x).item(), -2 / 3, rtol=1e-5)
