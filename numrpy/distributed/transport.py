"""What carries tensors between ranks. Operands are contiguous, and results are fresh."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError
from numrpy.ops.casting import copy

__all__: list[str] = []


class Collectives(ABC):
    def reduces(self, dtype: DType, op: str) -> bool:
        """Whether it has the reduction, for a dtype of 32 bits or more."""
        return dtype not in dt.COMPLEX or op in ("sum", "prod")

    @abstractmethod
    def all_reduce(self, x: Tensor, op: str) -> Tensor: ...

    @abstractmethod
    def reduce_scatter(self, x: Tensor, op: str) -> Tensor:
        """This rank's item of the first axis, which has one for each rank."""

    @abstractmethod
    def all_gather(self, x: Tensor) -> Tensor:
        """With the ranks along a new first axis."""

    @abstractmethod
    def broadcast(self, x: Tensor, root: int) -> Tensor: ...


class Group(Collectives):
    """Processes that can also exchange Python values. This base holds what a lone one does."""

    rank, size, local_rank = 0, 1, 0

    def __init__(self) -> None:
        self._sent: defaultdict[int, deque[Tensor]] = defaultdict(deque)

    def all_reduce(self, x: Tensor, op: str) -> Tensor:
        return copy(x)

    def reduce_scatter(self, x: Tensor, op: str) -> Tensor:
        return copy(x[0, ...])

    def all_gather(self, x: Tensor) -> Tensor:
        return copy(x[None])

    def broadcast(self, x: Tensor, root: int) -> Tensor:
        return copy(x)

    def send(self, x: Tensor, dest: int, tag: int) -> None:
        self._sent[tag].append(copy(x))

    def recv(self, source: int, tag: int, runtime: Runtime) -> Tensor:
        if not self._sent[tag]:
            raise InvalidValueError(f"recv: this rank has sent itself nothing with tag {tag}")
        return self._sent[tag].popleft().on(runtime.device)

    def exchange(self, value: Any) -> list[Any]:
        """Every rank's value."""
        return [value]

    def largest(self, numbers: list[int]) -> list[int]:
        """Of each 64-bit integer, over the ranks."""
        return numbers

    def split(self, color: int | None, key: int) -> "Group | None":
        return None if color is None else Group()

    def wait(self) -> None:
        """Until what this rank has sent has left it."""
