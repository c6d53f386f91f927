"""Each sample has points on both sides of wherever a rule changes its formula."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample
from tests.conformance.derivatives.table import at, smooth


def points(names, *columns, parameters=()):
    """`parameters` are lists, which are not differentiated."""
    for name in names.split():

        def function(*xs, name=name):
            return getattr(nr.special, name)(*map(nr.asarray, parameters), *xs)

        sample = Sample(*(np.array(column, np.float64) for column in columns))
        at(f"special.{name}", lambda rng, dtype, sample=sample: [sample], function=function)


points("erf erfc ndtr expit log_expit airy fresnel", [-2.5, -0.3, 0, 0.7, 3])
points("erfcx log_ndtr", [-1.5, 0, 0.7, 9, 11, 45])
points("erfinv", [-0.9, 0, 0.4])
points("erfcinv ndtri logit entr", [0.1, 0.5, 0.8])
points("gamma gammaln gammasgn digamma", [-2.5, -0.3, 0.6, 4])
points("rgamma", [-3, -2.5, 0, 0.3, 0.6, 4])
points("polygamma zeta", [0.7, 1.5, 30], parameters=[[2, 3, 4]])
points("beta betaln", [0.6, -0.3, 30, 2, 25], [1.5, 2.6, 0.4, 40, 30])
points("binom", [5, 0.5, 4.5], [2, 3.2, -0.3])
points("j0 j1 i0 i1", [-3, -0.05, 0, 0.3, 2])
points("i0e i1e", [-50, -3, -0.05, 0.3, 39, 41])
points("y0 y1 k0 k1 k0e k1e", [0.5, 3, 39, 41])
points("ellipk ellipe", [-3, -0.05, 0, 0.09, 0.11, 0.8])
points("ellipkm1", [0.2, 0.95, 1, 3])
points("xlogy xlog1py", [0, -0.5, 2], [0.4, 1.5, 3])
points("rel_entr", [0.2, 0.5, 2], [0.4, 1.5, 0.7])
points("boxcox", [0.4, 1, 3, 3, 2], [0, 0.5, 0.1, 1.5, -2])

SHAPES, OTHERS = [0.7, 1, 3, 50, 50], [2, 1, 0.6, 60, 2]
points("gammainc gammaincc chdtr chdtrc", [0.5, 1, 4, 47, 3], parameters=[SHAPES])
points("stdtr", [-2, 0, 0.5, 1, 3], parameters=[SHAPES])
points("gammaincinv gammainccinv chdtri stdtrit", [0.4, 0.6, 0.3, 0.5, 0.8], parameters=[SHAPES])
points(
    "betainc betaincc betaincinv fdtr fdtrc fdtri",
    [0.3, 0.6, 0.2, 0.45, 0.8],
    parameters=[SHAPES, OTHERS],
)
points("hyp1f1", [0.5, -3, 2, 0], parameters=[[0.5, 2, 0, -2], [1.5, 0.7, 2, 3]])
points(
    "hyp2f1", [0.5, -3, 2, 0], parameters=[[0.5, 2, 0, -2], [1.2, 0.3, 1.5, 2], [1.5, 0.7, 2, 3]]
)
points(
    "eval_legendre",
    [0.3, 1, -1, -1, 0.95, -0.99, 1.5, -0.4, -1],
    parameters=[[0, 3, 3, 4, 2, 7, 3, 5, -3]],
)
points("lpmv", [0.3, -0.6, 0.8, 0, 0.5], parameters=[[0, 1, 3, -2, 1], [2, 3, 3, 4, 2.5]])
points(
    "sph_harm_y",
    [0.3, 2, 1.1, 4, -0.5, 1],
    [0.2, -1, 3, 0.5, 1, 2],
    parameters=[[0, 2, 3, 3, 2, 1], [0, 2, -3, 1, 0, 2]],
)


def _sums(rng, dtype):
    x = smooth(rng, (3, 4)) * 5
    yield from (Sample(x), Sample(x, axis=0, keepdims=True), Sample(x[0, 0, ...]))
    yield Sample(x, 1, np.array([0.5, -2, 1, 0.1]), return_sign=True)


at("special.logsumexp", _sums)
