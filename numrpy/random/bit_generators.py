"""Streams of raw bits, whose position lives on a device.

Stored pickles name `numrpy.random.bit_generators.restore`, so it must never move, and must read
every version.
"""

from __future__ import annotations

import copy
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import SeedSequence

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core import recording
from numrpy.core.device import Device, DeviceLike, runtime_of
from numrpy.core.quiet import quiet
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import (
    DeviceUnavailableError,
    FormatError,
    InvalidTypeError,
    InvalidValueError,
)
from numrpy.layout import Shape, ShapeLike
from numrpy.random.engines import (
    ENGINES,
    HALF,
    HAS_HALF,
    STATE_SIZE,
    USED,
    Counting,
    to_int,
    to_words,
)
from numrpy.random.ops import draw
from numrpy.random.replay import note_draw

__all__ = ["PCG64", "BitGenerator", "Philox", "Threefry", "Xoshiro256"]

VERSION = 1  # of a state, and of a pickle


def _seed_sequence(op: str, seed: Any) -> SeedSequence:
    if isinstance(seed, SeedSequence):
        return seed
    try:
        return SeedSequence(seed.tolist() if isinstance(seed, Tensor) else seed)
    except (TypeError, ValueError) as error:
        kind = InvalidTypeError if isinstance(error, TypeError) else InvalidValueError
        raise kind(
            f"{op}: cannot seed with {seed!r}; use None, non-negative integers or a SeedSequence"
        ) from None


def _as_words(op: str, name: str, value: Any, count: int) -> Array:
    """From one integer, or from `count` of 64 bits each with the lowest first."""
    parts = layout.as_ints(op, name, value)
    limit = 2**64 if len(parts) == count else 2 ** (64 * count) if len(parts) == 1 else 0
    if not parts or not all(0 <= part < limit for part in parts):
        raise InvalidValueError(
            f"{op}: {name} is {value!r}; use an integer in [0, 2**{64 * count}), "
            f"or {count} unsigned 64-bit words"
        )
    return to_words(sum(part << 64 * place for place, part in enumerate(parts)), count)


def _new_state(own: Array, used: int = 1) -> Array:
    words = np.zeros(STATE_SIZE, np.uint32)
    words[: 2 * own.size], words[USED] = own.view(np.uint32), used
    return words


class BitGenerator:
    """The base of the four bit generators. Threads may share one."""

    _name: ClassVar[str]
    _seed_seq: SeedSequence | None

    def __init__(self, seed: Any = None, *, device: DeviceLike | None = None) -> None:
        if not hasattr(self, "_name"):
            raise InvalidTypeError(f"BitGenerator is only a base; use one of {', '.join(ENGINES)}")
        sequence = _seed_sequence(self._name, seed)
        self._start(self._seeded(sequence), sequence, device)

    def _start(self, words: Array, seed: SeedSequence | None, device: DeviceLike | None) -> None:
        self._words, self._seed_seq = runtime_of(device).from_host(words), seed
        self._lock = threading.Lock()
        if recording.current.get() is not None:  # each replay must start from the seed again
            self._words = self._words.copy()

    def _seeded(self, sequence: SeedSequence) -> Array:
        raise NotImplementedError

    def _describe(self, words: Array) -> dict[str, Any]:
        """The entries of `state` that are this algorithm's own."""
        raise NotImplementedError

    def _parse(self, state: Mapping[str, Any]) -> Array:
        raise NotImplementedError

    @property
    def device(self) -> Device:
        """Where it draws."""
        return self._words.device

    @property
    def seed_seq(self) -> SeedSequence | None:
        """What it was seeded from, unless it was given a key."""
        return self._seed_seq

    @property
    def state(self) -> dict[str, Any]:
        """The position, as in NumPy, with a "version". Assign one to go back to it."""
        words = self._words.numpy().copy()
        return {
            "bit_generator": self._name,
            **self._describe(words),
            "has_uint32": int(words[HAS_HALF]),
            "uinteger": int(words[HALF]),
            "version": VERSION,
        }

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        words = self._words.runtime.from_host(self._words_of(state))
        with self._lock:
            self._words[...] = words  # in place, since a captured graph may hold it

    def _words_of(self, state: Mapping[str, Any]) -> Array:
        op = f"{self._name}.state"
        if not isinstance(state, Mapping):
            raise InvalidTypeError(f"{op}: a state is a dict, not a {type(state).__name__}")
        if (version := state.get("version", VERSION)) != VERSION:
            raise FormatError(f"{op}: the state has format version {version}; upgrade numrpy")
        if (name := state.get("bit_generator")) != self._name:
            raise InvalidValueError(f"{op}: the state is of {name!r}; give it to one of that kind")
        try:
            words = self._parse(state)
            half = layout.as_int(op, "uinteger", state["uinteger"])
            words[HAS_HALF], words[HALF] = bool(state["has_uint32"]), half
        except (KeyError, IndexError, TypeError, OverflowError) as error:
            raise InvalidValueError(
                f"{op}: the state is damaged ({error!r}); use one that .state gave"
            ) from None
        return words

    def random_raw(self, size: ShapeLike | None = None) -> Tensor:
        """The next words of the stream, as `uint64`.

        >>> nr.random.Philox(key=0, counter=2**256 - 1).random_raw(1).tolist()
        [1609277786247541068]
        """
        shape = () if size is None else layout.as_shape("random_raw", size)
        return self._draw("bits", shape, self._words.runtime.require("random_raw", dt.uint64), True)

    def spawn(self, n_children: int) -> list[Self]:
        """Independent bit generators of this kind on this device, seeded as NumPy's would be."""
        if (count := layout.as_int("spawn", "n_children", n_children)) < 0:
            raise InvalidValueError(f"spawn: n_children is {count}; it must be at least 0")
        if self._seed_seq is None:
            raise InvalidTypeError(
                "spawn: this bit generator has a key and no seed; give it a seed"
            )
        return [type(self)(seed, device=self.device) for seed in self._seed_seq.spawn(count)]

    def _draw(
        self,
        variate: str,
        shape: Shape,
        dtype: DType,
        whole: bool,
        loc: float = 0.0,
        scale: float = 1.0,
        out: Tensor | None = None,
    ) -> Tensor:
        with self._lock:
            note_draw(self)
            return draw(
                self._words, loc, scale, out=out,
                engine=self._name, variate=variate, shape=shape, dtype=dtype, whole=whole,
            )  # fmt: skip

    def __reduce__(self) -> tuple[Callable[..., BitGenerator], tuple[Any, ...]]:
        seed = None if self._seed_seq is None else _plain(self._seed_seq.state)
        return restore, (VERSION, _plain(self.state), seed, str(self.device))

    def __repr__(self) -> str:
        return f"<{self._name} on {self.device}>"


def _plain(value: Any) -> Any:
    """Without NumPy's types, whose pickles are NumPy's to change."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


class _Counter(BitGenerator):
    def __init__(
        self,
        seed: Any = None,
        counter: Any = None,
        key: Any = None,
        *,
        device: DeviceLike | None = None,
    ) -> None:
        op, size = self._name, self._engine().key_size
        if seed is not None and key is not None:
            raise InvalidValueError(f"{op}: a seed makes the key, so give only one of them")
        sequence = _seed_sequence(op, seed) if key is None else None
        if sequence is not None:
            key = sequence.generate_state(size, np.uint64)
        start = _as_words(op, "counter", 0 if counter is None else counter, 4)
        own = np.concatenate([start, _as_words(op, "key", key, size)])
        self._start(_new_state(own, 4), sequence, device)

    def _engine(self) -> Counting:
        engine = ENGINES[self._name]
        assert isinstance(engine, Counting)
        return engine

    def _block(self, words: Array) -> Array:
        return quiet().run(self._engine().host_blocks, words, 1)

    def _describe(self, words: Array) -> dict[str, Any]:
        own = words[:USED].view(np.uint64)
        is_fresh = words[USED] == 4 and not own[:4].any()
        return {
            "state": {"counter": own[:4], "key": own[4 : 4 + self._engine().key_size]},
            "buffer": np.zeros(4, np.uint64) if is_fresh else self._block(words),
            "buffer_pos": int(words[USED]),
        }

    def _parse(self, state: Mapping[str, Any]) -> Array:
        op, own = f"{self._name}.state", state["state"]
        counter = _as_words(op, "counter", own["counter"], 4)
        key = _as_words(op, "key", own["key"], self._engine().key_size)
        used = layout.as_int(op, "buffer_pos", state["buffer_pos"])
        words = _new_state(np.concatenate([counter, key]), 4)
        buffer = _as_words(op, "buffer", state["buffer"], 4)
        if not 0 <= used <= 4 or (buffer[used:] != self._block(words)[used:]).any():
            raise InvalidValueError(
                f"{op}: the buffer from position {used} is not this counter's and key's; "
                "set buffer_pos to 4 when you change either"
            )
        if not used:
            words[:8] = to_words(to_int(counter) - 1, 4).view(np.uint32)
        words[USED] = used or 4
        return words


class _LikeNumpy(BitGenerator):
    """Jumps, which NumPy's bit generator of the same name works out."""

    def _twin(self) -> Any:
        twin = getattr(np.random, self._name)(0)
        twin.state = self.state
        return twin

    def advance(self, delta: int) -> Self:
        """Skip `delta` steps, as NumPy does. One of Philox's is a block of four words."""
        self.state = self._twin().advance(layout.as_int("advance", "delta", delta)).state
        return self

    def jumped(self, jumps: int = 1) -> Self:
        """A copy that stands far ahead, where NumPy's would."""
        other = copy.copy(self)
        other.state = self._twin().jumped(layout.as_int("jumped", "jumps", jumps)).state
        other._seed_seq = SeedSequence()  # as in NumPy: its children must not be this one's
        return other


class Philox(_Counter, _LikeNumpy):
    """Philox4x64-10, with the stream of `numpy.random.Philox`. It is the fastest on a GPU."""

    _name = "Philox"


class Threefry(_Counter):
    """Threefry4x64-20, with a key of four words and otherwise `Philox`'s arguments."""

    _name = "Threefry"


class PCG64(_LikeNumpy):
    """PCG XSL-RR 128/64, with the stream of `numpy.random.PCG64`."""

    _name = "PCG64"

    def _seeded(self, sequence: SeedSequence) -> Array:
        return self._parse(np.random.PCG64(sequence).state)

    def _describe(self, words: Array) -> dict[str, Any]:
        return {"state": {"state": to_int(words[:4]), "inc": to_int(words[4:8])}}

    def _parse(self, state: Mapping[str, Any]) -> Array:
        parts = [_as_words("PCG64.state", n, state["state"][n], 2) for n in ("state", "inc")]
        return _new_state(np.concatenate(parts))


class Xoshiro256(BitGenerator):
    """xoshiro256++. Its four words come from the seed's `SeedSequence`."""

    _name = "Xoshiro256"

    def _seeded(self, sequence: SeedSequence) -> Array:
        return _new_state(sequence.generate_state(4, np.uint64))

    def _describe(self, words: Array) -> dict[str, Any]:
        return {"state": {"state": words[:8].view(np.uint64)}}

    def _parse(self, state: Mapping[str, Any]) -> Array:
        own = _as_words("Xoshiro256.state", "state", state["state"]["state"], 4)
        if not own.any():
            raise InvalidValueError("Xoshiro256.state: all zeros would give only zeros; set a bit")
        return _new_state(own)


KINDS: dict[str, type[BitGenerator]] = {
    kind._name: kind for kind in (Philox, Threefry, PCG64, Xoshiro256)
}


def from_state(
    state: Mapping[str, Any], seed: SeedSequence | None, device: DeviceLike | None
) -> BitGenerator:
    made = object.__new__(KINDS[state["bit_generator"]])
    made._start(made._words_of(state), seed, device)
    return made


def restore(version: int, *fields: Any) -> BitGenerator:
    if version != VERSION:
        raise FormatError(f"pickle: the generator has format version {version}; upgrade numrpy")
    state, seed, device = fields
    try:
        runtime_of(device)
    except DeviceUnavailableError as error:
        warnings.warn(f"a generator from {device} is loaded on the CPU: {error}", stacklevel=2)
        device = "cpu"
    return from_state(state, None if seed is None else SeedSequence(**seed), device)
