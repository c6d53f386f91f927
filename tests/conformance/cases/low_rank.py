"""Unfoldings and reconstructions against `einsum`, and polynomials against NumPy's."""

import numpy as np
from numpy.polynomial import polynomial

import numrpy as nr
from tests.conformance.cases.factorizations import entry, near, shaped
from tests.conformance.cases.table import Sample, case, tested_apart
from tests.support.values import moderate


def parts(*calls):
    """Samples from shapes, each alone or in a list."""

    def samples(rng, dtype):
        def drawn(shape):
            return list(map(drawn, shape)) if type(shape) is list else moderate(rng, shape, dtype)

        return (Sample(*map(drawn, call)) for call in calls)

    return samples


for name, samples, oracle in [
    (
        "unfold",
        shaped(((2, 3, 4), {"mode": 1}), ((2, 3, 0), {"mode": -2})),
        lambda x, mode: x.transpose(1, 0, 2).reshape(3, x.size // 3),
    ),
    (
        "fold",
        shaped(((3, 8), {"mode": 1, "shape": (2, 3, 4)})),
        lambda x, mode, shape: x.reshape(3, 2, 4).transpose(1, 0, 2),
    ),
    (
        "mode_dot",
        shaped(
            *(((3, 3, 3), (5, 3), {"mode": mode}) for mode in (0, 1, -1)),
            ((2, 0, 4), (5, 0), {"mode": 1}),
            ((2, 3, 4), (3,), {"mode": 1}),
        ),
        lambda x, m, mode: np.moveaxis(np.tensordot(m, x, (-1, mode)), 0, mode * (m.ndim - 1)),
    ),
    (
        "tucker_reconstruct",
        parts([(2, 3, 1), [(4, 2), (5, 3), (3, 1)]], [(2, 0, 1), [(4, 2), (5, 0), (3, 1)]]),
        lambda core, factors: np.einsum("abc,ia,jb,kc->ijk", core, *factors),
    ),
    (
        "cp_reconstruct",
        parts([(2,), [(4, 2), (5, 2), (3, 2)]], [(0,), [(4, 0), (5, 0), (3, 0)]]),
        lambda weights, factors: np.einsum("r,ir,jr,kr->ijk", weights, *factors),
    ),
    (
        "tt_reconstruct",
        parts([[(1, 4, 2), (2, 5, 3), (3, 2, 1)]], [[(1, 0, 2), (2, 5, 3), (3, 2, 1)]]),
        lambda cores: np.einsum("aib,bjc,ckd->ijk", *cores),
    ),
]:
    entry(name, samples, oracle, reads_scalars=False)

tested_apart(
    "conformance/test_low_rank.py", "linalg.hosvd linalg.tucker linalg.cp linalg.tensor_train"
)

PAIRS = shaped(((40,), (7,), {}), ((3,), (5,), {}), ((4,), (1,), {}))
CALCULUS = [((6,), {}), ((2, 5), {"m": 2, "scl": 0.5, "axis": 1}), ((1,), {}), ((3,), {"m": 0})]


def quotients(rng, dtype):
    for sample in PAIRS(rng, dtype):
        sample.args[1][-1] = 9
        yield sample


def with_roots(rng, dtype):
    for roots in ([-2, 0.5, 1, 3], [1j, -1j, 2], [4], []):
        yield Sample(polynomial.polyfromroots(roots).real.astype(dtype))


for name, samples in {
    "polyadd": PAIRS,
    "polysub": PAIRS,
    "polymul": PAIRS,
    "polydiv": quotients,
    "polyder": shaped(*CALCULUS),
    "polyint": shaped(*CALCULUS, ((4,), {"m": 2, "k": [1, 2], "lbnd": -1.5})),
    "polyval": shaped(((3, 4), (5, 2), {}), ((2,), (5, 2), {"tensor": False}), ((0,), (1,), {})),
    "polyfromroots": shaped(((7,), {}), ((1,), {}), ((0,), {})),
    "polyroots": with_roots,
}.items():
    reads = name not in ("polyder", "polyval", "polyfromroots")
    case(f"polynomial.{name}", samples, near(getattr(polynomial, name)), [nr.float32], reads)
