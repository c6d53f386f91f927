"""Products, statistics and comparisons that are composed of other ops."""

import ml_dtypes
import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected

INEXACT = (nr.bfloat16, nr.float32, nr.complex128)
SOME = (nr.int8, *INEXACT)


def operands(*calls, nan=False):
    """In each call, a tuple is the shape of a tensor, and a last dict holds the keywords."""

    def tensor(rng, shape, dtype):
        x = values.moderate(rng, shape, dtype)
        if nan and dtype not in values.INTEGERS:
            x.reshape(-1)[1::3] = np.nan
        return x

    def samples(rng, dtype):
        for call in calls:
            *args, kwargs = call if isinstance(call[-1], dict) else (*call, {})
            yield Sample(
                *(tensor(rng, a, dtype) if type(a) is tuple else a for a in args), **kwargs
            )

    return samples


def precisely(function):
    """NumPy's result in double precision. The operands are near 1, which sets the slack."""

    def oracle(*args, **kwargs):
        dtype = next(arg.dtype for arg in args if isinstance(arg, np.ndarray))
        if dtype == nr.bool or dtype in values.INTEGERS:
            exact = np.asarray(function(*args, **kwargs))
            return Expected(exact, ulps=16, slack=1e-14)
        wide = nr.complex128 if dtype in values.COMPLEX else nr.float64
        args = [arg.astype(wide) if isinstance(arg, np.ndarray) else arg for arg in args]
        value = np.asarray(function(*args, **kwargs))
        if value.dtype.kind not in "fc":
            return value
        dtype = nr.float32 if dtype in values.FP8 else dtype
        working = nr.float32 if dtype in values.NARROW else dtype
        if dtype in values.COMPLEX and value.dtype.kind == "f":
            dtype = np.finfo(dtype).dtype
        # Integers up to 100 come here as float32 where a device has no float64.
        are_large = any((abs(arg) > 10).any() for arg in args if isinstance(arg, np.ndarray))
        slack = 32 * float(ml_dtypes.finfo(working).eps) * (100 if are_large else 1)
        return Expected(value, dtype, ulps=1, slack=slack, signed_zeros=False)

    return oracle


def composite(name, samples, dtypes=SOME, function=None, **kwargs):
    case(name, samples, precisely(function or getattr(np, name)), dtypes, **kwargs)


TRIPLES = operands([(37, 3), (3,), (37, 1)], [(0,), (), ()])
composite("fma", TRIPLES, values.ALL, lambda a, b, c: a * b + c)
composite("add_mul", TRIPLES, values.ALL, lambda a, b, c: (a + b) * c)
composite("trace", operands([(3, 5), 1], [(3, 2, 5), 0, 2, 0], [(0, 2)]))
composite("diff", operands([(3, 5)], [(5, 3), 2, 0], [(2,), 3], [(3, 5), 1, 1, (), (3, 2)]))
composite("kron", operands([(2, 3), (5,)], [(), ()], [(0, 2), (2, 2)]))
composite("outer", operands([(2, 3), (5,)], [(0,), ()]))
composite("dot", operands([(3, 5), (5,)], [(2, 5), (3, 5, 2)], [(), (3,)], [(0,), (0,)]))
composite("inner", operands([(3, 5), (2, 5)], [(), (3,)]))
composite("vdot", operands([(2, 3), (6,)]))
composite("vecdot", operands([(3, 1, 5), (2, 5)], [(5, 3), (5,), {"axis": 0}], [(2, 0), (0,)]))
composite(
    "tensordot",
    operands([(4, 2, 3), (2, 3, 5)], [(2, 3, 4), (3, 2), [[0, 1], [1, 0]]], [(2,), (3,), 0]),
)
composite(
    "einsum",
    operands(
        ["...ij,...kj", (2, 1, 3, 5), (4, 2, 5)], ["iij,k->i", (3, 3, 2), (2,)], ["i->", (0,)]
    ),
    (nr.bool, *SOME),
)
for name in ("cov", "corrcoef"):
    composite(name, operands([(3, 9)], [(9, 2), (9,), False], [(9,)]))
for name in ("nansum", "nanprod", "nanmean", "nanvar", "nanstd", "nanmax", "nanmin"):
    composite(name, operands([(3, 5), 1], [(2, 2), {"keepdims": True}], nan=True))
for name in ("nancumsum", "nancumprod"):
    composite(name, operands([(3, 5), 1], [(2, 2)], nan=True), (nr.int8, nr.float32))
for name in ("nanargmax", "nanargmin"):
    composite(name, operands([(3, 5), 1], [(2, 2)], nan=True), reads_scalars=True)
composite("ptp", operands([(3, 5), 1], [(2, 2), {"keepdims": True}]), (nr.int8, nr.float32))
for name in ("deg2rad", "rad2deg"):
    composite(name, operands([(3, 5)], [(0,)]), (nr.float32,))


def weighted(rng, dtype):
    x = values.moderate(rng, (2, 3, 4), dtype)
    calls = [(None, x.shape), (1, (3,)), ((2, 0), (4, 2))]
    weights = [(axis, rng.integers(1, 100, shape).astype(dtype)) for axis, shape in calls]
    return [Sample(x), *(Sample(x, *each) for each in weights)]


composite("average", weighted, (nr.int8, nr.float32))
composite("angle", operands([(3, 5)], [(0,)]), (*INEXACT, nr.complex64))


def edge_pairs(rng, dtype):
    edges = values.edges(dtype)[:: 7 if dtype in values.COMPLEX else 1]
    return [Sample(edges[:, None], edges)]


def edge_comparisons(rng, dtype):
    edges = values.edges(dtype)
    pairs = [(edges, edges), (edges[:3], edges[1:4]), (edges[:0], edges[:0])]
    return [Sample(*pair, equal_nan=flag) for pair in pairs for flag in (False, True)]


def from_parts(real, imag):
    result = np.empty(np.broadcast(real, imag).shape, np.result_type(real, 1j))
    result.real, result.imag = real, imag
    return result


case("complex", edge_pairs, from_parts, (nr.float16, nr.float32, nr.int64))
case("isclose", edge_pairs, np.isclose, (nr.uint8, nr.float32, nr.complex128))
for name in ("allclose", "array_equal"):
    case(name, edge_comparisons, getattr(np, name), (nr.int8, nr.float32), reads_scalars=True)
case(
    "nan_to_num",
    lambda rng, dtype: [Sample(values.edges(dtype)), Sample(values.edges(dtype), nan=1, neginf=2)],
    np.nan_to_num,
    (nr.int8, nr.float16, nr.float32, nr.complex128),
)
