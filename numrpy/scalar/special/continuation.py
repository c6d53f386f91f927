"""Solves the hypergeometric equations along the real axis, and checks its own accuracy.

The solution starts as its Maclaurin series and goes on by Taylor series (DLMF 3.7(ii)), so whole
differences of the parameters are no special case. Every sum is formed twice, wide and plain. The
same cancellation spoils both, so the plain one's error tells how many digits the wide one has left.
"""

from __future__ import annotations

from dataclasses import dataclass

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import LN2
from numrpy.scalar.ir import (
    BOOL,
    I32,
    Operand,
    Value,
    Variable,
    Variables,
    break_if,
    loop,
    rough_divide,
    select,
    when,
)
from numrpy.scalar.special.basics import NAN, by_precision, epsilon, larger, root, smaller
from numrpy.scalar.special.wide import Fields, Scaled, Wide

__all__: list[str] = []

_MAX_TERMS = 6000  # of a Maclaurin series, and of all the steps after it
_STEP_GROWTH = 4  # the most e-folds or radians in one step


@dataclass(eq=False)
class Checked(Fields):
    wide: Wide
    plain: Value

    @staticmethod
    def of(x: Value) -> Checked:
        return Checked(Wide.of(x), x)

    def __add__(self, other: Checked) -> Checked:
        return Checked(self.wide + other.wide, self.plain + other.plain)

    def __mul__(self, factor: Wide) -> Checked:
        return Checked(self.wide * factor, self.plain * factor.high)

    def scaled(self, power_of_two: Operand) -> Checked:
        return Checked(self.wide.scaled(power_of_two), self.plain * power_of_two)

    def size(self) -> Value:
        return fl.fabs(self.wide.high)


@dataclass(eq=False)
class Partial(Fields):
    """The sum of some terms, and that of each times its power. Both are over `2**shift`."""

    total: Checked
    moment: Checked
    shift: Value

    def plus(self, term: Checked, power: Value) -> Partial:
        return Partial(self.total + term, self.moment + term * Wide.of(power), self.shift)

    def size(self) -> Value:
        return self.total.size() + self.moment.size()

    def over(self, size: Value) -> tuple[Partial, Value]:
        """Shifted so that `size` becomes about 1, and the factor that does so."""
        exponent = fl.clamp(fl.frexp(size)[1], -120, 120)
        factor = fl.power_of_two(-exponent, size.type)
        parts = self.total.scaled(factor), self.moment.scaled(factor)
        return Partial(*parts, self.shift + exponent), factor


@dataclass
class Equation:
    """`z (1 - z) F'' + (c - (a + b + 1) z) F' = a b F`.

    Without `b`, it is `z F'' + (c - z) F' = a F`.
    """

    a: Wide
    b: Wide | None
    c: Wide

    def numerator(self, k: Value) -> Wide:
        return self.a + k if self.b is None else (self.a + k) * (self.b + k)

    def numerator_bound(self, k: Operand) -> Value:
        first = fl.fabs(self.a.high) + k
        return first if self.b is None else first * (fl.fabs(self.b.high) + k)

    def terminates(self) -> Value:
        return self.a.is_pole() if self.b is None else self.a.is_pole() | self.b.is_pole()

    def gentle_start(self) -> Value:
        """How far the Maclaurin series goes without much cancellation."""
        return smaller(2 * larger(fl.fabs(self.c.high), 1) / self.numerator_bound(1), 0.5)


def _maclaurin(equation: Equation, z: Wide) -> tuple[Partial, Value]:
    """DLMF 13.2.2 or 15.2.1, and whether it converged."""
    type, small, c = z.high.type, epsilon(z.high), equation.c
    floor = by_precision(z.high, 2.0**-100, 2.0**-960)
    term = Variables(Checked.of(type(1)))
    sums = Variables(Partial(term.get(), Checked.of(type(0)), I32(0)))
    converged = Variable(BOOL(False))
    with loop(_MAX_TERMS) as count:
        k = count.to(type)
        numerator = equation.numerator(k)
        converged.set((numerator.high == 0) | (z.high == 0))
        break_if(converged.get())
        power = k + 1
        new = term.get() * (numerator * z / ((c + k) * power))
        # Terms can grow again as c + k passes zero. If one underflows first, the check must know.
        is_early = power < -c.high
        lost = Checked(Wide.of(type(0)), larger(fl.fabs(new.plain), floor / small))
        new = select(is_early & (new.size() < floor), lost, new)
        term.set(new)
        sums.set(sums.get().plus(new, power))
        later_ratio = equation.numerator_bound(power) * fl.fabs(z.high)
        shrinks = ~is_early & (later_ratio < 0.95 * (c.high + power) * (power + 1))
        weight = (new.size() + small * fl.fabs(new.plain)) * power
        converged.set(shrinks & (weight <= small**2 * sums.get().size()))
        break_if(converged.get() | ~fl.isfinite(weight))
        with when(new.size() > 2.0**20):
            rescaled, factor = sums.get().over(new.size())
            sums.set(rescaled)
            term.set(new.scaled(factor))
    return sums.get(), converged.get()


def _taylor_step(
    equation: Equation, start: Partial, h: Wide, ratio: Wide, slope: Wide, drift: Wide
) -> tuple[Partial, Value]:
    """For `p F'' + drift F' = ...`, with `slope = p'` and `ratio = h / p`. The moments are `h F'`.

    Also gives the number of terms, which is `_MAX_TERMS` if they did not converge.
    """
    type = h.high.type
    earlier, latest = Variables(start.total), Variables(start.moment)
    sums = Variables(Partial(start.total + start.moment, start.moment, start.shift))
    used = Variable(I32(_MAX_TERMS))
    with loop(200) as count:
        k, last = count.to(type), latest.get()
        share = ratio / (k + 2)
        new = earlier.get() * (equation.numerator(k) * h / (k + 1) * share)
        new = new + last * -((slope * k + drift) * share)
        earlier.set(last)
        latest.set(new)
        sums.set(sums.get().plus(new, k + 2))
        is_done = (new.size() + last.size()) * (k + 2) <= epsilon(k) ** 2 * sums.get().size()
        used.set(select(is_done, count.to(I32) + 1, _MAX_TERMS))
        break_if(is_done)
    return sums.get(), used.get()


def solve(equation: Equation, end: Wide, end_gap: Wide, start: Value) -> Scaled:
    """The solution that is 1 at 0, at `end = 1 - end_gap`; or NaN if too few digits are left.

    The Maclaurin series is summed at `start`, or at `end` if that is less.
    """
    a, b, c = equation.a, equation.b, equation.c
    is_direct = end.high <= start
    first = select(is_direct, end, Wide.of(start))
    near, converged = _maclaurin(equation, first)
    # The moment is `last_step * F'`.
    sums, last_step = Variables(near), Variables(first)
    place, gap = Variables(first), Variables(1 - first)
    arrived, used = Variable(is_direct), Variable(select(converged, 0, I32(_MAX_TERMS)))
    with loop(_MAX_TERMS):
        break_if(arrived.get() | (used.get() >= _MAX_TERMS))
        z, y = place.get(), gap.get()
        if b is None:
            p, slope, drift, room, left = z, z.like(1), c - z, z.high, end - z
        else:
            p, slope, drift, room = z * y, y - z, c - (a + b + 1) * z, smaller(z.high, y.high)
            left = select(end.high < 0.5, end - z, y - end_gap)
        rate = fl.fabs(drift.high) + root(equation.numerator_bound(1) * p.high)
        reach = smaller(room * 0.5, rough_divide(_STEP_GROWTH * p.high, rate))
        arrived.set(left.high <= reach)
        h = select(arrived.get(), left, Wide.of(reach))
        here, _ = sums.get().over(sums.get().size())
        here = Partial(here.total, here.moment * (h / last_step.get()), here.shift)
        there, terms = _taylor_step(equation, here, h, h / p, slope, drift)
        sums.set(there)
        last_step.set(h)
        place.set(z + h)
        gap.set(y - h)
        used.set(used.get() + terms)
    final = sums.get()
    value = final.total.wide.high
    # The wide error is about epsilon times the plain one. This leaves a margin of 100 or more, and
    # close to a zero it asks for absolute accuracy.
    scale = fl.fabs(value) + final.moment.size() * 2.0**-16
    is_accurate = fl.fabs(final.total.plain - value) <= by_precision(value, 0.25, 32) * scale
    is_found = arrived.get() & (used.get() < _MAX_TERMS) & is_accurate & fl.isfinite(scale)
    exponent = Wide.constant(LN2, value.type) * final.shift.to(value.type)
    return Scaled(select(is_found, value, NAN), exponent)
