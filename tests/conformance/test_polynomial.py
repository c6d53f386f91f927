"""Polynomials, beyond the case table: other dtypes, high degrees, trimming and bad input."""

import numpy as np
import pytest
from numpy.polynomial import polynomial as oracle

import numrpy as nr
from numrpy import polynomial
from tests.support.factors import DTYPES, precisely
from tests.support.values import moderate

HEAVY = [pytest.param(dtype, marks=pytest.mark.hardware) for dtype in DTYPES[1:]]
every_dtype = pytest.mark.parametrize("dtype", [DTYPES[0], *HEAVY], ids=str)


@every_dtype
@pytest.mark.parametrize(("length", "divisor"), [(600, 4), (300, 290), (700, 300)])
def test_division_undoes_multiplication(device, rng, dtype, length, divisor):
    a, b = moderate(rng, length, dtype), moderate(rng, divisor, dtype)
    b[-1] = 2 * divisor
    quotient, remainder = polynomial.polydiv(a, b)
    assert (len(quotient), len(remainder)) == (length - divisor + 1, divisor - 1)
    back = polynomial.polyadd(polynomial.polymul(quotient, b), remainder)
    np.testing.assert_allclose(back.numpy(), a, atol=100 * np.finfo(dtype).eps, strict=True)


@every_dtype
def test_roots_have_small_residuals(device, rng, dtype):
    c = moderate(rng, 21, dtype)
    roots = polynomial.polyroots(c)
    assert roots.dtype == np.result_type(dtype, np.complex64)
    z, limit = precisely(roots), 30 * 20 * np.finfo(dtype).eps
    assert np.array_equal(z, np.sort(z))
    assert (np.abs(oracle.polyval(z, c)) <= limit * oracle.polyval(np.abs(z), np.abs(c))).all()
    back = polynomial.polyfromroots(roots).numpy() * c[-1]
    assert np.abs(back - c).max() <= 10 * limit * np.abs(c).max()


def test_roots_of_very_different_sizes(device):
    roots = [1e-4, 1e-2, 1, 1e2, 1e4]
    got = polynomial.polyroots(oracle.polyfromroots(roots).astype(np.float32))
    np.testing.assert_allclose(got.numpy(), roots, 1e-3)


def test_many_roots_of_unity_multiply_out(device):
    got = polynomial.polyfromroots(np.exp(2j * np.pi * np.arange(37) / 37).astype(np.complex64))
    np.testing.assert_allclose(got.numpy(), [-1] + [0] * 36 + [1], atol=1e-3)


@pytest.mark.hardware
def test_a_long_product_takes_no_matrix_of_memory(device, rng, monkeypatch):
    a, b = rng.integers(1, 4, (2, 30_000)).astype(np.float32)
    x, y = nr.asarray(a), nr.asarray(b)
    before = nr.memory_stats(device)["bytes_in_use"]
    monkeypatch.setattr(x.runtime.stats, "peak_bytes", before)
    assert np.array_equal(polynomial.polymul(x, y).numpy(), np.convolve(a, b))
    assert nr.memory_stats(device)["peak_bytes"] - before < 30 * a.nbytes


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("polyadd", ([1, 2, 0, 0], [0, -2])),
        ("polysub", ([1, 2], [1, 2])),
        ("polymul", ([0, 0], [1, 2, 0])),
        ("polydiv", ([-1, 0, 1, 0], [1, 1, 0])),
        ("polyroots", ([2, 4, 0, 0],)),
        ("polyint", ([0],)),
        ("polyder", (3,)),
        ("polyval", (2, [1, 2, 0])),
    ],
)
def test_trailing_zeros_as_in_numpy(device, name, args):
    got, wanted = (getattr(m, name)(*map(np.float32, args)) for m in (polynomial, oracle))
    for ours, numpys in zip(got, wanted, strict=True) if name == "polydiv" else [(got, wanted)]:
        assert ours.tolist() == numpys.tolist()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: polynomial.polydiv([1, 2], [0, 0]), ZeroDivisionError, "divisor is 0"),
        (lambda: polynomial.polymul([], [1]), ValueError, "not empty"),
        (lambda: polynomial.polyadd([[1]], [1]), ValueError, "must be a vector"),
        (lambda: polynomial.polyval(1, []), ValueError, "no coefficients"),
        (lambda: polynomial.polyder([1], -1), ValueError, "negative"),
        (lambda: polynomial.polyint([1], k=[1, 2]), ValueError, "too many"),
        (lambda: polynomial.polyint([1], lbnd=[1]), ValueError, "one number"),
        (lambda: polynomial.polyroots([1, np.nan, 1]), np.linalg.LinAlgError, "polyroots"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert isinstance(caught.value, nr.NumrpyError)
