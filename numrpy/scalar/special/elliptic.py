"""Complete elliptic integrals, of the parameter `m = k**2`.

DLMF 19.7.2 turns a negative `m` into one in [0, 1], whose complement is `1 / (1 - m)`.
"""

import math

from numrpy.scalar import floats as fl
from numrpy.scalar.exponential import log
from numrpy.scalar.ir import Value, fma, function, leave, select, when
from numrpy.scalar.special.basics import INF, reciprocal, root, smaller
from numrpy.scalar.special.coefficients import ELLIPD, ELLIPE_REGULAR, ELLIPK, ELLIPK_REGULAR

__all__: list[str] = []


@function
def ellipkm1(complement: Value) -> Value:
    inverts = complement > 1
    p = select(inverts, reciprocal(complement), complement)
    near_zero = ELLIPK(smaller(p, 1 - p))
    scale = select(inverts, reciprocal(root(complement)), 1)
    with when(p < 0.5):  # DLMF 19.12.1
        logarithm = fl.negate_if(~inverts, log(complement))
        result = scale * fma(logarithm * (1 / math.pi), near_zero, ELLIPK_REGULAR(p))
        leave(select(complement == INF, 0, select(fl.iszero(complement), INF, result)))
    return scale * near_zero


def ellipk(m: Value) -> Value:
    return ellipkm1(1 - m)


@function
def ellipe(m: Value) -> Value:
    inverts = m < 0
    p = select(inverts, reciprocal(1 - m), 1 - m)
    near = smaller(p, 1 - p)
    difference, scale = ELLIPD(near), select(inverts, root(1 - m), 1)
    with when(p < 0.5):  # DLMF 19.12.2
        rest = p * fma(log(p) * (-1 / math.pi), difference, ELLIPE_REGULAR(p))
        leave(select(m == -INF, INF, scale * (1 + select(fl.iszero(p), 0, rest))))
    return scale * fma(-near, difference, ELLIPK(near))
