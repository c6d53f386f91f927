"""Stores at indices and under masks, and repeats, which must move every bit as NumPy does."""

import numpy as np

from tests.conformance.cases.indexing import indices, source
from tests.conformance.cases.table import Sample, case, tested_apart
from tests.support import values


def masked_fill_samples(rng, dtype):
    yield Sample(source(rng, dtype, 9, 37), rng.random(37) < 0.5, 1)
    yield Sample(source(rng, dtype, 5), rng.random((3, 5)) < 0.5, source(rng, dtype))
    yield Sample(source(rng, dtype, 0, 2), np.array(True), 0)


def repeat_samples(rng, dtype):
    yield Sample(source(rng, dtype, 3, 7), 3)
    yield Sample(source(rng, dtype, 3, 7), indices(rng, 2, 3, 1), axis=0)
    yield Sample(source(rng, dtype, 3, 301, 2), indices(rng, 0, 4, 301), axis=-2)
    yield Sample(source(rng, dtype, 2, 3), indices(rng, 0, 1, 6))
    yield Sample(source(rng, dtype, 0, 3), indices(rng, 0, 1, 0), axis=0)
    yield Sample(source(rng, dtype, 2, 3), 0, axis=1)
    yield Sample(source(rng, dtype), 2)


def masked_fill_oracle(x, mask, value):
    return np.where(mask, np.asarray(value, x.dtype), x)


case("masked_fill", masked_fill_samples, masked_fill_oracle, values.ONE_OF_EACH_SIZE)
case("repeat", repeat_samples, np.repeat, values.ONE_OF_EACH_SIZE, reads_scalars=True)
tested_apart("conformance/test_putting.py", "put put_along_axis")
tested_apart("conformance/test_scatter_reduce.py", "scatter_reduce")
