"""The log of bad indices on WebGPU. It is read only if a kernel has had it since the last time."""

from collections.abc import Callable
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.gpu.index_log import RECORD, IndexLog
from numrpy.backends.gpu.kernel import Port
from numrpy.backends.webgpu.recorder import Recorder
from numrpy.core.runtime import Runtime
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor, make_tensor

__all__: list[str] = []


class WebGpuIndexLog(IndexLog):
    port = Port("log", dt.uint32, "atomic", writes=True)

    def __init__(self, runtime: Runtime, device: Any, recorder: Recorder) -> None:
        super().__init__()
        self._runtime, self._device, self._recorder = runtime, device, recorder
        self.unread = False

    def _allocate(self) -> Tensor:
        buffer = self._device.create_buffer(size=RECORD.size, usage="STORAGE|COPY_SRC|COPY_DST")
        spec = make_spec(self._runtime, dt.uint32, (RECORD.size // 4,))
        return make_tensor(spec, buffer, 0, buffer)

    def _launch(self, launch: Callable[..., object], *args: Any) -> None:
        with self._recorder.lock:
            self.unread = True
            super()._launch(launch, *args)

    def _take(self) -> bytes | None:
        if not self.unread:
            return None
        queue, buffer = self._device.queue, self._argument._data
        with self._recorder.lock:
            record = bytes(self._recorder.read(buffer, 0, RECORD.size))
            if any(record):
                queue.write_buffer(buffer, 0, bytes(RECORD.size))
            self.unread = False
        return record
