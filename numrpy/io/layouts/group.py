"""The stored tensors that together make one quantized weight."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from numrpy.core.runtime import Runtime
from numrpy.io.checkpoint import Checkpoint
from numrpy.io.stored import Stored
from numrpy.quant.formats import Fp8Block
from numrpy.quant.tensor import QuantizedTensor

__all__: list[str] = []


class Context(NamedTuple):
    checkpoint: Checkpoint
    fp8_blocks: Mapping[str, Fp8Block]  # those that `save` recorded

    def part(self, key: str) -> Stored:
        return self.checkpoint.tensors[key]


class Group(NamedTuple):
    """A layout's `find` makes these from names and dtypes alone, so `save` can foresee them."""

    name: str
    keys: tuple[str, ...]  # all that the weight needs; some may be absent
    build: Callable[["Group", Context, Runtime], QuantizedTensor]
