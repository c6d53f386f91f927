"""Moments and modes against SciPy."""

import warnings

import numpy as np
from scipy import stats

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support.compare import Expected


def by_scipy(function, x, *args, **kwargs):
    with warnings.catch_warnings(action="ignore"):
        return function(x.astype(np.float64), *args, **kwargs)


def moment_samples(rng, dtype):
    x = rng.gamma(2, 9, (40, 6)).astype(dtype)
    x[:, 0] = 7
    yield from (Sample(x), Sample(x, None, bias=False, keepdims=True), Sample(x[:0]))
    yield Sample(x[:2], bias=False)
    if dtype == nr.float32:
        yield from (Sample(x[:, 1:] + 1e6), Sample(x[:, 1:] * 1e30), Sample(x[:, 1:] * 1e-30))
        holed = np.where(np.arange(40)[:, None] < [9, 0, 2, 3, 4, 40], x, np.nan)
        yield from (Sample(holed), Sample(holed, bias=False, nan_policy="omit"))


def moment_oracle(function):
    def oracle(x, *args, **kwargs):
        dtype = nr.float32 if x.dtype == nr.float32 else nr.float64
        exact = by_scipy(function, x, *args, **kwargs)
        return Expected(exact, dtype, 16, 32 * np.finfo(dtype).eps, signed_zeros=False)

    return oracle


def mode_samples(rng, dtype):
    x = rng.integers(5, size=(12, 30)).astype(dtype)
    yield from (Sample(x), Sample(x, None), Sample(x, 1, keepdims=True), Sample(x[:0]))
    if dtype == nr.float32:
        holed = np.where((x == 2) | (np.arange(30) == 0), np.nan, x)
        yield from (Sample(holed), Sample(holed, nan_policy="omit"))


def mode_oracle(x, *args, **kwargs):
    mode, count = by_scipy(stats.mode, x, *args, **kwargs)
    dtype = x.dtype if x.size or x.dtype == nr.float32 else nr.float64
    return np.asarray(mode, dtype), np.asarray(np.nan_to_num(count), np.int64)


FEW = [nr.uint8, nr.float32]
case("stats.skew", moment_samples, moment_oracle(stats.skew), FEW)
case("stats.kurtosis", moment_samples, moment_oracle(stats.kurtosis), FEW)
case("stats.mode", mode_samples, mode_oracle, FEW)
