"""Gathers, which must move every bit as NumPy does, and bincount."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected


def source(rng, dtype, *shape):
    return values.scattered(rng, int(np.prod(shape)), dtype).reshape(shape)


def indices(rng, low, high, *shape):
    return np.asarray(rng.integers(low, high, shape, np.int32))


def take_samples(rng, dtype):
    yield Sample(source(rng, dtype, 3, 7, 16), indices(rng, -7, 7, 5), axis=1)
    yield Sample(source(rng, dtype, 9, 37), indices(rng, -37, 37, 2, 65), axis=-1)
    yield Sample(source(rng, dtype, 4, 3), indices(rng, -12, 12, 7))
    yield Sample(source(rng, dtype, 4, 3), indices(rng, 0, 4), axis=0)
    yield Sample(source(rng, dtype), indices(rng, -1, 1))
    yield Sample(source(rng, dtype, 0, 3), indices(rng, 0, 1, 0), axis=0)
    yield Sample(source(rng, dtype, 3, 0), indices(rng, -3, 3, 2), axis=0)


def along_axis_samples(rng, dtype):
    yield Sample(source(rng, dtype, 9, 37), indices(rng, -37, 37, 9, 41))
    yield Sample(source(rng, dtype, 1, 5, 16), indices(rng, -5, 5, 3, 7, 1), axis=1)
    yield Sample(source(rng, dtype, 4, 3), indices(rng, -12, 12, 7), axis=None)
    yield Sample(source(rng, dtype, 4, 3), indices(rng, 0, 4, 0, 3), axis=0)


def embedding_samples(rng, dtype):
    for rows, width, *shape in [(11, 48, 3, 5), (11, 37, 70), (5, 6), (5, 6, 0), (5, 0, 2)]:
        yield Sample(indices(rng, 0, rows, *shape), source(rng, dtype, rows, width))


def bincount_samples(rng, dtype):
    x = rng.integers(0, 100, 1003).astype(dtype)
    yield Sample(x)
    yield Sample(x[:5], minlength=300)
    yield Sample(x, weights=values.moderate(rng, x.size, nr.float32))
    yield Sample(x[:0])
    yield Sample(x[:0], weights=np.zeros(0, np.float32), minlength=3)


def bincount_oracle(x, weights=None, minlength=0):
    totals = np.bincount(x.astype(np.int64), weights, minlength)
    return totals if weights is None else Expected(totals, nr.float32, ulps=0.51)


case("take", take_samples, lambda *args, **kwargs: np.asarray(np.take(*args, **kwargs)))
case("take_along_axis", along_axis_samples, np.take_along_axis)
case("nn.embedding", embedding_samples, lambda rows, table: table[rows])
case("bincount", bincount_samples, bincount_oracle, [nr.bool, *values.INTEGERS], reads_scalars=True)
