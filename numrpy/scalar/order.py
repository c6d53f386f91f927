"""The order of sorts, as unsigned words that compare from the first to the last.

It works on bits, so every device orders alike, subnormals included.
"""

import operator
from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.dtypes import DType
from numrpy.scalar import codec, ir
from numrpy.scalar.complexes import nonzero
from numrpy.scalar.ir import BOOL, U32, U64, WORDS4, Function, Value, select

__all__: list[str] = []

_HIGHEST = 2**32 - 1


def _joined(words: Sequence[Value]) -> Value:
    return words[0] if len(words) == 1 else words[0].to(U64) | (words[1].to(U64) << 32)


def _split(key: Value) -> list[Value]:
    """From the most significant word."""
    return [(key >> 32).to(U32), key.to(U32)] if key.type == U64 else [key]


def _parts(raw: Value, dtype: DType) -> tuple[list[Value], DType]:
    """The bits of a real number, or of both parts of a complex one, and their dtype."""
    words = raw.unpack() or (raw,)
    if dtype not in dt.COMPLEX:
        return [_joined(words)], dtype
    half = len(words) // 2
    return [_joined(words[:half]), _joined(words[half:])], np.finfo(dtype).dtype


def _is_nan(bits: Value, dtype: DType) -> Value:
    if dtype not in dt.FLOATS:
        return BOOL(False)
    highest = dt.largest(dtype) if dtype == dt.float8_e4m3fn else np.inf
    limit = np.array(highest, dtype).view(f"u{dtype.itemsize}").item()
    return (bits & ((1 << 8 * dtype.itemsize - 1) - 1)) > int(limit)


def _ordered(bits: Value, dtype: DType, descending: bool, nan_first: bool) -> Value:
    """A key as wide as the element, so that a radix sort takes one pass for each byte."""
    sign, ones = 2 ** (8 * dtype.itemsize - 1), 2 ** (8 * dtype.itemsize) - 1
    key = (bits != 0).to(U32) if dtype == dt.bool_ else bits
    if dt.kind(dtype) == "i":
        key = key ^ sign
    elif dtype in dt.FLOATS:  # -0 joins 0
        key = select(key > sign, key ^ ones, key | sign)
    if descending:
        key = key ^ ones
    if dtype in dt.FLOATS:
        key = select(_is_nan(bits, dtype), 0 if nan_first else ones, key)
    return key


def _key(raw: Value, dtype: DType, descending: bool, nan_first: bool) -> list[Value]:
    parts, real = _parts(raw, dtype)
    words = [word for part in parts for word in _split(_ordered(part, real, descending, nan_first))]
    if len(parts) == 1:
        return words
    # As in NumPy: no NaN, an imaginary one, a real one, and then both.
    nans = (_is_nan(parts[0], real).to(U32) << 1) | _is_nan(parts[1], real).to(U32)
    return [~nans if nan_first else nans, *words]


def _less(a: Sequence[Value], b: Sequence[Value]) -> Value:
    less = a[0] < b[0]
    return less if len(a) == 1 else less | ((a[0] == b[0]) & _less(a[1:], b[1:]))


class TracedOrder(NamedTuple):
    """An item is a key and then a position, so no two of a line tie and any sort is stable."""

    make_item: Function  # from a position and a raw element
    padding: Function  # an item that follows all others
    precedes: Function
    position_of: Function


@cache
def trace(dtype: DType, descending: bool = False, nan_first: bool = False) -> TracedOrder:
    def make_item(position: Value, raw: Value) -> Value:
        return ir.record(*_key(raw, dtype, descending, nan_first), position)

    made = ir.trace("make_item", make_item, [U32, codec.raw_type(dtype)])
    item = made.result
    return TracedOrder(
        made,
        ir.trace("padding", lambda: ir.record(*(U32(_HIGHEST) for _ in item.fields)), []),
        ir.trace("precedes", lambda a, b: _less(a.unpack(), b.unpack()), [item, item]),
        ir.trace("position_of", lambda a: a.unpack()[-1], [item]),
    )


class TracedDigits(NamedTuple):
    """For real dtypes. A bound is four words: the leading bits of a key, from the low word and with
    the others zero, and then how many keys lie below those.
    """

    digit_of: Function  # the byte of a raw element's key at a shift
    bin_of: Function  # the bits at a shift; past every bin unless those above them are a bound's
    narrowed: Function  # a bound with one more digit, and a new count
    marks: Function  # bit 0 for a key below a bound, and bit 16 for one that equals it


@cache
def trace_digits(dtype: DType, descending: bool, nan_first: bool) -> TracedDigits:
    def key_of(raw: Value) -> Value:
        return _ordered(_parts(raw, dtype)[0][0], dtype, descending, nan_first)

    def key_in(bound: Value) -> Value:
        return _joined(bound.unpack()[: 2 if dtype.itemsize == 8 else 1])

    def bin_of(raw: Value, bound: Value, shift: Value) -> Value:
        rest = (key_of(raw) ^ key_in(bound)) >> shift
        return select(rest > _HIGHEST, _HIGHEST, rest).to(U32) if rest.type == U64 else rest

    def narrowed(bound: Value, digit: Value, shift: Value, below: Value) -> Value:
        key = key_in(bound)
        words = _split(key | (digit.to(key.type) << shift))
        return ir.words(words[-1], words[0], below, below)

    def marks(raw: Value, bound: Value) -> Value:
        key, limit = key_of(raw), key_in(bound)
        return (key < limit).to(U32) | ((key == limit).to(U32) << 16)

    raw = codec.raw_type(dtype)
    return TracedDigits(
        ir.trace("digit_of", lambda x, shift: (key_of(x) >> shift).to(U32) & 255, [raw, U32]),
        ir.trace("bin_of", bin_of, [raw, WORDS4, U32]),
        ir.trace("narrowed", narrowed, [WORDS4, U32, U32, U32]),
        ir.trace("marks", marks, [raw, WORDS4]),
    )


@cache
def trace_marks(dtype: DType, mark: str) -> Function:
    """1 if an element, after the one before it, has one of the marks of `ops.marks`, or else 0."""

    def has_nan(raw: Value) -> Value:
        parts, real = _parts(raw, dtype)
        return reduce(operator.or_, (_is_nan(part, real) for part in parts))

    def marks(raw: Value, previous: Value) -> Value:
        if mark == "nonzero":
            return nonzero(codec.decode(raw, dtype)).to(U32)
        keys = (_key(each, dtype, False, False) for each in (raw, previous))
        differs = reduce(operator.or_, map(operator.ne, *keys))
        if mark == "new":
            return (differs | has_nan(raw)).to(U32)  # type: ignore[no-any-return]
        return (differs & ~has_nan(previous)).to(U32)  # type: ignore[no-any-return]

    return ir.trace("marks", marks, [codec.raw_type(dtype)] * 2)
