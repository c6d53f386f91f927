"""A function is differentiated at its case's samples, made small and smooth, unless it is here."""

import numpy as np

import numrpy as nr
from numrpy.core import trees
from tests.conformance.cases import CASES
from tests.conformance.cases.table import Sample
from tests.support import values
from tests.support.derivatives import is_inexact

SAMPLES = {}  # name -> (samples, dtypes, function or None)
CONSTANT, APART = set(), {}
REAL, BOTH = (nr.float64,), (nr.float64, nr.complex128)


def smooth(rng, shape, dtype=nr.float64):
    """From 0.2 to 0.9, which most domains hold, and far enough apart not to change their order."""
    size = int(np.prod(shape))
    parts = [
        0.2 + 0.7 * (rng.permutation(size) + rng.random(size) / 2) / max(size, 1) for _ in "ri"
    ]
    return (parts[0] + 1j * parts[1] if dtype in values.COMPLEX else parts[0]).reshape(shape)


def at(names, samples, dtypes=REAL, function=None):
    """`samples(rng, dtype)` replaces the case's. `function` may pin down what is not unique."""
    SAMPLES.update(dict.fromkeys(names.split(), (samples, dtypes, function)))


def constant(names):
    """Public functions with no float tensor both among their arguments and their results."""
    CONSTANT.update(names.split())


def apart(file, names):
    """Functions whose derivatives this file under tests/ checks."""
    APART.update(dict.fromkeys(names.split(), file))


def once(make):
    """Samples from `make(array)`, where `array(*shape)` gives smooth values."""
    return lambda rng, dtype: [make(lambda *shape: smooth(rng, shape, dtype))]


def several(make):
    """As `once`, where `make` gives a list of samples."""
    return lambda rng, dtype: make(lambda *shape: smooth(rng, shape, dtype))


def _from_case(case):
    def samples(rng, dtype):
        small = []
        for sample in values.quietly(lambda: list(case.samples(rng, dtype))):
            leaves, structure = trees.flatten((sample.args, sample.kwargs))
            sizes = [x.size for x in leaves if is_inexact(x)]
            if sizes and max(sizes) <= 500:
                leaves = [smooth(rng, x.shape, x.dtype) if is_inexact(x) else x for x in leaves]
                args, kwargs = structure.build(leaves)
                small.append(Sample(*args, **kwargs))
        return small[:: max(len(small) // 8, 1)]

    return samples


def entries():
    derived = {
        name: (_from_case(case), [dtype for dtype in BOTH if dtype in case.dtypes] or REAL, None)
        for name, case in CASES.items()
        if name not in CONSTANT and name not in APART
    }
    return derived | SAMPLES
