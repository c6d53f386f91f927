"""Tucker, CP and the tensor train, judged by what they reconstruct."""

import numpy as np
import pytest

import numrpy as nr
from tests.support.factors import DTYPES, adjoint, assert_orthonormal, precisely
from tests.support.values import moderate

HEAVY = [pytest.param(dtype, marks=pytest.mark.hardware) for dtype in DTYPES[1:]]
every_dtype = pytest.mark.parametrize("dtype", [DTYPES[0], *HEAVY], ids=str)


def error(got, x):
    return np.linalg.norm(precisely(got) - x) / np.linalg.norm(precisely(x))


def rounding(x):
    return 30 * max(x.shape) * np.finfo(x.dtype).eps


def tail(matrix, rank):
    """The squared error of the best approximation of this rank."""
    return (np.linalg.svdvals(precisely(matrix))[rank:] ** 2).sum()


@every_dtype
@pytest.mark.parametrize("shape", [(4, 5, 6), (20, 2, 3)], ids=str)
def test_hosvd_is_exact_and_all_orthogonal(device, rng, dtype, shape):
    x = moderate(rng, shape, dtype)
    core, factors = nr.linalg.hosvd(x)
    assert error(nr.linalg.tucker_reconstruct(core, factors), x) <= rounding(x)
    for mode, factor in enumerate(factors):
        assert_orthonormal(factor)
        slices = precisely(nr.linalg.unfold(core, mode))
        squares = (
            np.linalg.svdvals(np.moveaxis(precisely(x), mode, 0).reshape(shape[mode], -1)) ** 2
        )
        assert error(slices @ adjoint(slices), np.diag(squares)) <= rounding(x)


@every_dtype
def test_tucker_improves_on_hosvd(device, rng, dtype):
    x, ranks = moderate(rng, (6, 5, 4), dtype), (3, 2, 2)
    start = error(nr.linalg.tucker_reconstruct(*nr.linalg.hosvd(x, ranks)), x)
    tails = [tail(np.moveaxis(x, i, 0).reshape(x.shape[i], -1), r) for i, r in enumerate(ranks)]
    core, factors = nr.linalg.tucker(x, ranks, max_iter=4)
    improved = error(nr.linalg.tucker_reconstruct(core, factors), x)
    assert max(tails) ** 0.5 / np.linalg.norm(x) <= improved < 0.99 * start
    assert start <= sum(tails) ** 0.5 / np.linalg.norm(x)
    assert (core.shape, core.dtype) == (ranks, dtype)


def test_tucker_completes_a_basis_that_the_other_ranks_cannot_fill(device, rng):
    core, factors = nr.linalg.tucker(moderate(rng, (6, 5, 4), nr.float32), (3, 1, 2), max_iter=1)
    assert core.shape == (3, 1, 2)
    assert_orthonormal(factors[0])


@every_dtype
@pytest.mark.parametrize("scale", [1, 1e25])
def test_cp_recovers_its_terms(device, rng, dtype, scale):
    columns = [moderate(rng, (size, 3), dtype) for size in (9, 8, 7, 2)]
    weights = np.array([4, 2, 1]) * scale
    x = np.einsum("r,ir,jr,kr,lr->ijkl", weights, *(c / np.linalg.norm(c, axis=0) for c in columns))
    got = nr.linalg.cp(x.astype(dtype), 3)
    assert error(nr.linalg.cp_reconstruct(*got), x) < 1e-4
    np.testing.assert_allclose(got.weights.numpy(), weights, 1e-3)
    for factor in got.factors:
        np.testing.assert_allclose(np.linalg.norm(factor.numpy(), axis=0), 1, 1e-5)


@pytest.mark.parametrize("value", [0, 3])
def test_more_rank_than_the_tensor_has(device, value):
    x = np.full((3, 2, 4), value, np.float32)
    for got in (
        nr.linalg.cp_reconstruct(*nr.linalg.cp(x, 5)),
        nr.linalg.tucker_reconstruct(*nr.linalg.tucker(x, 9)),
        nr.linalg.tt_reconstruct(nr.linalg.tensor_train(x, 9)),
    ):
        np.testing.assert_allclose(got.numpy(), x, atol=1e-4)


@every_dtype
def test_tensor_train(device, rng, dtype):
    x = np.einsum(
        "ia,ajb,bkc,cl->ijkl",
        *(moderate(rng, shape, dtype) for shape in [(4, 2), (2, 5, 3), (3, 4, 2), (2, 6)]),
    )
    for cores, ranks in [
        (nr.linalg.tensor_train(x), [4, 20, 6, 1]),
        (nr.linalg.tensor_train(x, (2, 3, 2)), [2, 3, 2, 1]),
        (nr.linalg.tensor_train(x, tol=1e-4), [2, 3, 2, 1]),
    ]:
        assert [core.shape[2] for core in cores] == ranks
        assert error(nr.linalg.tt_reconstruct(cores), x) <= rounding(x)
    noise = moderate(rng, x.shape, dtype)
    assert (
        0.1 < error(nr.linalg.tt_reconstruct(nr.linalg.tensor_train(noise, tol=0.5)), noise) < 0.5
    )


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda x: nr.linalg.hosvd(x, (1, 2)), ValueError, "one positive integer, or 3"),
        (lambda x: nr.linalg.hosvd(x[0, 0]), nr.ShapeError, "at least two axes"),
        (lambda x: nr.linalg.tucker(x, 0), ValueError, "positive"),
        (lambda x: nr.linalg.tucker(x * np.nan, 1), nr.linalg.LinAlgError, "tucker: .* nan"),
        (lambda x: nr.linalg.cp(x, 0), ValueError, "rank must be positive"),
        (lambda x: nr.linalg.cp(x, 1, max_iter=0), ValueError, "max_iter must be at least 1"),
        (lambda x: nr.linalg.tensor_train(x, tol=np.nan), ValueError, "tol must be"),
        (lambda x: nr.linalg.unfold(x, 3), nr.ShapeError, "unfold"),
        (lambda x: nr.linalg.fold(x[0], 1, (3, 4)), nr.ShapeError, r"to \(4, 3\), not \(3, 4\)"),
        (lambda x: nr.linalg.mode_dot(x, x[0], 1), nr.ShapeError, "3 columns"),
        (lambda x: nr.linalg.tucker_reconstruct(x, [x[0]]), nr.ShapeError, "needs 3 matrices"),
        (lambda x: nr.linalg.cp_reconstruct([1, 2], [x[0]]), nr.ShapeError, "each column"),
        (lambda x: nr.linalg.tt_reconstruct([x]), nr.ShapeError, "no train"),
        (lambda x: nr.linalg.tt_reconstruct(x), TypeError, "list of tensors"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call(nr.ones((2, 3, 4)))
