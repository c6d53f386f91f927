"""Plans draws. One launch fills the result from the state, and a second advances the state.

The host never learns the position, so a replay of the same launches draws the next numbers. A
stepping engine first writes its words to scratch memory, where the same kernel finds them.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch, WithWorkspace
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.random.engines import ENGINES, Counting, Engine, Stepping
from numrpy.random.ops import drawn_value
from numrpy.random.words import Word, Words
from numrpy.scalar import codec, ir
from numrpy.scalar.ir import U32, WORDS2, WORDS4, Function, Value, select, when

__all__: list[str] = []

_BLOCKS = THREADS - 1  # of a tile's blocks, one is spent on its start lying inside a block
_TILES = 4  # for each group of a large draw, which share the loads and the key schedule
_RUNS = 1 << 16  # about how many threads a stepping engine is spread over
_STATE = Port("state", dt.uint32, record=WORDS4)


def _unpacked(vectors: Sequence[Value], native: bool) -> list[Word]:
    halves = [half for vector in vectors for half in vector.unpack()]
    return [Word.join(halves[i], halves[i + 1], native) for i in range(0, len(halves), 2)]


def _packed(words: Sequence[Word]) -> list[Value]:
    pairs = zip(words[::2], words[1::2], strict=True)
    return [ir.words(a.low, a.high, b.low, b.high) for a, b in pairs]


@cache
def _block(engine: Counting, native: bool) -> Function:
    def block(low: Value, high: Value, *state: Value) -> list[Value]:
        return _packed(engine.block(_unpacked(state, native), Word.join(low, high, native)))

    return ir.trace("block", block, [U32, U32, *[WORDS4] * 4])


@cache
def _runner(engine: Stepping, native: bool) -> dict[str, Function]:
    def leap(low: Value, high: Value, *state: Value) -> list[Value]:
        return _packed(engine.leap(_unpacked(state, native), Word.join(low, high, native)))

    def step(*state: Value) -> list[Value]:
        after, word = engine.step(_unpacked(state, native))
        return [*_packed(after), ir.words(word.low, word.high)]

    return {
        "leap": ir.trace("leap", leap, [U32, U32, WORDS4, WORDS4]),
        "next_word": ir.trace("next_word", step, [WORDS4, WORDS4]),
    }


def _after(engine: Engine, state: list[Word], used: Value, count: Word) -> tuple[Any, Value, Value]:
    """Past `count` words, at least one: the first four of the state, `USED`, and the last half."""
    if isinstance(engine, Stepping):
        after, last = engine.step(engine.leap(state[:4], count + (2**64 - 1)))
        return after, used, last.high
    assert isinstance(engine, Counting)
    index = count + (used - 1)
    a, b, c, d = (word.high for word in engine.block(state, index >> 2))
    place = index.low & 3
    half = select(place < 2, select(place == 0, a, b), select(place == 2, c, d))
    return engine.counter_after(state, index >> 2), place + 1, half


@cache
def _advance(engine: Engine, native: bool) -> Function:
    def advance(low: Value, high: Value, halves: Value, *vectors: Value) -> list[Value]:
        state, count = _unpacked(vectors[:4], native), Word.join(low, high, native)
        used, has_half, half, spare = vectors[4].unpack()
        in_halves = halves == 1
        words = select(in_halves, (count + (1 - has_half)) >> 1, count)
        has_half = select(in_halves, (low ^ has_half) & 1, has_half)
        own, place = Words(state[:4]), ir.Variable(ir.words(used, has_half, half, spare))
        with when(~words.is_zero()):
            after, used, last = _after(engine, state, used, words)
            own.set(after)
            place.set(ir.words(used, has_half, select(in_halves, last, half), spare))
        return [*_packed(own.get()), place.get()]

    return ir.trace("advance", advance, [U32, U32, U32, *[WORDS4] * 5])


@cache
def _element(variate: str, dtype: DType, taken: DType, whole: bool, native: bool) -> Function:
    def element(low: Value, high: Value, *raws: Value) -> Value:
        if variate == "bits":
            return ir.words(low, high) if whole else low
        loc, scale = (codec.decode(raw, taken) for raw in raws)
        assert isinstance(loc, Value) and isinstance(scale, Value)
        bits = Word.join(low, high, native) if whole else low
        return codec.encode(drawn_value(bits, loc, scale, variate, dtype), dtype)

    return ir.trace(variate, element, [U32, U32, *[codec.raw_type(taken)] * 2])


@planner("_draw", *BACKENDS)
def plan_draw(call: Call) -> Launch:
    runtime, result, params = call.runtime, call.result, call.params
    engine, whole, native = ENGINES[params["engine"]], params["whole"], runtime.supports(dt.uint64)
    width, lanes = 2 if whole else 1, 4 if result.dtype.itemsize <= 4 else 1
    tiles = ceil_div(result.size * width, 8 * _BLOCKS)
    share = _TILES if tiles >= _TILES * runtime.resident_groups else 1
    scratch = make_spec(runtime, dt.uint32, (tiles * _BLOCKS + 1, 8))
    wide = needs_wide_index(result, scratch)
    ports = [
        Port("out", result.dtype, "pack" if lanes > 1 else "element", lanes, writes=True),
        _STATE,
        *(Port(name, call.inputs[1], "immediate") for name in ("loc", "scale")),
    ]
    functions = {
        "element": _element(params["variate"], result.dtype, call.inputs[1], whole, native)
    }
    if isinstance(engine, Counting):
        functions["block"] = _block(engine, native)
    else:
        ports.append(Port("words", dt.uint32, record=WORDS4))
    fields = {"count": result.size, "tiles": tiles, "share": share}
    slots = {"width": width, "lanes": lanes, "counting": isinstance(engine, Counting)}
    fill = runtime.prepare(
        Kernel("random_draw", ports, ceil_div(tiles, share), fields, {}, functions, slots, wide)
    )
    advance = runtime.prepare(
        Kernel(
            "random_advance",
            [_STATE._replace(writes=True)],
            1,
            {"count": result.size, "halves": int(not whole)},
            functions={"advance": _advance(engine, native)},
            wide=wide,
            threads=1,
        )
    )

    def launch(out: Tensor, state: Tensor, *rest: Any) -> None:
        fill(out, state, *rest)
        advance(state)

    if not isinstance(engine, Stepping):
        return launch
    count = ceil_div(result.size * width, 2)
    length = min(max(next_power_of_two(count // _RUNS), 256), 4096)
    run = runtime.prepare(
        Kernel(
            "random_run",
            [Port("words", dt.uint32, writes=True, record=WORDS2), _STATE],
            ceil_div(count, length * THREADS),
            {"count": count, "length": length},
            functions=_runner(engine, native),
            wide=wide,
        )
    )

    def launch_stepping(workspace: list[Tensor], out: Tensor, state: Tensor, *rest: Any) -> None:
        run(*workspace, state)
        launch(out, state, *rest, *workspace)

    return WithWorkspace((scratch,), launch_stepping)
