"""Integer operations that NumPy defines where the hardware does not."""

from numrpy.scalar.ir import Value, Variable, break_if, function, loop, select, unsigned

__all__: list[str] = []


def absolute(x: Value) -> Value:
    return select(x < 0, -x, x) if x.type.kind == "i" else x


def magnitude(x: Value) -> Value:
    """`|x|` as an unsigned value, which holds that of the most negative one too."""
    return absolute(x).to(unsigned(x.type))


def sign(x: Value) -> Value:
    positive = (x > 0).to(x.type)
    return positive - (x < 0).to(x.type) if x.type.kind == "i" else positive


@function
def floor_divmod(a: Value, b: Value) -> tuple[Value, Value]:
    """Python's `divmod`, with 0 and 0 for a zero divisor."""
    # Drivers disagree about the remainder of negative numbers, so only magnitudes are divided.
    top, bottom = magnitude(a), select(b == 0, 1, magnitude(b))
    whole = top // bottom
    quotient = whole.to(a.type)
    if a.type.kind == "i":
        inexact = (whole * bottom != top).to(a.type)
        quotient = select((a < 0) ^ (b < 0), -quotient - inexact, quotient)
    return select(b == 0, 0, quotient), select(b == 0, 0, a - quotient * b)


@function
def power(base: Value, exponent: Value) -> Value:
    """By squaring, for an exponent that is not negative."""
    result, square = Variable(base.type(1)), Variable(base)
    pending = Variable(exponent.to(unsigned(exponent.type)))
    with loop(base.type.bits):
        break_if(pending.get() == 0)
        result.set(select((pending.get() & 1) == 1, result.get() * square.get(), result.get()))
        square.set(square.get() * square.get())
        pending.set(pending.get() >> 1)
    return result.get()


def _shifts_everything_out(count: Value) -> Value:
    return count.to(unsigned(count.type)) >= count.type.bits


def shift_left(x: Value, count: Value) -> Value:
    return select(_shifts_everything_out(count), 0, x << (count & (x.type.bits - 1)))


def shift_right(x: Value, count: Value) -> Value:
    fill = x >> (x.type.bits - 1) if x.type.kind == "i" else x.type(0)
    return select(_shifts_everything_out(count), fill, x >> (count & (x.type.bits - 1)))


def multiply_wide(a: Value, b: Value) -> tuple[Value, Value]:
    """The high and low words of the product of two `u32`, without 64-bit arithmetic."""
    a_high, a_low, b_high, b_low = a >> 16, a & 0xFFFF, b >> 16, b & 0xFFFF
    first = a_high * b_low + ((a_low * b_low) >> 16)
    second = a_low * b_high + (first & 0xFFFF)
    return a_high * b_high + (first >> 16) + (second >> 16), a * b
