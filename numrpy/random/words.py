"""64-bit words in the scalar IR, with or without the device's own 64-bit integers."""

from __future__ import annotations

from collections.abc import Sequence

from numrpy.scalar import integers
from numrpy.scalar.ir import U32, U64, Compound, Value, Variable, function, select

__all__: list[str] = []


class Word(Compound):
    """One `u64`, or its low and high halves. Arithmetic wraps."""

    def __init__(self, *parts: Value) -> None:
        self._parts = parts
        self.native = len(parts) == 1

    def parts(self) -> tuple[Value, ...]:
        return self._parts

    @staticmethod
    def join(low: Value, high: Value, native: bool) -> Word:
        return Word(low.to(U64) | (high.to(U64) << 32)) if native else Word(low, high)

    def like(self, other: Word | Value | int) -> Word:
        """A constant or an integer value, in this word's form."""
        if isinstance(other, Word):
            return other
        if isinstance(other, int):
            return Word(U64(other)) if self.native else Word(U32(other), U32(other >> 32))
        return Word(other.to(U64)) if self.native else Word(other.to(U32), U32(0))

    @property
    def value(self) -> Value:
        """As much of it as the device's widest integer holds."""
        return self._parts[0]

    @property
    def low(self) -> Value:
        return self._parts[0].to(U32)

    @property
    def high(self) -> Value:
        return (self.value >> 32).to(U32) if self.native else self._parts[1]

    def __xor__(self, other: Word) -> Word:
        return Word(*(a ^ b for a, b in zip(self._parts, other._parts, strict=True)))

    def __add__(self, addend: Word | Value | int) -> Word:
        other = self.like(addend)
        if self.native:
            return Word(self.value + other.value)
        low = self.low + other.low
        return Word(low, self.high + other.high + (low < self.low).to(U32))

    def __mul__(self, factor: Word | Value | int) -> Word:
        other = self.like(factor)
        if self.native:
            return Word(self.value * other.value)
        high, low = integers.multiply_wide(self.low, other.low)
        return Word(low, high + self.low * other.high + self.high * other.low)

    def __lt__(self, other: Word) -> Value:
        if self.native:
            return self.value < other.value
        return select(self.high == other.high, self.low < other.low, self.high < other.high)

    def is_zero(self) -> Value:
        return (self.value if self.native else self.low | self.high) == 0

    def __lshift__(self, count: int) -> Word:
        """By 1 to 31 places, as is `>>`."""
        if self.native:
            return Word(self.value << count)
        return Word(self.low << count, (self.high << count) | (self.low >> (32 - count)))

    def __rshift__(self, count: int) -> Word:
        if self.native:
            return Word(self.value >> count)
        return Word((self.low >> count) | (self.high << (32 - count)), self.high >> count)

    def rotate_left(self, count: int) -> Word:
        if self.native:
            return Word((self.value << count) | (self.value >> (64 - count)))
        low, high = self._parts[::-1] if count & 32 else self._parts
        if not (count := count & 31):
            return Word(low, high)
        return Word(
            (low << count) | (high >> (32 - count)), (high << count) | (low >> (32 - count))
        )

    def rotate_right(self, count: Value) -> Word:
        low, high = self.low, self.high
        low, high = select(count >= 32, high, low), select(count >= 32, low, high)
        # In two shifts, since one by 32 places is undefined.
        right, left = count & 31, ~count & 31
        low, high = (low >> right) | (high << 1 << left), (high >> right) | (low << 1 << left)
        return Word.join(low, high, self.native)


@function
def full_product(a: Word, b: Word) -> tuple[Word, Word]:
    """The high and the low word of `a * b`, from four products of halves."""

    def product(x: Value, y: Value) -> Word:
        return (
            Word(x.to(U64) * y.to(U64)) if a.native else Word(*integers.multiply_wide(x, y)[::-1])
        )

    bottom = product(a.low, b.low)
    first = product(a.high, b.low) + bottom.high
    second = product(a.low, b.high) + first.low
    top = product(a.high, b.high) + first.high + second.high
    return top, Word.join(bottom.low, second.low, a.native)


class Words:
    """Several words that a branch or a loop can change."""

    def __init__(self, initial: Sequence[Word]) -> None:
        self._cells = [[Variable(part) for part in word.parts()] for word in initial]

    def get(self) -> list[Word]:
        return [Word(*(cell.get() for cell in cells)) for cells in self._cells]

    def set(self, words: Sequence[Word]) -> None:
        for cells, word in zip(self._cells, words, strict=True):
            for cell, part in zip(cells, word.parts(), strict=True):
                cell.set(part)
