"""Views, copies and casts, which must move every bit as NumPy does."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import values


def samples_of(*calls):
    """Each call is a shape, and then the arguments that follow the tensor."""

    def samples(rng, dtype):
        for shape, *args in calls:
            data = values.scattered(rng, int(np.prod(shape)), dtype)
            yield Sample(data.reshape(shape), *args)

    return samples


ANY_SHAPE = samples_of([(5, 3, 2)], [(70, 37)], [()], [(0, 2)])

for name in ("asarray", "copy", "real", "imag"):
    case(name, ANY_SHAPE, lambda x, name=name: np.asarray(getattr(np, name)(x)))
case("ascontiguousarray", ANY_SHAPE, np.copy)
case("astype", samples_of([(70, 37), complex], [(0,), nr.bool]), values.to_dtype)
case(
    "reshape",
    samples_of([(4, 6), (2, -1, 3)], [(1,), ()], [(0, 3), (3, 0)], [(2, 3), 6]),
    np.reshape,
)
case("permute_dims", samples_of([(2, 3, 4), (2, 0, -2)], [(), ()], [(0, 3), (1, 0)]), np.transpose)
case("swapaxes", samples_of([(2, 3, 4), 0, -1], [(0, 3), 1, 0]), np.swapaxes)
case("matrix_transpose", samples_of([(2, 3, 4)], [(0, 3)]), np.matrix_transpose)
case("moveaxis", samples_of([(2, 3, 4), 0, -1], [(2, 0, 4), (0, 1), (2, 0)]), np.moveaxis)
case("expand_dims", samples_of([(2, 3), 1], [(), 0], [(0, 3), (-1, 0)]), np.expand_dims)
case("squeeze", samples_of([(1, 3, 1), 0], [(1, 3, 1)], [(1, 0), (0,)]), np.squeeze)
case("flip", samples_of([(3, 5), 1], [(3, 5)], [(0, 3)], [()]), lambda *a: np.asarray(np.flip(*a)))
case("broadcast_to", samples_of([(3, 1), (2, 3, 5)], [(), (4,)], [(1,), (0,)]), np.broadcast_to)
case(
    "broadcast_arrays",
    lambda rng, dtype: [Sample(*(values.moderate(rng, s, dtype) for s in ((3, 1), (4,), ())))],
    np.broadcast_arrays,
)
