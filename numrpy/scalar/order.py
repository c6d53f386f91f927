"""The order of sorts, as unsigned words that compare from the first to the last.

It works on bits, so every device orders alike, subnormals included.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from numrpy.dtypes import DType
from numrpy.scalar import codec, ir
from numrpy.scalar import floats as fl
from numrpy.scalar.complexes import Complex
from numrpy.scalar.ir import U32, Function, Value, select

__all__: list[str] = []

_HIGHEST = 2**32 - 1


def _words(x: Value, descending: bool, nan_first: bool) -> list[Value]:
    word = ir.unsigned(x.type)
    sign = 1 << (word.bits - 1)
    key = x.to(U32) if x.type.kind == "b" else x.bitcast(word)
    if x.type.kind == "i":
        key = key ^ sign
    elif x.type.kind == "f":  # -0 joins 0
        key = select(key > sign, ~key, key | sign)
    if descending:
        key = ~key
    if x.type.kind == "f":
        key = select(fl.isnan(x), 0 if nan_first else 2**word.bits - 1, key)
    return [(key >> 32).to(U32), key.to(U32)] if word.bits == 64 else [key]


def _key(raw: Value, dtype: DType, descending: bool, nan_first: bool) -> list[Value]:
    x = codec.decode(raw, dtype)
    if not isinstance(x, Complex):
        return _words(x, descending, nan_first)
    # As in NumPy: no NaN, an imaginary one, a real one, and then both.
    nans = (fl.isnan(x.real).to(U32) << 1) | fl.isnan(x.imag).to(U32)
    parts = [word for part in x.parts() for word in _words(part, descending, nan_first)]
    return [~nans if nan_first else nans, *parts]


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
