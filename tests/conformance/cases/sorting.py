"""Sorts against Python's own, and searches, sets and order statistics against NumPy."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected

FEW = [nr.uint8, nr.float32]
SOME = [nr.bool, *values.ONE_OF_EACH_SIZE]


def tied(rng, shape, dtype):
    """Many repeats, with NaNs, infinities and both zeros among them."""
    return np.asarray(
        rng.choice(np.r_[values.edges(dtype), values.scattered(rng, 60, dtype)], shape)
    )


def widened(x):
    return x.astype(np.float32) if x.dtype in values.NARROW else x


def stable_order(x, axis=-1, descending=False, nan_first=False):
    def key(number):
        parts = (number.real, number.imag)
        nans = [(part != part) != nan_first for part in parts]
        return nans, [0 if part != part else -part if descending else part for part in parts]

    if axis is None:
        x, axis = x.ravel(), 0
    lines = np.moveaxis(widened(x), axis, -1)
    order = np.empty(lines.shape, np.int64)
    for at in np.ndindex(lines.shape[:-1]):
        keys = list(map(key, lines[at].tolist()))
        order[at] = sorted(range(len(keys)), key=keys.__getitem__)
    return np.moveaxis(order, -1, axis)


def sorted_with_order(x, axis=-1, descending=False):
    order = stable_order(x, axis, descending)
    return np.take_along_axis(x, order, axis), order


def sort_samples(rng, dtype):
    yield Sample(tied(rng, (2, 2500), dtype))
    yield Sample(tied(rng, (70, 37), dtype), descending=True)
    yield Sample(tied(rng, (3, 0), dtype))
    if dtype in FEW:
        yield Sample(tied(rng, (1025, 3), dtype), axis=0, descending=True)
        yield Sample(tied(rng, (3, 5, 7), dtype), axis=1)
        yield Sample(tied(rng, (4, 1), dtype))
        yield Sample(tied(rng, (), dtype), axis=None)
    if dtype == nr.int16:
        yield Sample(values.scattered(rng, 3000, dtype), descending=True)


def topk_samples(rng, dtype):
    for k in (0, 1, 20, 37):
        yield Sample(tied(rng, (9, 37), dtype), k, largest=k != 20)
    yield Sample(tied(rng, (1500, 2), dtype), 1100, axis=0)


def topk_oracle(x, k, axis=-1, largest=True):
    order = stable_order(x, axis, largest, largest).take(range(k), axis)
    return np.take_along_axis(x, order, axis), order


def search_samples(rng, dtype):
    x1, x2 = tied(rng, 301, dtype), tied(rng, (7, 50), dtype)
    order = stable_order(x1)
    yield Sample(x1[order], x2)
    yield Sample(x1, x2, side="right", sorter=order.astype(np.int32))
    yield Sample(x1[:0], tied(rng, (), dtype))
    yield Sample(x1[order], x2[:0])


def search_oracle(x1, x2, **kwargs):
    return np.asarray(np.searchsorted(widened(x1), widened(x2), **kwargs))


def isin_samples(rng, dtype):
    x = tied(rng, (9, 30), dtype)
    yield Sample(x, x[:2])
    yield Sample(x, x[0, :1], invert=True)
    yield Sample(x, x[:0])


def isin_oracle(x1, x2, invert=False):
    return (x1[..., None] == x2.ravel()).any(-1) != invert


def set_samples(rng, dtype):
    return [Sample(tied(rng, shape, dtype)) for shape in [(30, 50), (), (0, 2)]]


def set_oracle(*fields):
    def oracle(x):
        found = np.unique_all(widened(x))
        found = found._replace(values=x.ravel()[found.indices])
        parts = [np.asarray(getattr(found, field)) for field in fields]
        return parts if len(parts) > 1 else parts[0]

    return oracle


def unique_samples(rng, dtype):
    yield Sample(tied(rng, (9, 70), dtype), True, True, True)
    yield Sample(tied(rng, 200, dtype), return_index=True, equal_nan=False)
    yield Sample(rng.integers(2, size=(2, 40, 2)).astype(dtype), True, True, True, axis=1)
    yield Sample(np.ones(0, dtype))


def spread_samples(*qs):
    def samples(rng, dtype):
        x = values.moderate(rng, (4, 5, 6), dtype)
        if dtype in values.FLOATS:
            x[1, 2, 3] = np.nan
        for q in qs:
            yield Sample(x, *q, axis=1)
            yield Sample(x, *q, axis=(2, 0), keepdims=True)
            yield Sample(x[0], *q)
        for method in ("lower", "higher", "nearest", "midpoint") if qs[0] else ():
            yield Sample(x, *qs[-1], axis=-1, method=method)

    return samples


def spread_oracle(function):
    def oracle(x, *q, **kwargs):
        exact = function(x.astype(np.float64), *q, **kwargs)
        selects = kwargs.get("method") in ("lower", "higher", "nearest")
        dtype = x.dtype if selects or x.dtype in values.FLOATS else nr.float64
        slack = 0 if selects else 1e-6 if x.dtype in values.FLOATS else 1e-13
        return Expected(exact, dtype, 0.5, slack, signed_zeros=False)

    return oracle


def histogram_samples(rng, dtype):
    x = values.moderate(rng, (30, 50), dtype)
    yield Sample(x)
    yield Sample(x, 7, (0, 70), density=True)
    yield Sample(tied(rng, 500, dtype), np.array([0, 1, 1, 3, 100], dtype))
    yield Sample(x, 4, weights=rng.integers(9, size=x.shape).astype(np.float32))
    yield Sample(x[:0], 3)
    yield Sample(x[0, :1], 3)


def histogram_oracle(*args, **kwargs):
    totals, edges = np.histogram(*args, **kwargs)
    return Expected(totals, ulps=4 * ("density" in kwargs)), edges


case("sort", sort_samples, lambda *args, **kwargs: sorted_with_order(*args, **kwargs)[0])
case("argsort", sort_samples, stable_order)
case("sort_with_indices", sort_samples, sorted_with_order, FEW)
case("topk", topk_samples, topk_oracle, [*FEW, nr.complex64])
case("searchsorted", search_samples, search_oracle)
case("isin", isin_samples, isin_oracle, SOME)
for name, fields, dtypes in [
    ("unique_all", ("values", "indices", "inverse_indices", "counts"), SOME),
    ("unique_counts", ("values", "counts"), FEW),
    ("unique_inverse", ("values", "inverse_indices"), FEW),
    ("unique_values", ("values",), FEW),
]:
    case(name, set_samples, set_oracle(*fields), dtypes, reads_scalars=True)
case("unique", unique_samples, np.unique, FEW, reads_scalars=True)
case("median", spread_samples(()), spread_oracle(np.median), [*FEW, nr.bfloat16])
case(
    "quantile",
    spread_samples([0.3], [[0, 0.37, 1]]),
    spread_oracle(np.quantile),
    [*FEW, nr.float16],
)
case("percentile", spread_samples([[[12.5], [80]]]), spread_oracle(np.percentile), FEW)
case("nanmedian", spread_samples(()), spread_oracle(np.nanmedian), FEW)
case("nanquantile", spread_samples([[0, 0.37, 1]]), spread_oracle(np.nanquantile), FEW)
case("nanpercentile", spread_samples([30]), spread_oracle(np.nanpercentile), FEW)
case("histogram", histogram_samples, histogram_oracle, FEW, reads_scalars=True)
