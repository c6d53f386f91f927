"""Every differentiable function: two orders against differences, in both modes, and `vmap`."""

from pathlib import Path

import numpy as np
import pytest

import numrpy as nr
from tests.conformance.cases import CASES
from tests.conformance.derivatives.table import APART, CONSTANT, entries
from tests.conformance.test_cases import public_function, public_functions
from tests.support.derivatives import check_batching, check_derivatives, flat_function

ENTRIES = entries()
# Rules are written above the backends, so a software adapter checks only one of each kind.
ALWAYS = {"tanh", "sum", "matmul", "take"}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        pytest.param(
            name,
            dtype,
            marks=() if name in ALWAYS and dtype == nr.float64 else pytest.mark.hardware,
        )
        for name, (_, dtypes, _) in ENTRIES.items()
        for dtype in dtypes
    ],
    ids=str,
)
def test_derivatives(device, rng, name, dtype):
    samples, _, function = ENTRIES[name]
    checked = 0
    for sample in samples(rng, dtype):
        f, xs = flat_function(function or public_function(name), sample.args, sample.kwargs)
        if xs and (ys := f(*xs)) and all(np.isfinite(y.numpy()).all() for y in ys):
            check_derivatives(rng, f, xs)
            if "." in name or not getattr(CASES.get(name), "reads_scalars", False):
                check_batching(rng, f, xs)
            checked += min(x.size for x in xs) > 0 and max(x.size for x in xs) > 1
    assert checked, "no sample is both small and more than one number; give it some with at()"


def test_every_public_function_is_differentiated_or_constant():
    covered = {public_function(name) for name in (*ENTRIES, *CONSTANT, *APART)}
    assert [name for name, function in public_functions(nr) if function not in covered] == []
    for name, file in APART.items():
        assert name.split(".")[-1] in (Path(__file__).parents[1] / file).read_text()
