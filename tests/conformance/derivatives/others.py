import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample
from tests.conformance.derivatives.table import BOTH, at, constant, once, smooth


def _written(write, *where):
    def function(x, values):
        write(y := x * x, nr.asarray(where[0]), values, *where[1:])
        return y

    return function


_targets = once(lambda array: Sample(array(2, 3), array(2, 1)))
at("put", _targets, BOTH, _written(nr.put, [4, -6]))
at("put_along_axis", _targets, BOTH, _written(nr.put_along_axis, [[2], [0]], 1))
at(
    "nn.dropout",
    once(lambda array: Sample(array(3, 4))),
    function=lambda x: nr.nn.dropout(x, 0.4, rng=nr.random.default_rng(1)),
)


def _draws(loc, scale, cov):
    """The seed is fixed, so each draw is a smooth function. `vmap` shares it among the examples."""
    rng = nr.random.default_rng(3)
    shifted = [rng.normal, rng.laplace, rng.logistic, rng.gumbel, rng.lognormal]
    return [
        *(draw(loc, scale, (2, 3)) for draw in shifted),
        *(draw(scale) for draw in (rng.exponential, rng.rayleigh)),
        rng.uniform(loc, loc + scale),
        rng.gamma(2.5, scale),
        rng.multivariate_normal(loc, cov + cov.T, 2),
        rng.multivariate_normal(loc, cov + cov.T, method="cholesky"),
        rng.wishart(4, cov + cov.T),
        rng.permutation(loc),
        rng.choice(scale, 4),
    ]


at(
    "random.default_rng",
    lambda rng, dtype: [Sample(smooth(rng, (3,)), smooth(rng, (3,)), np.eye(3))],
    function=_draws,
)
constant("frombuffer identity random.halton random.latin_hypercube random.sobol")
