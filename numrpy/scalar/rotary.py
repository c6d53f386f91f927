"""Rotary embedding. Angles are fixed-point turns, so a large position costs no accuracy."""

from functools import cache
from typing import Any

from numrpy import dtypes as dt
from numrpy.dtypes import DType
from numrpy.scalar import codec, integers, ir
from numrpy.scalar import floats as fl
from numrpy.scalar.exact import PI
from numrpy.scalar.ir import I32, U32, WORDS4, Type, Value, builtin, fma, select
from numrpy.scalar.rows import Traced
from numrpy.scalar.trigonometric import short_sincos

__all__: list[str] = []

POSITION_LIMIT = 2.0**64


def _position_words(position: Value) -> dict[int, Value]:
    """Of the magnitude, by the power of 2**32 that each counts."""
    if position.type.kind != "f":
        size = integers.magnitude(position) if position.type.kind == "i" else position
        return {0: size.to(U32)} | ({1: (size >> 32).to(U32)} if size.type.bits == 64 else {})
    rest, words = select(fl.fabs(position) < POSITION_LIMIT, fl.fabs(position), 0), {}
    for place in (1, 0, -1, -2):
        whole = builtin("trunc", rest * 2.0 ** (-32 * place))
        words[place], rest = whole.to(U32), rest - whole * 2.0 ** (32 * place)
    return words


def _turns(position: dict[int, Value], frequency: tuple[Value, ...]) -> tuple[Value, Value]:
    """The first two words of the product's fraction. The frequency's words are all fraction."""
    high, low = U32(0), U32(0)
    for place, word in position.items():
        for depth, digits in enumerate(frequency, 1):
            for at, part in enumerate(
                reversed(integers.multiply_wide(word, digits)), place - depth
            ):
                if at == -1:
                    high = high + part
                elif at == -2:
                    low = low + part
                    high = high + (low < part).to(U32)
    return high, low


def _sine_and_cosine(high: Value, low: Value, type: Type) -> tuple[Value, Value]:
    quadrant = (high + (1 << 29)) >> 30
    near = (high - (quadrant << 30)).bitcast(I32).to(type)
    r = fma(low.to(type), 2.0**-32, near) * (2 * PI / 2**32)
    sine, cosine = short_sincos(r)
    swap = (quadrant & 1) == 1
    return (
        fl.negate_if((quadrant & 2) == 2, select(swap, cosine, sine)),
        fl.negate_if(((quadrant + 1) & 2) == 2, select(swap, sine, cosine)),
    )


@cache
def trace(stored: DType, positions: DType, result: DType) -> Traced:
    """For the row kernel: from a pair, its position and its frequency to the turned pair."""
    working = dt.working_dtype(result)

    def element(known: Value, *raws: Value) -> Value:
        a: Any = codec.convert(codec.decode(raws[0], stored), working)
        b: Any = codec.convert(codec.decode(raws[1], stored), working)
        position = codec.decode(raws[2], positions)
        assert isinstance(position, Value)
        sine, cosine = _sine_and_cosine(
            *_turns(_position_words(position), raws[3].unpack()), a.type
        )
        sine = fl.negate_if(position < 0, sine)
        if position.type.kind == "f":
            cosine = fl.nan_if(~(fl.fabs(position) < POSITION_LIMIT), cosine)
        turned = fma(a, cosine, -(b * sine)), fma(b, cosine, a * sine)
        return ir.record(*(codec.encode(x, result) for x in turned))

    start = ir.trace("start", lambda: U32(0), [])
    types = [U32, *map(codec.raw_type, (stored, stored, positions)), WORDS4]
    return Traced(start, (), ir.trace("element", element, types))
