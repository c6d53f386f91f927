"""Shape operations, which must move every bit as NumPy does."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case, tested_apart
from tests.conformance.cases.views import samples_of
from tests.support import values


def shape_case(name, samples, oracle=None, dtypes=(nr.uint8, nr.float32, nr.complex128)):
    case(name, samples, oracle or getattr(np, name), dtypes)


def lists_of(*calls):
    """Each call is the shapes of a list of tensors, and then the arguments that follow it."""

    def samples(rng, dtype):
        for shapes, *args in calls:
            yield Sample([values.moderate(rng, shape, dtype) for shape in shapes], *args)

    return samples


def spread(samples):
    return lambda rng, dtype: [Sample(*each.args[0]) for each in samples(rng, dtype)]


def windows(x, *args):
    return np.lib.stride_tricks.sliding_window_view(x, *args)


shape_case(
    "concat",
    lists_of([[(3, 5), (3, 0), (3, 2)], -1], [[(2, 3), ()], None], [[(301,), (7,)]]),
    dtypes=[nr.bool, *values.ONE_OF_EACH_SIZE],
)
shape_case("stack", lists_of([[(3, 5)] * 2, -1], [[(), ()]], [[(0, 2)], 1]))
shape_case("hstack", lists_of([[(3, 5), (3, 2)]], [[(), (2,)]]))
shape_case("vstack", lists_of([[(3, 5), (5,)]], [[(), ()]]))
shape_case("column_stack", lists_of([[(3, 5), (3,)]]))
shape_case("append", spread(lists_of([[(3, 5), ()]])))
shape_case("meshgrid", spread(lists_of([[(3,), (5,), (2,)]], [[(3,)]], [[(0,), (2,)]], [[]])))
shape_case("unstack", samples_of([(3, 5)], [(0, 2)], [(2,)]))
shape_case("split", samples_of([(3, 6), 2, 1], [(5,), [1, -1, 9]], [(0,), 2]))
shape_case("array_split", samples_of([(5, 2), 3], [(2,), 3]))
shape_case("tile", samples_of([(3, 5), (2, 1, 3)], [(3, 5), 2], [(), ()], [(2,), 0]))
shape_case(
    "roll", samples_of([(3, 5), (1, -7), (0, 1)], [(3, 5), 4], [(5,), (1, 2), 0], [(0, 2), 1, 0])
)
shape_case("sliding_window_view", samples_of([(4, 5), (2, 3)], [(6,), (2, 3), (0, 0)]), windows)
shape_case(
    "pad",
    samples_of(
        [(3, 5), ((1, 2), (0, 3))],
        [(0, 2), 1],
        *([(3, 1), (7, 9), mode] for mode in ("edge", "wrap", "reflect", "symmetric")),
    ),
)
for name in ("tril", "triu"):
    shape_case(
        name,
        samples_of([(2, 3, 5), 1], [(70, 37), -2], [(3, 5), 9], [(3, 5), -9], [(3,)], [(0, 2)]),
        dtypes=[nr.bool, nr.float8_e4m3fn, nr.float32, nr.complex128],
    )
shape_case("diagonal", samples_of([(3, 5), 1], [(3, 2, 5), -1, 2, 0], [(3, 5), 9]))
shape_case("diag", samples_of([(3, 5), -1], [(3,), 2], [(0,)]))
shape_case("diagflat", samples_of([(2, 3), -1], [()]))
for name in ("array", "ravel", "transpose", "atleast_1d", "atleast_2d"):
    shape_case(name, samples_of([(3, 5)], [(3,)], [()], [(0, 2)]))
for name in ("fliplr", "flipud"):
    shape_case(name, samples_of([(2, 3, 5)], [(0, 2)]))
tested_apart("conformance/test_composites.py", "frombuffer identity logspace unravel_index")
