"""`scatter_reduce` against its definition, worked out element by element."""

from collections import defaultdict

import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import Expected, assert_same_bits
from tests.support.narrow import fitted

REDUCERS = {"sum": np.sum, "mean": np.mean, "prod": np.prod, "max": np.max, "min": np.min}


def by_definition(x, axis, index, src, reduce, include_self):
    groups, result = defaultdict(list), values.precise(x).copy()
    for at in np.ndindex(index.shape):
        groups[(*at[:axis], int(index[at]), *at[axis + 1 :])].append(src[at])
    slack = np.zeros(x.shape)
    for at, group in groups.items():
        terms = values.precise(np.array(group + [x[at]] * include_self, x.dtype))
        if x.dtype in values.INTEGERS and reduce == "mean":
            result[at] = sum(map(int, terms)) // len(terms)
        else:
            result[at] = REDUCERS[reduce](terms).astype(result.dtype)
        scale = np.abs(terms).sum() if reduce in ("sum", "mean") else abs(complex(result[at]))
        slack[at] = scale * len(terms) * (reduce not in ("max", "min"))
    epsilon = 2.0**-52 if x.dtype in (nr.float64, nr.complex128) else 2.0**-23
    return Expected(result, x.dtype, ulps=0.5, slack=2 * epsilon * slack)


@pytest.mark.parametrize(
    "dtype", [nr.int8, nr.uint64, nr.bfloat16, nr.float32, nr.complex128], ids=str
)
@pytest.mark.parametrize("reduce", REDUCERS)
def test_values(device, rng, dtype, reduce):
    x, src = values.moderate(rng, (9, 4), dtype), values.moderate(rng, (23, 5), dtype)
    index = rng.integers(0, 8, (21, 3), np.int32)
    for include_self in (True, False):
        tensor = nr.asarray(x, copy=True)
        got = nr.scatter_reduce(tensor, 0, index, src, reduce, include_self=include_self)
        by_definition(x, 0, index, src, reduce, include_self).check(got)
        assert_same_bits(tensor, x)


@pytest.mark.parametrize("dtype", values.ALL, ids=str)
def test_every_dtype(device, dtype):
    x, src = np.array([1, 0, 0], dtype), np.array([1, 1, 0, 1], dtype)
    got = nr.scatter_reduce(x, 0, [2, 0, 2, 2], src, "sum")
    assert_same_bits(got, np.array([2, 0, 2], dtype))


@pytest.mark.parametrize("layout", values.LAYOUTS)
def test_layouts(device, rng, layout):
    x, src = (values.moderate(rng, shape, nr.float32) for shape in ((2, 3, 4), (2, 7, 4)))
    index = rng.integers(0, 3, src.shape, np.int32)
    tensors = [values.LAYOUTS[layout](each) for each in (x, index, src)]
    got = nr.scatter_reduce(tensors[0], -2, *tensors[1:], "sum")
    by_definition(x, 1, index, src, "sum", True).check(got)


@pytest.mark.parametrize(("count", "size"), [(0, 3), (1, 1), (64, 1), (40_001, 2), (5000, 9000)])
def test_runs_of_any_length(device, rng, count, size):
    index, src = rng.integers(0, size, count, np.int32), rng.integers(0, 99, count, np.int32)
    got = nr.scatter_reduce(nr.zeros(size, dtype=nr.int32), 0, index, src, "sum")
    assert_same_bits(got, np.bincount(index, src, size).astype(np.int32))


def test_a_nan_stays_in_its_place(device):
    x, src = nr.asarray([0, 0, np.nan], dtype=nr.float32), [1, np.nan, 2, 3]
    got = nr.scatter_reduce(x, 0, [0, 0, 1, 2], src, "amax", include_self=False)
    assert_same_bits(got, np.array([np.nan, 2, 3], np.float32))


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (([0, 0], 0, [2], [1], "sum"), IndexError),
        (([0, 0], 0, [-1], [1], "sum"), IndexError),
        (([0, 0], 0, [0.0], [1], "sum"), TypeError),
        (([0, 0], 0, [0, 1], [1], "sum"), nr.ShapeError),
        (([[0, 0]], 1, [[0], [0]], [[1], [1]], "sum"), nr.ShapeError),
        (([0, 0], 1, [0], [1], "sum"), np.exceptions.AxisError),
        (([0, 0], 0, [0], [1], "median"), ValueError),
        (([0, 0], 0, [0], [0.5], "sum"), TypeError),
        (([True], 0, [0], [True], "mean"), TypeError),
    ],
)
def test_bad_input(device, arguments, error):
    with pytest.raises(error, match="scatter_reduce") as raised:
        nr.scatter_reduce(*arguments)
        nr.synchronize()
    assert isinstance(raised.value, nr.NumrpyError)


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", [nr.float32, nr.complex64, nr.complex128], ids=str)
def test_long_runs_of_floats(device, rng, dtype):
    index, src = fitted(rng.integers(0, 5, (2, 300_001))), rng.random((2, 300_001)).astype(dtype)
    got = nr.scatter_reduce(nr.ones((2, 6), dtype), 1, index, src, "mean", include_self=False)
    means = [
        [row[at == k].real.mean(dtype=float) for k in range(5)] + [1]
        for at, row in zip(index, src, strict=True)
    ]
    np.testing.assert_allclose(got.numpy(), means, rtol=1e-6)
