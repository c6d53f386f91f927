"""Operators and their algebra, against the dense matrices that they stand for."""

import numpy as np
import pytest
import scipy.sparse as sp

import numrpy as nr

la = nr.sparse.linalg


class Subclass(la.LinearOperator):
    def __init__(self, matrix):
        super().__init__(matrix.dtype, matrix.shape)
        self.matrix = matrix

    def _matmat(self, x):
        return self.matrix @ x

    def _adjoint(self):
        return Subclass(self.matrix.T.conj())


FORMS = {
    "dense": nr.sparse.linalg.aslinearoperator,
    "sparse": lambda a: la.aslinearoperator(nr.sparse.coo_array(a)),
    "scipy": lambda a: la.aslinearoperator(sp.csc_array(a)),
    "functions": lambda a: la.LinearOperator(a.shape, lambda x: a @ x, lambda x: a.T.conj() @ x),
    "subclass": lambda a: Subclass(nr.asarray(a)),
}


@pytest.mark.parametrize("form", FORMS)
def test_algebra(rng, form):
    a, b = rng.standard_normal((2, 3, 4)) + 1j * rng.standard_normal((2, 3, 4))
    p, q = FORMS[form](a), FORMS[form](b)
    pairs = [(p, a), (p.H, a.T.conj()), (p.T, a.T), (-p / 2 + 3j * q, 3j * b - a / 2)]
    pairs += [(p - q, a - b), ((p @ q.T) ** 2, a @ b.T @ a @ b.T), ((p * q.T) ** 0, np.eye(3))]
    for operator, dense in pairs:
        assert operator.shape == dense.shape
        x, y = rng.standard_normal((dense.shape[1], 2)), 1j * rng.standard_normal(len(dense))
        for part in (x, x[:, 0], x[:, :1], x[:, :0]):
            np.testing.assert_allclose(operator @ part, dense @ part, strict=False)
            assert (operator @ part).shape == (dense @ part).shape
        np.testing.assert_allclose(operator.rmatvec(y), dense.T.conj() @ y)
        np.testing.assert_allclose(y @ operator, y @ dense)
        np.testing.assert_allclose(operator.rmatmat(dense), dense.T.conj() @ dense)


def test_bad_use():
    operator = la.LinearOperator((2, 3), matvec=lambda x: x)
    with pytest.raises(nr.ShapeError, match="a vector of 3 rows"):
        operator @ [1, 2]
    with pytest.raises(nr.ShapeError, match="returned shape"):
        operator @ [1, 2, 3]
    with pytest.raises(NotImplementedError, match="rmatvec"):
        operator.H @ [1, 2]
    with pytest.raises(TypeError, match="functions"):
        la.LinearOperator((2, 2), matvec=3)
    with pytest.raises(TypeError, match="LinearOperator"):
        la.aslinearoperator(len)
    with pytest.raises(TypeError, match="dtype=complex128"):
        la.cg(la.LinearOperator((2, 2), lambda x: 1j * x, dtype=float), [1.0, 2.0])
