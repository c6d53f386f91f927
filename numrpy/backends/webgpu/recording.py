"""A list of dispatches, with their bind groups and parameters made once.

Tensors made during the recording come from a pool of its own, so one temporary's buffer can serve
the next but never anyone else.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from numrpy.backends.gpu.kernel import Port
from numrpy.backends.webgpu.compiler import Pipeline
from numrpy.backends.webgpu.memory import Pool, Storage
from numrpy.backends.webgpu.recorder import Step
from numrpy.core.recording import Recording
from numrpy.core.tensor import Tensor

if TYPE_CHECKING:
    from numrpy.backends.webgpu.runtime import WebGpuRuntime

__all__: list[str] = []


class WebGpuRecording(Recording):
    runtime: WebGpuRuntime

    def __init__(self, runtime: WebGpuRuntime) -> None:
        super().__init__()
        self.runtime, self.pool = runtime, Pool(runtime.stats)
        self._dispatches: list[tuple[Pipeline, list[Any], bytes, tuple[int, int]]] = []
        self._steps: list[Step] = []
        self._checks_indices = False
        self._written: weakref.WeakSet[Storage] = weakref.WeakSet()

    def add(self, ports: Sequence[Port], args: Sequence[Any], *dispatch: Any) -> None:
        self._dispatches.append(dispatch)
        for port, x in zip(ports, args, strict=True):
            if not isinstance(x, Tensor):
                continue
            if not isinstance(x._storage, Storage):
                self._checks_indices = True  # only the log is a bare buffer
                continue
            if x._storage.pool is not self.pool:
                self.kept.append(x._storage)
            if port.writes:
                self._written.add(x._storage)

    @contextmanager
    def active(self) -> Iterator[None]:
        with super().active():
            yield
        self.written = list(self._written)
        self.kept += self.pool.withdraw()
        self._steps = self.runtime.recorder.prepare_steps(self._dispatches)
        self._dispatches = []

    def replay(self) -> None:
        runtime = self.runtime
        with runtime.recorder.lock:
            runtime.index_log.unread |= self._checks_indices
            runtime.recorder.replay(self._steps)
        runtime.stats.launches += 1
