"""The four algorithms that make raw words, in the scalar IR and on the host.

A state is 20 `uint32`: eight 64-bit words that are the engine's own, then `USED`, `HAS_HALF` and
`HALF`. As in NumPy, a 32-bit draw takes the low half of a word and keeps the high one for the next
32-bit draw, while 64-bit draws pass it by.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from numrpy.core.runtime import Array
from numrpy.random.words import Word, Words, full_product
from numrpy.scalar import ir
from numrpy.scalar.evaluate import evaluate
from numrpy.scalar.ir import U32, U64, Value, break_if, lookup, loop, select, when

__all__: list[str] = []

STATE_SIZE = 20
# How many of the current block's four words are spent, 1 to 4; always 1 for a stepping engine.
USED, HAS_HALF, HALF = 16, 17, 18
_MASK = 2**64 - 1


def to_int(words: Array) -> int:
    return int.from_bytes(words.tobytes(), "little")


def to_words(number: int, count: int) -> Array:
    return np.frombuffer((number % (1 << 64 * count)).to_bytes(8 * count, "little"), np.uint64)


class _NumpyEngines(threading.local):
    """They hold no state between calls; making one takes longer than a small draw."""

    def __init__(self) -> None:
        self.by_name: dict[str, Any] = {}

    def at(self, name: str, **state: Any) -> Any:
        if name not in self.by_name:
            self.by_name[name] = getattr(np.random, name)(0)
        engine = self.by_name[name]
        engine.state = {"bit_generator": name, "has_uint32": 0, "uinteger": 0, **state}
        return engine


_numpy = _NumpyEngines()


class Engine(ABC):
    host_batch = 1 << 15  # words at a time, so that the temporaries stay in cache

    @abstractmethod
    def host_words(self, state: Array, count: int) -> Array:
        """The next words, at least one, with `state` advanced in place."""


class Counting(Engine):
    """A keyed bijection of a 256-bit counter, which the state holds before the key."""

    key_size: int

    @abstractmethod
    def _encrypt(self, counter: list[Word], key: Sequence[Word]) -> list[Word]: ...

    def counter_after(self, state: Sequence[Word], blocks: Word) -> list[Word]:
        counter = [state[0] + blocks]
        carry = counter[0] < blocks
        for word in state[1:4]:
            counter.append(word + carry)
            carry = carry & counter[-1].is_zero()
        return counter

    def block(self, state: Sequence[Word], blocks: Word) -> list[Word]:
        """The four words that lie this many blocks after the current one."""
        return self._encrypt(self.counter_after(state, blocks), state[4:])

    def host_blocks(self, state: Array, count: int) -> Array:
        """The words of the current block and of those after it, `count` blocks in all."""
        arguments = [np.arange(count, dtype=np.uint64), *state[:USED].view(np.uint64)]
        return np.stack(evaluate(_traced_block(self), arguments), axis=-1).ravel()

    def host_words(self, state: Array, count: int) -> Array:
        used = int(state[USED])
        blocks, last = divmod(used + count - 1, 4)
        words = self.host_blocks(state, blocks + 1)[used : used + count]
        state[:8] = to_words(to_int(state[:8]) + blocks, 4).view(np.uint32)
        state[USED] = last + 1
        return words


@cache
def _traced_block(engine: Counting) -> ir.Function:
    def block(blocks: Value, *state: Value) -> list[Word]:
        return engine.block([Word(word) for word in state], Word(blocks))

    return ir.trace("block", block, [U64] * 9)


class Philox(Counting):
    """Philox4x64-10 of Salmon, Moraes, Dror and Shaw (2011)."""

    key_size = 2

    def _encrypt(self, counter: list[Word], key: Sequence[Word]) -> list[Word]:
        (a, b, c, d), (first, second) = counter, key[:2]
        for _ in range(10):
            a_high, a_low = full_product(a, a.like(0xD2E7470EE14C6C93))
            c_high, c_low = full_product(c, c.like(0xCA5A826395121157))
            a, b, c, d = c_high ^ b ^ first, c_low, a_high ^ d ^ second, a_low
            first, second = first + 0x9E3779B97F4A7C15, second + 0xBB67AE8584CAA73B
        return [a, b, c, d]

    def host_blocks(self, state: Array, count: int) -> Array:
        # NumPy adds one to the counter before each block.
        own = {"counter": to_words(to_int(state[:8]) - 1, 4), "key": state[8:12].view(np.uint64)}
        engine = _numpy.at("Philox", state=own, buffer=(0, 0, 0, 0), buffer_pos=4)
        return engine.random_raw(4 * count)  # type: ignore[no-any-return]


class Threefry(Counting):
    """Threefry4x64-20, from the same paper."""

    key_size = 4
    _ROTATIONS = ((14, 16), (52, 57), (23, 40), (5, 37), (25, 33), (46, 12), (58, 22), (32, 32))

    def _encrypt(self, counter: list[Word], key: Sequence[Word]) -> list[Word]:
        keys = [*key, key[0] ^ key[1] ^ key[2] ^ key[3] ^ key[0].like(0x1BD11BDAA9FC1A22)]
        a, b, c, d = (word + part for word, part in zip(counter, key, strict=True))
        for round in range(20):
            left, right = self._ROTATIONS[round % 8]
            a, c = a + b, c + d
            b, d = d.rotate_left(right) ^ c, b.rotate_left(left) ^ a
            if round % 4 == 3:
                turn = round // 4 + 1
                a, b, c, d = (x + keys[(turn + i) % 5] for i, x in enumerate((a, b, c, d)))
                d = d + turn
        return [a, b, c, d]


class Stepping(Engine):
    """A recurrence on four words. Threads leap to their own parts of the sequence."""

    @abstractmethod
    def step(self, state: Sequence[Word]) -> tuple[list[Word], Word]:
        """The next state, and the word that it gives."""

    @abstractmethod
    def leap(self, state: Sequence[Word], steps: Word) -> list[Word]:
        """The state after fewer than 2**40 steps."""


def _multiply_add(a: Sequence[Word], b: Sequence[Word], c: Sequence[Word]) -> list[Word]:
    """`a * b + c` in 128 bits, each as its low and high word."""
    high, low = full_product(a[0], b[0])
    total = low + c[0]
    return [total, high + a[0] * b[1] + a[1] * b[0] + c[1] + (total < low)]


class Pcg64(Stepping):
    """O'Neill's PCG XSL-RR 128/64. The state is a 128-bit value, then its increment."""

    def _multiplier(self, like: Word) -> list[Word]:
        return [like.like(0x4385DF649FCCF645), like.like(0x2360ED051FC65DA4)]

    def step(self, state: Sequence[Word]) -> tuple[list[Word], Word]:
        low, high = _multiply_add(state[:2], self._multiplier(state[0]), state[2:])
        return [low, high, *state[2:]], (low ^ high).rotate_right(high.high >> 26)

    def leap(self, state: Sequence[Word], steps: Word) -> list[Word]:
        value, pending, zero = Words(state[:2]), Words([steps]), [steps.like(0)] * 2
        stride = Words([*self._multiplier(steps), *state[2:]])  # the affine map of 2**k steps
        with loop(40):
            (rest,), map = pending.get(), stride.get()
            break_if(rest.is_zero())
            times, plus = map[:2], map[2:]
            with when((rest.low & 1) == 1):
                value.set(_multiply_add(value.get(), times, plus))
            stride.set([*_multiply_add(times, times, zero), *_multiply_add(times, plus, plus)])
            pending.set([rest >> 1])
        return [*value.get(), *state[2:]]

    def host_words(self, state: Array, count: int) -> Array:
        engine = _numpy.at("PCG64", state={"state": to_int(state[:4]), "inc": to_int(state[4:8])})
        words: Array = engine.random_raw(count)
        state[:4] = to_words(engine.state["state"]["state"], 2).view(np.uint32)
        return words


# The characteristic polynomial of xoshiro256's step over GF(2), by Berlekamp-Massey.
_CHARACTERISTIC = 0x10003C03C3F3ECB1904B4EDCF26259F850280002BCEFD1A5E9D116F2BB0F0F001


@cache
def jump_polynomial(power: int) -> int:
    """`x ** (2 ** power)` modulo it: the states whose sum is the one that many steps ahead."""
    if not power:
        return 2
    square = int("0".join(f"{jump_polynomial(power - 1):b}"), 2)
    while (excess := square.bit_length() - 257) >= 0:
        square ^= _CHARACTERISTIC << excess
    return square


def _host_step(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    """For Python's integers, or for arrays of lanes."""
    c, d = c ^ a, d ^ b
    return a ^ d, b ^ c, c ^ (b << 17 & _MASK), (d << 45 & _MASK) | d >> 19


class Xoshiro256(Stepping):
    """Blackman and Vigna's xoshiro256++."""

    host_batch = 1 << 22  # so that the leaps to the lanes' starts are a small part of the work
    _LANES = 1 << 11

    def step(self, state: Sequence[Word]) -> tuple[list[Word], Word]:
        a, b, c, d = state
        word = (a + d).rotate_left(23) + a
        c, d = c ^ a, d ^ b
        return [a ^ d, b ^ c, c ^ (b << 17), d.rotate_left(45)], word

    def leap(self, state: Sequence[Word], steps: Word) -> list[Word]:
        # A jump of any length costs 256 steps, so shorter ones are walked.
        table = [jump_polynomial(k) >> 32 * i & 2**32 - 1 for k in range(8, 40) for i in range(8)]
        current, jumps = Words(state), (steps >> 8).low
        with loop(256) as number:
            break_if(number == (steps.low & 255))
            current.set(self.step(current.get())[0])
        with loop(32) as power, when((jumps >> power & 1) == 1):
            total = Words([steps.like(0)] * 4)
            with loop(256) as term:
                now = current.get()
                wanted = (lookup(table, power * 8 + (term >> 5), U32) >> (term & 31) & 1) == 1
                total.set([select(wanted, t ^ x, t) for t, x in zip(total.get(), now, strict=True)])
                current.set(self.step(now)[0])
            current.set(total.get())
        return current.get()

    def _lane_starts(self, start: Array, power: int, count: int) -> Array:
        """At least `count` states, `2 ** power` steps apart, as columns."""
        lanes = start[:, None]
        while lanes.shape[1] < count:
            polynomial, now, total = jump_polynomial(power), tuple(lanes), np.zeros_like(lanes)
            for term in range(256):
                if polynomial >> term & 1:
                    total ^= now
                now = _host_step(*now)
            lanes, power = np.concatenate([lanes, total], axis=1), power + 1
        return lanes

    def host_words(self, state: Array, count: int) -> Array:
        own = state[:8].view(np.uint64)
        if count < 1 << 16:
            length, now = count, tuple(own.tolist())
        else:
            length = 1 << (count // self._LANES - 1).bit_length()
            now = tuple(self._lane_starts(own, length.bit_length() - 1, -(-count // length)))
        last_lane, last_step = divmod(count - 1, length)
        firsts, lasts = [], []
        for number in range(length):
            firsts.append(now[0])
            lasts.append(now[3])
            now = _host_step(*now)
            if number == last_step:
                own[:] = np.array(now, np.uint64).reshape(4, -1)[:, last_lane]
        a = np.array(firsts, np.uint64)
        total = a + np.array(lasts, np.uint64)
        return ((total << 23 | total >> 41) + a).T.ravel()[:count]


ENGINES: dict[str, Engine] = {
    "Philox": Philox(),
    "Threefry": Threefry(),
    "PCG64": Pcg64(),
    "Xoshiro256": Xoshiro256(),
}
