"""Logistic functions, entropies, and the Box-Cox transform."""

from numrpy.scalar import floats as fl
from numrpy.scalar.exponential import exp, expm1, log, log1p
from numrpy.scalar.ir import Value, function, leave, rough_divide, select, when
from numrpy.scalar.reducers import Reducer, State, constant
from numrpy.scalar.special.basics import INF, NAN, epsilon, smaller
from numrpy.scalar.special.wide import wide_log

__all__: list[str] = []


@function
def expit(x: Value) -> Value:
    small = exp(-fl.fabs(x))
    return rough_divide(select(fl.signbit(x), small, 1), 1 + small)


@function
def log_expit(x: Value) -> Value:
    return select(x < 0, x, -0.0) - log1p(exp(-fl.fabs(x)))


@function
def logit(p: Value) -> Value:
    near = smaller(p, 1 - p)
    with when(near < epsilon(p) / 4):
        leave(fl.negate_if(p > 0.5, log(near)))
    return fl.copysign(log1p(rough_divide(1 - 2 * near, near)), p - 0.5)


def xlogy(x: Value, y: Value) -> Value:
    return select(fl.iszero(x) & ~fl.isnan(y), 0, x * log(y))


def xlog1py(x: Value, y: Value) -> Value:
    return select(fl.iszero(x) & ~fl.isnan(y), 0, x * log1p(y))


def entr(x: Value) -> Value:
    return select(fl.iszero(x), 0, select(x < 0, -INF, -x * log(x)))


@function
def rel_entr(x: Value, y: Value) -> Value:
    with when((x > 0) & (y > 0)):
        low, high = smaller(x, y), select(x > y, x, y)
        excess = (high - low) / low  # its log1p cannot cancel, as log(x / y) would near 1
        with when(fl.isfinite(excess)):
            leave(x * fl.negate_if(x < y, log1p(excess)))
        leave(x * (log(x) - log(y)))
    return select(fl.isnan(x) | fl.isnan(y), NAN, select((x == 0) & (y >= 0), 0, x.type(INF)))


def _merge_exponentials(a: State, b: State) -> State:
    """Of (peak, how many reach it, the others' sum over it), so that log1p keeps small terms."""
    swaps = fl.isnan(b[0]) | (b[0] > a[0])
    high = [select(swaps, y, x) for x, y in zip(a, b, strict=True)]
    low = [select(swaps, x, y) for x, y in zip(a, b, strict=True)]
    ties = a[0] == b[0]
    rest = select(ties, low[2], (low[1] + low[2]) * exp(low[0] - high[0]))
    return [high[0], high[1] + select(ties, low[1], 0), high[2] + rest]


LOGSUMEXP = Reducer(
    lambda dtype, index: [constant(dtype, number) for number in (-INF, 0, 0)],
    lambda index, x: [x, x.type(1), x.type(0)],
    _merge_exponentials,
    lambda state, divisor: state[0] + log1p((state[1] - 1) + state[2]),
)


@function
def boxcox(x: Value, power: Value) -> Value:
    logarithm = log(x)
    exponent = logarithm * power
    with when((fl.fabs(exponent) > 8) & (fl.fabs(exponent) < 2000)):
        wide = wide_log(x) * power
        half = wide.scaled(0.5).exp()  # the whole could overflow where the quotient does not
        leave(half * (half / power) - 1 / power)
    is_logarithm = fl.iszero(power) | (fl.fabs(exponent) < epsilon(x) / 4)
    return select(is_logarithm, logarithm, expm1(exponent) / power)
