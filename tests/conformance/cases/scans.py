"""Scans and nonzero. Every partial result of the samples is exact, in any grouping."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected

FEW = [nr.bool, nr.float32]


def terms(rng, shape, dtype):
    x = rng.integers(-9, 10, shape)
    return values.to_dtype(x + 1j * rng.integers(-9, 10, shape) if dtype.kind == "c" else x, dtype)


def factors(rng, shape, dtype):
    doubled = rng.random(shape) < 8 / max(np.prod(shape), 16)
    units = rng.choice([1, -1, 1j] if dtype.kind == "c" else [1, -1], shape)
    return values.to_dtype(units * (1 + doubled), dtype)


def scan_samples(make):
    def samples(rng, dtype):
        yield Sample(make(rng, (3, 4500), dtype), axis=1)
        yield Sample(make(rng, (4, 0), dtype), axis=1, include_initial=True)
        if dtype in FEW:
            yield Sample(make(rng, (700, 37), dtype), axis=0, include_initial=True)
            yield Sample(make(rng, (5, 19, 3), dtype), axis=-2)
            yield Sample(make(rng, (), dtype))

    return samples


def flat_samples(make):
    return lambda rng, dtype: [Sample(make(rng, (9, 7), dtype), axis) for axis in (None, 1)]


def scan_oracle(function):
    def oracle(x, *args, **kwargs):
        if x.dtype not in values.NARROW:
            return Expected(function(x, *args, **kwargs), signed_zeros=False)
        exact = function(x.astype(np.float32), *args, **kwargs)
        return exact if x.dtype in values.FP8 else exact.astype(x.dtype)

    return oracle


def sparse_samples(*shapes):
    def samples(rng, dtype):
        for shape in [(5000,), (7, 5, 3), (3, 0), *shapes]:
            x = values.scattered(rng, int(np.prod(shape)), dtype).reshape(shape)
            yield Sample(np.where(rng.random(shape) < 0.4, x, np.zeros((), dtype)))
        yield Sample(np.zeros(2, dtype))

    return samples


case("cumulative_sum", scan_samples(terms), scan_oracle(np.cumulative_sum))
case("cumulative_prod", scan_samples(factors), scan_oracle(np.cumulative_prod))
case("cumsum", flat_samples(terms), scan_oracle(np.cumsum), FEW)
case("cumprod", flat_samples(factors), scan_oracle(np.cumprod), FEW)
case("nonzero", sparse_samples(), np.nonzero, values.ONE_OF_EACH_SIZE, reads_scalars=True)
case("argwhere", sparse_samples(()), np.argwhere, FEW, reads_scalars=True)
case("flatnonzero", sparse_samples(()), np.flatnonzero, FEW, reads_scalars=True)
