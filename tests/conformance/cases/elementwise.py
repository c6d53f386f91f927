"""Elementwise functions, against NumPy in extended precision."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected
from tests.support.values import ALL, COMPLEX, FLOATS, FP8, INTEGERS, NARROW, REAL, precise

NUMERIC = [dtype for dtype in ALL if dtype != nr.bool]
BITS = [nr.bool, *INTEGERS]
COMPLEX_ULPS = 8


def numpy_dtype(function, *arrays, keeps_fp8=False):
    """NumPy's result dtype, with float16 standing in for the narrow floats that it lacks."""
    own = arrays[-1].dtype
    stand_ins = [np.ones(1, np.float16 if x.dtype in NARROW else x.dtype) for x in arrays]
    dtype = function(*stand_ins).dtype
    if own in NARROW and dtype == np.float16:
        return nr.float32 if own in FP8 and not keeps_fp8 else own
    return dtype


def oracle_of(function, ulps, *, keeps_fp8=False, slack=None, signed_zeros=True):
    def oracle(*arrays):
        dtype = numpy_dtype(function, *arrays, keeps_fp8=keeps_fp8)
        if dtype in FLOATS + COMPLEX:
            arrays = [x if x.dtype in FLOATS + COMPLEX else x.astype(dtype) for x in arrays]
        exact = [precise(x) for x in arrays]
        value = function(*exact)
        bound = COMPLEX_ULPS if ulps and arrays[-1].dtype in COMPLEX else ulps
        if dtype in NARROW and ulps:
            bound = 0.51  # computed in float32, and rounded once
        extra = (
            slack(value, *exact) * float(nr.finfo(dtype).eps) if slack and dtype not in BITS else 0
        )
        return Expected(value, dtype, bound, np.nan_to_num(extra, posinf=0), signed_zeros)

    return oracle


def samples_of(arity, *, finite_complex=False, restrict=None):
    def samples(rng, dtype):
        edges = values.edges(dtype)
        if dtype in COMPLEX and finite_complex:
            edges = edges[np.isfinite(edges)]
        crossed = np.meshgrid(*[edges[:: 1 if arity < 3 else 3]] * arity)
        batches = [
            crossed,
            [values.scattered(rng, 37 * 109, dtype).reshape(37, 109) for _ in crossed],
        ]
        if arity == 1 and dtype in NARROW:
            batches.append(
                [values.to_dtype(values.to_dtype(values.every_value(dtype), "f4"), dtype)]
            )
        batches += [[values.moderate(rng, shape, dtype) for _ in crossed] for shape in ((), (0, 3))]
        for arrays in batches:
            yield Sample(*(restrict(*arrays) if restrict else arrays))

    return samples


def elementwise(name, ulps, dtypes=ALL, *, function=None, arity=None, sampling=None, **judging):
    function = function or getattr(np, name)
    samples = samples_of(arity or function.nin, **(sampling or {}))
    case(name, samples, oracle_of(function, ulps, **judging), dtypes, reads_scalars=name == "pow")


FINITE = {"finite_complex": True}  # C leaves these open for complex infinities and NaN

for name in ("sqrt", "exp", "log", "log2", "log10"):
    elementwise(name, 4)
for circular in ("sin", "cos", "tan"):
    for name in (circular, f"a{circular}", f"{circular}h", f"a{circular}h"):
        elementwise(name, 4)
elementwise("cbrt", 4, REAL)
elementwise("rsqrt", 4, REAL, function=lambda x: 1 / np.sqrt(x), arity=1)
elementwise("atan2", 4, REAL)
elementwise("hypot", 4, REAL)
# The logarithm of a sum near 1 cancels, so the error is relative to the larger operand.
elementwise(
    "logaddexp",
    4,
    REAL,
    slack=lambda _, a, b: 2 * np.abs(np.maximum(a, b)) * (np.maximum(a, b) < 0),
)


def _short_complex(x):
    """Without the huge imaginary parts that turn a rounding error into any angle."""
    return (np.where(np.abs(x) < 100, x, 1).astype(x.dtype),) if x.dtype in COMPLEX else (x,)


def _expm1(x):
    if x.dtype.kind != "c":
        return np.expm1(x)
    real = np.expm1(x.real) * np.cos(x.imag) - 2 * np.sin(x.imag / 2) ** 2
    return real + 1j * (np.exp(x.real) * np.sin(x.imag))


def _log1p(x):
    if x.dtype.kind != "c":
        return np.log1p(x)
    near = 0.5 * np.log1p(x.real * (2 + x.real) + x.imag**2) + 1j * np.atan2(x.imag, 1 + x.real)
    return np.where(np.abs(x) < 0.5, near, np.log1p(x))


elementwise("expm1", 4, function=_expm1, arity=1, sampling={"restrict": _short_complex})
elementwise("log1p", 4, function=_log1p, arity=1, sampling=FINITE)
elementwise(
    "exp2",
    4,
    sampling={"restrict": _short_complex},
    slack=lambda value, x: np.abs(value * x) if x.dtype.kind == "c" else 0,
)

elementwise("add", 0.5001)
elementwise("subtract", 0.5001, NUMERIC)
elementwise("multiply", 0.5001, sampling=FINITE)
elementwise("square", 0.5001, sampling=FINITE)
elementwise("divide", 1, sampling=FINITE)
elementwise("reciprocal", 1, function=lambda x: 1 / x, arity=1, sampling=FINITE)
elementwise("remainder", 0.5001, REAL)
elementwise("abs", 4)
elementwise("sign", 4, NUMERIC, sampling=FINITE)
elementwise("negative", 0, NUMERIC)
elementwise("positive", 0, NUMERIC)
elementwise("conj", 0, function=lambda x: np.conj(x).astype(x.dtype), arity=1, keeps_fp8=True)
elementwise("copysign", 0, REAL)
elementwise("round", 0, function=lambda x: x if x.dtype in BITS else np.round(x), arity=1)
for name in ("floor", "ceil", "trunc"):
    elementwise(name, 0, REAL)


def _exact_quotients(a, b):
    """Past this size a quotient's last bits are rounding, and may fall on either side."""
    if a.dtype not in FLOATS:
        return a, b
    huge = (
        values.quietly(lambda: np.abs(precise(a) / precise(b)) > 2**21) & np.isfinite(a) & (b != 0)
    )
    return np.where(huge, b, a), b


elementwise("floor_divide", 0.5001, REAL, sampling={"restrict": _exact_quotients})


def _powers(base, exponent):
    if base.dtype in COMPLEX:
        return tuple(
            _short_complex(np.where(np.abs(x) < 1e-10, 0, x))[0] for x in (base, exponent / 8)
        )
    return base, np.asarray(np.maximum(exponent, 0) if base.dtype in INTEGERS else exponent)


elementwise(
    "pow",
    4,
    sampling={"restrict": lambda *xs: map(np.asarray, _powers(*xs)), **FINITE},
    # exp(y log x) multiplies the logarithm's rounding by its size.
    slack=lambda value, x, y: (
        4 * np.abs(value * y) * (1 + np.abs(np.log(x))) if x.dtype.kind == "c" else 0
    ),
)

for name in [
    "equal",
    "not_equal",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "isnan",
    "isinf",
    "isfinite",
]:
    elementwise(name, 0)
for name in ("logical_and", "logical_or", "logical_xor", "logical_not"):
    elementwise(name, 0)
elementwise("signbit", 0, REAL)
for name in ("and", "or", "xor", "invert", "left_shift", "right_shift"):
    elementwise(f"bitwise_{name}", 0, BITS)

# NumPy does not settle which of two zeros is the larger.
elementwise("maximum", 0, keeps_fp8=True, signed_zeros=False)
elementwise("minimum", 0, keeps_fp8=True, signed_zeros=False)
elementwise("clip", 0, REAL, arity=3, keeps_fp8=True, signed_zeros=False)


def _next_after(x, goal):
    if x.dtype not in FLOATS:
        x, goal = (each.astype(np.nextafter(x, goal).dtype) for each in (x, goal))
    if x.dtype.itemsize > 2:
        return np.nextafter(x, goal)
    ladder = np.unique(values.to_dtype(values.every_value(x.dtype), "f8"))[:-1]  # without NaN
    here, there = values.to_dtype(x, "f8"), values.to_dtype(goal, "f8")
    place = np.searchsorted(ladder, here) + np.where(there > here, 1, -1)
    step = ladder[np.clip(place, 0, ladder.size - 1)]
    step = np.where(here == there, there, np.where(step == 0, np.copysign(0, here), step))
    return np.where(np.isnan(here) | np.isnan(there), np.nan, step).astype(x.dtype)


case("nextafter", samples_of(2), _next_after, REAL)


def _where_samples(rng, dtype):
    for sample in samples_of(2)(rng, dtype):
        yield Sample(values.moderate(rng, sample.args[0].shape, nr.bool), *sample.args)


case("where", _where_samples, np.where)
