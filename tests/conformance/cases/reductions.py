"""Reductions, against NumPy in extended precision."""

import math
import warnings

import numpy as np

import numrpy as nr
from tests.conformance.cases.elementwise import BITS, numpy_dtype
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected
from tests.support.values import COMPLEX, FLOATS, precise

# Each takes another path: the whole, along rows, across them, in two passes, and mixed.
GEOMETRIES = [((1003,), None), ((9, 260), 1), ((700, 12), 0), ((20000,), 0), ((), None)]
MIXED = [((5, 6, 7), (0, 2)), ((3, 1, 9), ()), ((4, 0), 1), ((0, 5), 1)]


def samples_of(*, one_axis=False, needs_elements=False, near_one=False):
    def samples(rng, dtype):
        for index, (shape, axis) in enumerate(GEOMETRIES + MIXED):
            if (one_axis and isinstance(axis, tuple)) or (needs_elements and shape == (4, 0)):
                continue
            x = values.moderate(rng, shape, dtype)
            if near_one and dtype in FLOATS + COMPLEX:
                x = values.to_dtype(
                    np.where(rng.random(shape) < 20 / max(x.size, 1), 1 + x / 8, 1), dtype
                )
            yield Sample(x, axis=axis, keepdims=index % 2 == 1)
        spiked = values.moderate(rng, (9, 260), dtype)
        if dtype in FLOATS and not near_one:
            specials = values.to_dtype([np.nan, np.inf, -np.inf, np.nan, np.inf, np.inf], dtype)
            spiked[[0, 1, 2, 0, 2, 3], [259, 7, 8, 3, 100, 0]] = specials
        spiked[7:] = [[0], [1]]
        if not near_one:
            yield Sample(spiked, axis=1)

    return samples


def oracle_of(function, scale=None, *, keeps_fp8=False):
    """`scale` gives the size of the terms, to which the rounding error is proportional."""

    def oracle(x, **where):
        dtype = numpy_dtype(lambda each: np.asarray(function(each)), x, keeps_fp8=keeps_fp8)
        exact = precise(x if x.dtype not in BITS or dtype in BITS else x.astype(np.float64))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about empty slices
            value = np.asarray(function(exact, **where))
            if dtype in BITS or scale is None:
                return Expected(value, dtype, signed_zeros=False)
            epsilon = min(float(nr.finfo(dtype).eps), 2.0**-23)
            slack = (2 + math.log2(x.size + 1)) * epsilon * scale(exact, **where)
        return Expected(value, dtype, 0.5, np.nan_to_num(slack, posinf=0), signed_zeros=False)

    return oracle


case("sum", samples_of(), oracle_of(np.sum, lambda x, **where: np.abs(x).sum(**where)))
case("mean", samples_of(), oracle_of(np.mean, lambda x, **where: np.abs(x).mean(**where)))
case("prod", samples_of(near_one=True), oracle_of(np.prod, lambda x, **w: 4 * np.abs(x).prod(**w)))
case("var", samples_of(), oracle_of(np.var, lambda x, **where: (np.abs(x) ** 2).mean(**where)))
case("std", samples_of(), oracle_of(np.std, lambda x, **where: np.abs(x).max(**where, initial=0)))
for name in ("max", "min"):
    case(name, samples_of(needs_elements=True), oracle_of(getattr(np, name), keeps_fp8=True))
for name in ("argmax", "argmin"):
    case(name, samples_of(one_axis=True, needs_elements=True), oracle_of(getattr(np, name)))
for name in ("any", "all", "count_nonzero"):
    case(name, samples_of(), oracle_of(getattr(np, name)))
