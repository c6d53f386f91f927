"""Creation functions, against NumPy."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import values
from tests.support.compare import Expected
from tests.support.narrow import has_64_bits
from tests.support.values import ALL, COMPLEX, FLOATS, INTEGERS

SHAPES = [(3, 5), 7, (), (0, 2)]


def of_shapes(*fill):
    return lambda rng, dtype: [Sample(shape, *fill, dtype=dtype) for shape in SHAPES]


def like_shapes(*fill):
    return lambda rng, dtype: [Sample(values.moderate(rng, s, dtype), *fill) for s in SHAPES]


for name, fill in (("zeros", ()), ("ones", ()), ("full", (3,))):
    case(name, of_shapes(*fill), getattr(np, name))
    case(f"{name}_like", like_shapes(*fill), getattr(np, f"{name}_like"))

case(
    "eye",
    lambda rng, dtype: [
        Sample(*sizes, k=k, dtype=dtype)
        for sizes in ((4,), (3, 6), (6, 2), (0,))
        for k in (0, 2, -3, 9)
    ],
    np.eye,
)


def arange_samples(rng, dtype):
    bounds = [(101,), (3, 90, 7), (90, 3, -11), (5, 5), (5, 0)]
    if dtype in INTEGERS:
        top = np.iinfo(dtype).max
        bounds += [(top - 9, top + 1, 3)]
    else:
        bounds += [(-1.0, 2.0, 0.125), (0.1, 7, 0.3)]
    return [Sample(*each, dtype=dtype) for each in bounds]


def ramp_slack(*bounds):
    """A ramp is computed in the device's widest float, with errors relative to its ends."""
    return 1e-14 if has_64_bits() else 2**-23 * max(map(abs, bounds))


def arange_oracle(*bounds, dtype):
    if dtype in INTEGERS:
        return np.array(range(*bounds), dtype)
    return Expected(np.arange(*bounds, dtype=np.float64), dtype, 0.5, ramp_slack(*bounds))


case("arange", arange_samples, arange_oracle, [dtype for dtype in ALL if dtype != nr.bool])


def linspace_samples(rng, dtype):
    calls = [(0, 100, 7, True), (9, 2, 33, False), (1, 2, 1, True), (1, 2, 0, True)]
    calls += [(1j, 2 - 3j, 9, True)] * (dtype in COMPLEX)
    return [Sample(*call[:3], endpoint=call[3], dtype=dtype) for call in calls]


def linspace_oracle(*args, endpoint, dtype):
    if dtype in INTEGERS:
        return np.linspace(*args, endpoint=endpoint, dtype=dtype)
    return Expected(np.linspace(*args, endpoint=endpoint), dtype, 0.5, ramp_slack(*args[:2]))


case("linspace", linspace_samples, linspace_oracle, INTEGERS + FLOATS + COMPLEX)
