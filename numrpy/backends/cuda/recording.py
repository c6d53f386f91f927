"""A CUDA graph, made by stream capture, with the memory that its launches use.

Tensors made during the capture come from a pool of the graph's own, so one temporary's memory can
serve the next but never anyone else. The capturing stream joins no block's list of users: the
blocks that it touches are noted, and each replay queues behind their other users.
"""

from __future__ import annotations

import gc
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from numrpy.backends.cuda.memory import Storage
from numrpy.core.recording import Recording

if TYPE_CHECKING:
    from numrpy.backends.cuda.runtime import CudaRuntime

__all__: list[str] = []


class CudaRecording(Recording):
    runtime: CudaRuntime

    def __init__(self, runtime: CudaRuntime) -> None:
        super().__init__()
        self.runtime = runtime
        self._made: weakref.WeakSet[Storage] = weakref.WeakSet()
        self._touched: dict[Storage, bool] = {}  # whether a replay writes each
        self._blocks: list[Any] = []

    def made(self, storage: Storage) -> None:
        self._made.add(storage)
        storage.move_home(self._origin)

    def touched(self, storage: Storage, writes: bool) -> None:
        if storage not in self._made:
            self._touched[storage] = writes or self._touched.get(storage, False)

    def _new_block(self, nbytes: int) -> Any:
        with self._origin:
            self._blocks.append(self.runtime.cupy.get_default_memory_pool().malloc(nbytes))
        return self._blocks[-1]

    @contextmanager
    def active(self) -> Iterator[None]:
        runtime, cuda = self.runtime, self.runtime.cupy.cuda
        with runtime.capturing, runtime.activated(), _without_collection():
            self._origin, self.stream = runtime.current_stream(), runtime.capture_stream
            pool = cuda.MemoryPool(self._new_block)
            with super().active(), self.stream, cuda.using_allocator(pool.malloc):
                self.stream.begin_capture()
                try:
                    yield
                except BaseException:
                    with suppress(cuda.runtime.CUDARuntimeError):
                        self.stream.end_capture()
                    raise
                self._graph = self.stream.end_capture()
        self._hold_memory()

    def _hold_memory(self) -> None:
        survivors = list(self._made)
        counted = sum(storage.nbytes for storage in survivors)  # which lie within the blocks
        for block in self._blocks:
            overlap = min(counted, block.mem.size)
            counted -= overlap
            survivors.append(
                Storage(block, block.mem.size - overlap, self._origin, self.runtime.stats)
            )
        self._touched.update(dict.fromkeys(survivors, True))
        self.written = [storage for storage, writes in self._touched.items() if writes]

    @contextmanager
    def paused(self) -> Iterator[None]:
        cupy = self.runtime.cupy
        shared_pool = cupy.cuda.using_allocator(cupy.get_default_memory_pool().malloc)
        with super().paused(), self._origin, shared_pool:
            yield

    def replay(self) -> None:
        runtime = self.runtime
        if not runtime.is_current():
            with runtime.activated():
                return self.replay()
        stream = runtime.current_stream()
        for storage, writes in self._touched.items():
            if storage.sole_user is not stream:
                storage.share_with(stream, writes)
        self._graph.launch(stream)
        runtime.stats.launches += 1
        return None


@contextmanager
def _without_collection() -> Iterator[None]:
    """Releasing memory that another library has used waits for the device, which ends a capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
