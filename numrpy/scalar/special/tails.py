"""What the incomplete gamma and beta functions share.

Each finds the one tail of its distribution that needs no subtraction, with the exponent kept wide,
and Newton's method on that tail's logarithm gives the inverses.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import series
from numrpy.scalar.exponential import log, log1p
from numrpy.scalar.ir import (
    BOOL,
    Value,
    Variable,
    Variables,
    break_if,
    fma,
    function,
    leave,
    loop,
    relaxed,
    rough_divide,
    select,
    when,
)
from numrpy.scalar.special.basics import NAN, epsilon, exprel, larger, reciprocal, root
from numrpy.scalar.special.wide import Fields, Scaled, Wide

__all__: list[str] = []

_FAR = 4000  # a logarithm past that of every float, and of its square


@dataclass(eq=False)
class Tail(Fields):
    """A tail at `t`, which is `log(x)` for the gamma distribution and `logit(x)` for the beta."""

    size: Scaled  # with a factor of 1, the exponent has full relative accuracy
    is_upper: Value
    slope: Value  # |d log(size) / dt|

    def probability(self, upper: bool) -> Value:
        size = self.size.value()
        other = select(self.size.factor == 1, -self.size.exponent.expm1(), 1 - size)
        return select(self.is_upper == BOOL(upper), size, other)


@function
def deviance(a: Value, gap: Wide, log_ratio: Wide) -> Wide:
    """`x - a - a log(x / a)`, from `gap = x - a` and that logarithm. It is capped at 2**100."""
    mean = gap.scaled(0.5) + a
    with when(fl.fabs(gap.high) < 0.2 * mean.high):  # log(x / a) = 2 atanh(s)
        s = gap.scaled(0.5) / mean
        with relaxed():
            square = s.high * s.high
            odd = series(square, lambda n: Fraction(2, 2 * n + 3), 0.01)
        leave(gap * s - (a * s.high) * square * odd)
    result = gap - log_ratio * a
    return select(result.high < 2.0**100, result, result.like(2.0**100))


@relaxed()
def continued_fraction(
    first: Value, terms: Callable[[Value], tuple[Value, Value]], limit: int
) -> Value:
    """`first + a1 / (b1 + a2 / (b2 + ...))` for `terms(k) = ak, bk`, or NaN if it is too slow.

    Steed's algorithm (DLMF 3.10.17) adds differences, so rounding errors do not multiply up.
    """
    type = first.type
    top, bottom = terms(type(1))
    inverse = Variable(reciprocal(bottom))
    change = Variable(top * inverse.get())
    total = Variable(change.get())

    def has_settled() -> Value:
        return fl.fabs(change.get()) <= fl.fabs(first + total.get()) * (epsilon(first) / 16)

    with loop(limit) as count:
        break_if(has_settled())
        top, bottom = terms(count.to(type) + 2)
        weight = top * inverse.get()
        inverse.set(reciprocal(bottom + weight))
        change.set(change.get() * (-weight * inverse.get()))
        total.set(total.get() + change.get())
    return select(has_settled(), first + total.get(), NAN)


@relaxed()
def alternating_sum(a: Value, ratio: Callable[[Value], Value]) -> Value:
    """The sum over `k >= 1` of `ratio(1) ... ratio(k) / (a + k)`, which converges as `2**-k`."""
    term, total = Variable(a.type(1)), Variable(a.type(0))
    with loop(64) as count:
        k = count.to(a.type) + 1
        term.set(term.get() * ratio(k))
        total.set(total.get() + rough_divide(term.get(), a + k))
        break_if(fl.fabs(term.get()) < epsilon(a) / 16)
    return total.get()


def cube_root_guess(shape: Value, score: Value) -> Value:
    """`log(x)` at a normal score, for the gamma distribution (Wilson and Hilferty)."""
    shape = larger(shape, 1)
    spread = reciprocal(3 * root(shape))
    return fma(log1p(larger(spread * (score - spread), -0.95)), 3, log(shape))


def invert(
    tail_at: Callable[[Wide], tuple[Tail, Value]], start: Value, lower: Wide, upper: Wide
) -> Wide:
    """The `t` at which the tails are `lower` and `upper`, or NaN if it is not found.

    Both tails are log-concave in `t`, so a Newton step inwards never passes the root. Outwards it
    could by far, so there it is taken in the variable in which the tail's logarithm is nearly
    linear. `tail_at` also gives that variable's derivative, which is between 0 and 1.
    """
    targets, small = (lower.log(), upper.log()), epsilon(start)
    t, found = Variables(Wide.of(start)), Variable(BOOL(False))
    with loop(40):
        here = t.get()
        tail, bend = tail_at(here)
        excess = (tail.size.log() - select(tail.is_upper, targets[1], targets[0])).high
        step = fl.clamp(rough_divide(excess, tail.slope), -2 * _FAR, 2.0**40)
        bent = bend * step
        outwards = select(bent > 30, bent - log(bend), log1p(step * exprel(bent)))
        step = select(step > 0, outwards, step)
        there = here + fl.negate_if(~tail.is_upper, step)
        there = select(fl.fabs(there.high) > _FAR, Wide.of(fl.copysign(_FAR, there.high)), there)
        t.set(there)
        moved = fl.fabs((there - here).high)
        found.set((moved < 8 * small) | (moved * larger(tail.slope, 1) < small**0.5 / 4))
        break_if(found.get() | fl.isnan(moved))
    return select(found.get(), t.get(), Wide.of(start.type(NAN)))
