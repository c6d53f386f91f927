"""Ranks of an MPI communicator. A GPU's tensors pass through the host."""

from typing import Any, ClassVar

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.distributed.transport import Group
from numrpy.layout import Shape

__all__: list[str] = []


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _landing(runtime: Runtime, dtype: dt.DType, shape: Shape) -> tuple[Array, Tensor | None]:
    """Host memory for a result, and on the CPU the tensor that it already is."""
    if runtime.backend != "cpu":
        return np.empty(shape, dtype), None
    result = runtime.empty(make_spec(runtime, dtype, shape))
    return result._data, result


class MpiGroup(Group):
    # Sends that are under way, of every group, each with the memory that it reads.
    pending: ClassVar[list[tuple[Any, Array | None]]] = []

    def __init__(self, mpi: Any, comm: Any) -> None:
        super().__init__()
        self._mpi, self._comm, self.rank, self.size = mpi, comm, comm.Get_rank(), comm.Get_size()
        self._control = comm.Dup()  # so that a check can never be matched with data
        node = comm.Split_type(mpi.COMM_TYPE_SHARED)
        self.local_rank = node.Get_rank()
        node.Free()

    def _run(self, x: Tensor, shape: Shape, collective: Any) -> Tensor:
        source = x.numpy()
        target, result = _landing(x.runtime, x.dtype, shape)
        collective(source, target)
        return x.runtime.from_host(target) if result is None else result

    def _operation(self, op: str) -> Any:
        return getattr(self._mpi, op.upper())

    def all_reduce(self, x: Tensor, op: str) -> Tensor:
        return self._run(x, x.shape, lambda *pair: self._comm.Allreduce(*pair, self._operation(op)))

    def reduce_scatter(self, x: Tensor, op: str) -> Tensor:
        scatter = self._comm.Reduce_scatter_block
        return self._run(x, x.shape[1:], lambda *pair: scatter(*pair, self._operation(op)))

    def all_gather(self, x: Tensor) -> Tensor:
        gather = self._comm.Allgather
        return self._run(x, (self.size, *x.shape), lambda *pair: gather(*map(_bytes, pair)))

    def broadcast(self, x: Tensor, root: int) -> Tensor:
        if self.rank == root:
            self._comm.Bcast(_bytes(x.numpy()), root)
            return super().broadcast(x, root)
        target, result = _landing(x.runtime, x.dtype, x.shape)
        self._comm.Bcast(_bytes(target), root)
        return x.runtime.from_host(target) if result is None else result

    def send(self, x: Tensor, dest: int, tag: int) -> None:
        if dest == self.rank:
            return super().send(x, dest, tag)
        data = _bytes(x.numpy().copy() if x.runtime.backend == "cpu" else x.numpy())
        self.pending[:] = [each for each in self.pending if not each[0].Test()]
        self.pending.append((self._comm.isend((x.dtype.name, x.shape), dest, tag), None))
        self.pending.append((self._comm.Isend(data, dest, tag), data))
        return None

    def recv(self, source: int, tag: int, runtime: Runtime) -> Tensor:
        if source == self.rank:
            return super().recv(source, tag, runtime)
        name, shape = self._comm.recv(source=source, tag=tag)
        target, result = _landing(runtime, dt.as_dtype("recv", name), shape)
        self._comm.Recv(_bytes(target), source, tag)
        runtime.require("recv", target.dtype)
        return runtime.from_host(target) if result is None else result

    def exchange(self, value: Any) -> list[Any]:
        return self._control.allgather(value)  # type: ignore[no-any-return]

    def largest(self, numbers: list[int]) -> list[int]:
        found = np.array(numbers, np.int64)
        self._control.Allreduce(self._mpi.IN_PLACE, found, self._mpi.MAX)
        return found.tolist()  # type: ignore[no-any-return]

    def split(self, color: int | None, key: int) -> Group | None:
        part = self._comm.Split(self._mpi.UNDEFINED if color is None else color, key)
        return None if color is None else MpiGroup(self._mpi, part)

    def wait(self) -> None:
        while self.pending:
            self.pending[-1][0].Wait()
            self.pending.pop()
