"""Collectives between GPUs through NCCL, queued on the current stream."""

import socket
from collections.abc import Callable
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.cuda.cupy_arrays import library_call, pointer
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.distributed.transport import Collectives, Group
from numrpy.dtypes import DType
from numrpy.errors import DeviceUnavailableError
from numrpy.layout import Shape

__all__: list[str] = []


def _library() -> Any:
    try:
        from cupy.cuda import nccl

        nccl.get_version()
    except (ImportError, AttributeError, RuntimeError):
        return None
    return nccl


def connect(group: Group, runtime: Any) -> "Nccl | None":
    """Every rank calls this. None if two of them share a GPU, which NCCL does not allow."""
    with runtime.activated():
        card = runtime.cupy.cuda.runtime.deviceGetPCIBusId(runtime.device.index)
        nccl = _library()
        ticket = nccl.get_unique_id() if nccl and group.rank == 0 else None
        answers = group.exchange(((socket.gethostname(), card), nccl is not None, ticket))
    cards, have_it, tickets = zip(*answers, strict=True)
    if len(set(cards)) < group.size or (group.size == 1 and nccl is None):
        return None
    if not all(have_it):
        raise DeviceUnavailableError(
            f"rank {have_it.index(False)} has no NCCL, which collectives between GPUs need; "
            "install nvidia-nccl-cu13 or nvidia-nccl-cu12, as nvidia-smi shows"
        )
    with library_call("NCCL", runtime):
        comm = nccl.NcclCommunicator(group.size, tickets[0], group.rank)
    return Nccl(nccl, comm, group.size)


class Nccl(Collectives):
    def __init__(self, nccl: Any, comm: Any, size: int) -> None:
        self._nccl, self._comm, self._size = nccl, comm, size

    def reduces(self, dtype: DType, op: str) -> bool:
        return dtype not in dt.COMPLEX or op == "sum"

    def _run(self, call: Callable[..., None], x: Tensor, shape: Shape, *middle: int) -> Tensor:
        runtime: Any = x.runtime
        result: Tensor = runtime.empty(make_spec(runtime, x.dtype, shape))
        with library_call("NCCL", runtime):
            call(pointer(x), pointer(result, writes=True), *middle, runtime.current_stream().ptr)
        return result

    def _reducing(self, dtype: DType, count: int, op: str) -> tuple[int, int, int]:
        part = dt.real_dtype(dtype)
        names = (part.name.upper(), op.upper())
        kind, operation = (getattr(self._nccl, f"NCCL_{name}") for name in names)
        return count * dtype.itemsize // part.itemsize, kind, operation

    def all_reduce(self, x: Tensor, op: str) -> Tensor:
        return self._run(self._comm.allReduce, x, x.shape, *self._reducing(x.dtype, x.size, op))

    def reduce_scatter(self, x: Tensor, op: str) -> Tensor:
        reducing = self._reducing(x.dtype, x.size // self._size, op)
        return self._run(self._comm.reduceScatter, x, x.shape[1:], *reducing)

    def all_gather(self, x: Tensor) -> Tensor:
        shape = (self._size, *x.shape)
        return self._run(self._comm.allGather, x, shape, x.nbytes, self._nccl.NCCL_UINT8)

    def broadcast(self, x: Tensor, root: int) -> Tensor:
        return self._run(self._comm.broadcast, x, x.shape, x.nbytes, self._nccl.NCCL_UINT8, root)
