"""Linear algebra. Vectors that are free to turn are checked through what they leave unchanged."""

import functools

import numpy as np
import scipy.linalg

import numrpy as nr
from numrpy import linalg as la
from tests.conformance.cases.table import Sample
from tests.conformance.derivatives.table import BOTH, at, constant, once, smooth

SHAPES = [(2, 3, 3), (5, 3), (2, 4), (1, 1), (2, 0)]


def normal(rng, shape, dtype):
    x = rng.standard_normal((2, *shape))
    return x[0] + 1j * x[1] if dtype == nr.complex128 else x[0]


def spread(rng, shape, dtype):
    """Its values are apart, and so are the eigenvalues of either triangle."""
    return 0.25 * normal(rng, shape, dtype) + np.eye(*shape[-2:]) * np.arange(2, shape[-1] + 2)


def with_pairs(rng, shape, dtype):
    """A real one has two conjugate pairs, in blocks that are not normal."""
    blocks = scipy.linalg.block_diag([[1, -3], [1, 1]], 2.5, [[-1, 1], [-2, -1]])
    return blocks + 0.2 * normal(rng, shape, dtype)


def of(names, *calls, make=spread, function=None):
    """Each call is a matrix's shape, then those of other arrays, and maybe keywords."""

    def samples(rng, dtype):
        for first, *others in calls:
            kwargs = others.pop() if others and isinstance(others[-1], dict) else {}
            rest = [normal(rng, shape, dtype) for shape in others]
            yield Sample(make(rng, first, dtype), *rest, **kwargs)

    for name in names.split():
        at(f"linalg.{name}", samples, BOTH, function)


def each(shapes, **kwargs):
    return [(shape, kwargs) for shape in shapes]


def adjoint(x):
    return nr.conj(x).mT


def outer_products(u, vh):
    return u[..., :, None, :] * vh.mT[..., None, :, :]


SQUARES = each([(2, 3, 3), (1, 1), (0, 0)])
of("inv det slogdet", *SQUARES, ((5, 5),), make=normal)
of("lu_factor", *each([*SHAPES, (2, 7, 7)]), make=normal)
of("cholesky", *SQUARES, ((3, 3), {"upper": True}))
of("cho_factor", ((3, 3),))
of("solve", ((2, 3, 3), (2, 3, 2)), ((3, 3), (3,)), ((3, 3), (2, 3, 1)), ((50, 50), (50,)))
of(
    "solve_triangular",
    ((2, 3, 3), (3, 2)),
    ((3, 3), (3,), {"lower": True, "trans": "C"}),
    ((3, 3), (3, 2), {"lower": True, "unit_diagonal": True}),
    ((3, 3), (3, 2), {"unit_diagonal": True}),
)
of(
    "cho_solve",
    *[((3, 3), (3, 2), {"lower": lower}) for lower in (True, False)],
    function=lambda factor, b, lower: la.cho_solve((factor, lower), b),
)
of(
    "lu_solve",
    *[((3, 3), (3, 2), {"trans": trans}) for trans in range(3)],
    function=lambda factors, b, trans: la.lu_solve((factors, nr.asarray([2, 2, 2])), b, trans),
)


def _bands(rng, dtype):
    for below, above, n in [(2, 1, 5), (1, 1, 4), (0, 3, 2)]:
        band = normal(rng, (2, below + above + 1, n), dtype)
        band[:, above] += 4
        yield Sample((below, above), band, normal(rng, (n, 2), dtype))


at("linalg.solve_banded", _bands, BOTH)
of("matrix_power", ((3, 3), {"n": -2}), ((2, 2, 2), {"n": 3}))


def _qr(a, mode="reduced"):
    if mode != "complete":
        return la.qr(a, mode)
    (q, r), k = la.qr(a, mode), min(a.shape[-2:])
    return q[..., :k], q[..., k:] @ adjoint(q[..., k:] * nr.arange(1, len(q) + 1)[:, None]), r


of(
    "qr",
    *each(SHAPES),
    *each([(4, 3), (2, 4)], mode="r"),
    *each([(5, 3), (2, 3)], mode="complete"),
    make=normal,
    function=_qr,
)


def _eigh(a, **kwargs):
    values, v = la.eigh(a, **kwargs)
    return values, outer_products(v, adjoint(v))


def _svd(a, **kwargs):
    (u, values, vh), k = la.svd(a, **kwargs), min(a.shape[-2:])
    rest = u[..., k:] @ adjoint(u[..., k:]), adjoint(vh[..., k:, :]) @ vh[..., k:, :]
    return values, outer_products(u[..., :k], vh[..., :k, :]), *rest


of("eigh", *SQUARES, ((3, 3), {"UPLO": "U"}), function=_eigh)
of("eigvalsh", *SQUARES, ((3, 3), {"UPLO": "U"}))
of("svd", *each(SHAPES), *each([(5, 3), (2, 4)], full_matrices=False), function=_svd)
of("svdvals", *each(SHAPES))


def _eig(a):
    """The sign of a real eigenvector may flip."""
    values, v = la.eig(a)
    return values, v * nr.sign(v[..., :1, :].real)


of("eig", ((2, 5, 5),), make=with_pairs, function=_eig)
of("eigvals", ((2, 5, 5),), make=with_pairs)


def _phases(z):
    return nr.sign(z[..., :1, :])


def _schur(a):
    t, z = la.schur(a)
    return _phases(z).mT * t / _phases(z), z / _phases(z)


def _qz(a, b):
    s, t, q, z = la.qz(a, nr.eye(5) * nr.arange(2, 7) + 0.2 * b)
    return *(_phases(z).mT * x / _phases(z) for x in (s, t)), q / _phases(z), z / _phases(z)


def _rsf2csf(t, z):
    return la.rsf2csf(nr.triu(t) + nr.diag(nr.asarray([1.0, 0, 0, 1]), k=-1) * t, z)


of("schur", ((2, 5, 5),), make=with_pairs, function=_schur)
of("qz", ((2, 5, 5), (2, 5, 5)), make=with_pairs, function=_qz)
of("rsf2csf", ((5, 5), (5, 5)), make=with_pairs, function=_rsf2csf)


def _matrix_functions(*args):
    def samples(rng, dtype):
        yield Sample(with_pairs(rng, (2, 5, 5), dtype), *args)
        yield Sample(np.eye(2, dtype=dtype) * 1.5, *args)
        if dtype == nr.float64:  # on the branch cut
            yield Sample(spread(rng, (3, 3), dtype) - 2.5 * np.eye(3), *args)

    return samples


at("linalg.expm linalg.sqrtm linalg.logm linalg.signm", _matrix_functions(), BOTH)
at("linalg.fractional_matrix_power", _matrix_functions(-1.3), BOTH)
of(
    "funm",
    ((5, 5), ()),
    make=with_pairs,
    function=lambda a, rate: la.funm(a, lambda x: nr.sin(x * (0.2 * rate))),
)


def _orthogonal_too(samples):
    """Where every singular value is the same, the vectors have no derivative, but these do."""

    def more(rng, dtype):
        yield from samples(rng, dtype)
        yield Sample(np.eye(3, 2, dtype=dtype))
        yield Sample(np.linalg.qr(normal(rng, (3, 3), dtype)).Q)

    return more


def _rectangles(*options):
    def samples(rng, dtype):
        yield from (Sample(spread(rng, shape, dtype)) for shape in SHAPES)
        yield from (Sample(spread(rng, shape, dtype), **kwargs) for shape, kwargs in options)

    return _orthogonal_too(samples)


_PINV = *each([(4, 3), (3, 5)], rtol=0.62), ((3, 3), {"hermitian": True})
at("linalg.pinv", _rectangles(*_PINV, ((3, 3), {"hermitian": True, "rtol": 0.6})), BOTH)
at("linalg.polar", _rectangles(*each([(4, 2), (2, 3)], side="left")), BOTH)
of(
    "lstsq",
    ((5, 3), (5,)),
    ((2, 2, 4), (2, 2)),
    ((4, 2), (2, 4, 3)),
    ((4, 3), (4, 2), {"rcond": 0.62}),
)

ORDERS = ("fro", "nuc", 1, -2, 2, np.inf)
of("matrix_norm", *[((2, 4, 3), {"ord": order}) for order in ORDERS])
of("cond", *[((3, 3), {"p": order}) for order in ORDERS])
of("norm", ((2, 3),), ((3, 2, 3), {"ord": "nuc", "axis": (2, 0)}), make=normal)
of(
    "vector_norm",
    *[((2, 3), {"ord": order, "axis": 1}) for order in (2, 1, 3, 0.5, -1, np.inf)],
    ((2, 3, 2), {"axis": (0, 2), "keepdims": True}),
    make=smooth,
)
constant("linalg.matrix_rank")


def _rebuilt(decompose, rebuild, *args, **kwargs):
    return lambda x: rebuild(*decompose(x, *args, **kwargs))


tensors = functools.partial(of, make=normal)
tensors("hosvd", ((3, 4, 2),), function=_rebuilt(la.hosvd, la.tucker_reconstruct, 2))
tensors("tucker", ((3, 4, 2),), function=_rebuilt(la.tucker, la.tucker_reconstruct, 2, max_iter=1))
tensors("tensor_train", ((3, 4, 2),), function=lambda x: la.tt_reconstruct(la.tensor_train(x, 2)))
at(
    "linalg.cp",
    once(lambda array: Sample(array(3, 2, 2))),
    function=_rebuilt(la.cp, la.cp_reconstruct, 1, max_iter=2, tol=0),
)


def _semirings(rng, dtype):
    for name in ("min_plus", "max_plus", "max_min", "min_max", "plus_max"):
        both = smooth(rng, (5, 3, 4))
        yield Sample(both[:2], both[2].T, name)
    yield Sample(both[0, 0], both[1:].mT)


def _distances(count):
    def samples(rng, dtype):
        for metric in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "hamming"):
            sets = np.split(normal(rng, (7, 3), dtype), [4])[:count]
            yield Sample(*sets, metric)
        for metric in ("euclidean", "correlation", "hamming", "jaccard"):
            yield Sample(*sets, metric, w=smooth(rng, (3,)))
        yield Sample(*sets, "minkowski", p=3, w=smooth(rng, (3,)))

    return samples


at("linalg.semiring_matmul", _semirings)
at("spatial.cdist", _distances(2))
at("spatial.pdist", _distances(1))
