"""Distances against SciPy, and semiring products against their definition."""

import numpy as np
from scipy.spatial import distance

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected

METRICS = "euclidean sqeuclidean cityblock chebyshev minkowski cosine correlation hamming jaccard"
SEMIRINGS = {
    "min_plus": (np.minimum, np.add),
    "max_plus": (np.maximum, np.add),
    "max_min": (np.maximum, np.minimum),
    "min_max": (np.minimum, np.maximum),
    "plus_max": (np.add, np.maximum),
    "or_and": (np.logical_or, np.logical_and),
}


def points(rng, shape, dtype):
    """With zeros and repeats, for the metrics that count."""
    x = rng.standard_normal(shape) * 3
    return np.where(rng.random(shape) < 0.5, np.rint(x / 3), x).astype(dtype)


def distance_samples(*counts):
    def samples(rng, dtype):
        yield Sample(*(points(rng, (count, 19), dtype) for count in counts))
        yield Sample(*(points(rng, (3, 5), dtype) for count in counts), "cityblock")
        yield Sample(*(points(rng, (0, 5), dtype) for count in counts))

    return samples


def distance_oracle(function):
    def oracle(*args, **kwargs):
        exact = [x.astype(np.float64) if isinstance(x, np.ndarray) else x for x in args]
        dtype = args[0].dtype if args[0].dtype in values.FLOATS else nr.float64
        return Expected(function(*exact, **kwargs), dtype, 0.6 if dtype.itemsize < 4 else 8)

    return oracle


def squareform_samples(rng, dtype):
    vector = values.moderate(rng, 45, dtype)
    yield from (Sample(vector), Sample(vector[:0]), Sample(distance.squareform(vector)))
    yield Sample(values.moderate(rng, (6, 6), dtype), "tovector", checks=False)
    yield Sample(np.zeros((1, 1), dtype))


def semiring_oracle(a, b, semiring="min_plus"):
    reduce, combine = SEMIRINGS[semiring]
    left, right = a if a.ndim > 1 else a[None], b if b.ndim > 1 else b[:, None]
    terms = combine(left[..., None], right[..., None, :, :])
    result = reduce.reduce(terms, -2, terms.dtype)
    result = result if a.ndim > 1 else result[..., 0, :]
    return result if b.ndim > 1 else result[..., 0]


def semiring_samples(rng, dtype):
    def whole(*shape):
        return rng.integers(1, 120, shape).astype(dtype)

    yield Sample(whole(2, 1, 17, 21), whole(3, 21, 66))
    yield Sample(whole(9), whole(9, 4), "plus_max")
    yield Sample(whole(3, 9), whole(9), "max_min")
    yield Sample(whole(0, 9), whole(9, 2))


SOME = [nr.int16, nr.float32, nr.float16]
case("spatial.cdist", distance_samples(70, 33), distance_oracle(distance.cdist), SOME)
case("spatial.pdist", distance_samples(70), distance_oracle(distance.pdist), SOME[1:])
case("spatial.squareform", squareform_samples, distance.squareform, SOME[:2], reads_scalars=True)
case("linalg.semiring_matmul", semiring_samples, semiring_oracle, [nr.int8, nr.float32])
