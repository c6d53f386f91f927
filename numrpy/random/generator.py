"""The generator. Stored pickles name `numrpy.random.generator.Generator`, so it must never move."""

from __future__ import annotations

import copy
import os
from typing import Any

import numpy as np

from numrpy.core.device import Device, DeviceLike, runtime_of
from numrpy.errors import InvalidTypeError
from numrpy.random.bit_generators import KINDS, BitGenerator, Philox, from_state
from numrpy.random.choosing import Choosing
from numrpy.random.continuous import Continuous
from numrpy.random.discrete import Discrete
from numrpy.random.multivariate import Multivariate

__all__ = ["Generator", "default_rng"]


class Generator(Continuous, Discrete, Choosing, Multivariate):
    """NumPy's distributions from a bit generator, on its device. `device` moves it there first.

    >>> nr.random.Generator(nr.random.PCG64(7)).random().item()
    0.625095466604667
    """

    def __init__(self, bit_generator: BitGenerator, *, device: DeviceLike | None = None) -> None:
        if not isinstance(bit_generator, BitGenerator):
            raise InvalidTypeError(
                f"Generator: {bit_generator!r} is not one of numrpy's {', '.join(KINDS)}; "
                "default_rng takes a seed, or NumPy's Philox or PCG64"
            )
        if device is not None:
            bit_generator._words = bit_generator._words.on(device)
        self._source = bit_generator

    @property
    def bit_generator(self) -> BitGenerator:
        return self._source

    @property
    def device(self) -> Device:
        """Where it draws."""
        return self._source.device

    def spawn(self, n_children: int) -> list[Generator]:
        """Independent generators on this device. This one's stream is not touched."""
        return [Generator(child) for child in self._source.spawn(n_children)]

    def __reduce__(self) -> tuple[type[Generator], tuple[BitGenerator]]:
        return Generator, (self._source,)

    def __repr__(self) -> str:
        return f"<Generator({self._source._name}) on {self.device}>"


def default_rng(seed: Any = None, *, device: DeviceLike | None = None) -> Generator:
    """A generator on `Philox`, which gives the same numbers on every device.

    `seed` is None for fresh entropy, integers or a `SeedSequence`. A generator or a bit generator
    is used as it is; of NumPy's own, on Philox or PCG64, the position is copied.

    >>> nr.random.default_rng(0).integers(10, size=3).tolist()
    [0, 2, 4]
    """
    if isinstance(seed, Generator) and device is None:
        return seed
    source = getattr(seed, "bit_generator", seed)
    if isinstance(source, np.random.Philox | np.random.PCG64):
        sequence: Any = copy.deepcopy(source.seed_seq)
        return Generator(from_state(source.state, sequence, device))
    if isinstance(source, BitGenerator | np.random.BitGenerator):
        return Generator(source, device=device)  # type: ignore[arg-type]
    return Generator(Philox(seed, device=device))


_unseeded: dict[Device, Generator] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unseeded.clear)  # or each child would repeat the others


def generator_for(op: str, rng: Generator | None, device: DeviceLike | None) -> Generator:
    """A function's `rng` argument, or else the device's own generator, seeded from the system."""
    if rng is None:
        place = runtime_of(device).device
        return _unseeded.get(place) or _unseeded.setdefault(place, default_rng(device=place))
    if not isinstance(rng, Generator):
        raise InvalidTypeError(f"{op}: rng must come from nr.random.default_rng, not be {rng!r}")
    return rng
