"""Special functions. The elementwise ones have a table of their own, with mpmath as the oracle."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case, tested_apart
from tests.support.compare import Expected
from tests.support.values import precise

tested_apart(
    "support/special_functions.py",
    " ".join(f"special.{name}" for name in nr.special.__all__ if name not in ("logsumexp", "psi")),
)
# test_special.py holds each of these in every dtype. As cases they would be thousands of shaders.
SPECIAL_OPS = {name for name, _, _ in nr.dispatch_table() if name.startswith("special.")}


def _samples(rng, dtype):
    x = (30 * rng.standard_normal((7, 1031))).astype(dtype)
    yield Sample(x, axis=1)
    ends = [[0, -40], [np.inf, np.inf], [-np.inf, -np.inf], [np.nan, np.inf], [1, np.nan], [9, 9]]
    yield Sample(np.array(ends).astype(dtype), axis=-1, keepdims=True)
    yield Sample(x[:, :0], axis=1)
    if dtype == nr.float64:
        yield Sample(x, axis=0)
        yield Sample(x)
        yield Sample(x[0, 0, ...])


def _logsumexp(x, axis=None, keepdims=False):
    value = np.logaddexp.reduce(precise(x), axis, keepdims=keepdims, initial=-np.inf)
    return Expected(value, x.dtype, 0.51 if x.dtype == nr.bfloat16 else 4)


case("special.logsumexp", _samples, _logsumexp, [nr.bfloat16, nr.float32, nr.float64])
