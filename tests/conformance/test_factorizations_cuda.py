"""cuSOLVER takes only large single matrices, so here it is made to take the hard stacks too."""

import numpy as np
import pytest

import numrpy as nr
from numrpy.backends.cuda import factorizations
from tests.conformance import test_factorizations as factoring
from tests.conformance import test_systems as solving
from tests.support.factors import DTYPES
from tests.support.values import moderate


@pytest.fixture
def libraries(monkeypatch):
    monkeypatch.setattr(factorizations, "_suits_library", lambda *arguments: True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        *((factoring.test_lu, [shape]) for shape in [(67, 67), (300, 300), (40, 9), (9, 40)]),
        *((factoring.test_qr, [shape]) for shape in [(45, 45), (300, 200), (9, 40)]),
        (factoring.test_cholesky, [99]),
        (solving.test_solve, [67, 1]),
        (solving.test_solve, [67, 70]),
        (solving.test_inv, [50]),
        *((solving.test_solvers_that_take_factors, [trans, (2, 37, 37)]) for trans in "NTC"),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_hard_matrices(cuda, libraries, rng, dtype, test, arguments):
    test(cuda, rng, dtype, *arguments)


def test_failures(cuda, libraries, rng):
    solving.test_a_singular_matrix_is_named(cuda, 70)
    factoring.test_a_non_finite_matrix_spoils_only_itself(cuda, rng, 70, np.nan)
    a = np.tile(np.eye(40), (3, 1, 1))
    for bad in (-1, np.nan):
        a[1, 20, 20] = bad
        with pytest.raises(nr.linalg.LinAlgError, match="index 1 is not positive definite"):
            nr.linalg.cholesky(a)


def test_the_libraries_follow_the_stream(cuda, rng):
    host = moderate(rng, (900, 900), nr.float64)
    a = nr.asarray(host) @ nr.eye(900)
    with nr.Stream():
        q, r = nr.linalg.qr(a)
    del a
    np.testing.assert_allclose((q @ r).numpy(), host, atol=1e-11)
