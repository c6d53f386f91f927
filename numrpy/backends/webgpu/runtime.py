"""One WebGPU device: its memory, its transfers and its launches."""

import struct
from functools import lru_cache, partial
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu import transfer
from numrpy.backends.gpu.kernel import GpuRuntime, Kernel
from numrpy.backends.webgpu import adapters, compiler, memory, windows
from numrpy.backends.webgpu.index_log import WebGpuIndexLog
from numrpy.backends.webgpu.recorder import Recorder
from numrpy.backends.webgpu.recording import WebGpuRecording
from numrpy.core.device import Device
from numrpy.core.op import Launch
from numrpy.core.recording import current, recording_on, refuse_host_read
from numrpy.core.runtime import Array
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, make_tensor
from numrpy.errors import OutOfMemoryError, ShapeError

__all__: list[str] = []

_MAX_ELEMENTS = 2**32 - 2**26  # kernels count in u32, and round up to whole groups
_MAX_BUFFER_BYTES = 1 << 38  # some drivers state no limit
_TRANSFER_BYTES = 64 << 20  # at a time, which bounds the staging memory


class WebGpuRuntime(GpuRuntime):
    """A tensor's storage is a pooled buffer, and its data is that buffer."""

    index_log: WebGpuIndexLog

    def __init__(self, device: Device) -> None:
        import wgpu

        self._adapter = adapters.adapters()[device.index]
        self._device = adapters.request_device(self._adapter)
        wide = self._device.features.issuperset(adapters.WIDE_FEATURES)
        super().__init__(device, dt.DEFAULTS_64 if wide else dt.DEFAULTS_32)
        self.resident_groups = 1024 if adapters.is_hardware(self._adapter) else 16
        limits = self._device.limits
        buffer = min(limits["max-buffer-size"], _MAX_BUFFER_BYTES)
        binding = min(limits["max-storage-buffer-binding-size"], buffer, 2**31)
        self.max_tensor_bytes = buffer - buffer % windows.GRANULE
        self.max_binding_bytes = binding - binding % windows.GRANULE
        self._needs_windows = False  # until some buffer is larger than a binding
        self.max_bindings = min(limits["max-storage-buffers-per-shader-stage"], self.max_bindings)
        self._gpu_error = wgpu.GPUError
        self._pool = memory.Pool(self.stats)
        self.recorder = Recorder(self._device)
        self.index_log = WebGpuIndexLog(self, self._device, self.recorder)
        self._pipeline = lru_cache(4096)(partial(compiler.compile_pipeline, self._device))
        self._unsubmitted_bytes = 0
        self._marker = self._device.create_buffer(size=4, usage="COPY_SRC")

    def empty(self, spec: Spec) -> Tensor:
        limit = self.max_binding_bytes
        if spec.nbytes > limit:
            limit = self.max_tensor_bytes
            if spec.nbytes > limit:
                raise OutOfMemoryError(
                    f"{spec} takes {spec.nbytes:,} bytes, past this adapter's limit of "
                    f"{limit:,} for one buffer; split it or use another device"
                )
            self._needs_windows = True
        size = min(memory.size_class(spec.nbytes), limit)
        pool = recording.pool if current.get() and (recording := recording_on(self)) else self._pool
        storage = pool.reuse(size) or pool.lend(self._create_buffer(spec, size), size)
        return make_tensor(spec, storage, 0, storage.buffer)

    def _create_buffer(self, spec: Spec, size: int) -> Any:
        adapters.fork_guard.check()
        for is_retry in (False, True):
            if is_retry or self._pool.is_hoarding():
                self._pool.clear()
                self.recorder.forget_buffers()
                self._wait()
            try:
                return self._device.create_buffer(size=size, usage="STORAGE|COPY_SRC|COPY_DST")
            except self._gpu_error:  # wgpu reports lack of memory as a validation error
                continue
        raise transfer.out_of_memory(spec)

    def view(self, base: Tensor, spec: Spec, offset: int) -> Tensor:
        return make_tensor(spec, base._storage, offset, base._data)

    def address(self, tensor: Tensor) -> tuple[object, int]:
        return tensor._storage, tensor._offset

    def upload(self, array: Array) -> Tensor:
        spec, data = transfer.host_bytes(self, array)
        tensor = self.empty(spec)
        with self.recorder.lock:
            # A write goes ahead of recorded work, which may still use this buffer's last contents.
            self.recorder.flush()
            for start in range(0, data.size, _TRANSFER_BYTES):
                piece = data[start : start + _TRANSFER_BYTES]
                if piece.size % 4:
                    piece = np.concatenate([piece, np.zeros(-piece.size % 4, np.uint8)])
                self._device.queue.write_buffer(tensor._data, start, piece)
            self._unsubmitted_bytes += data.size
            if self._unsubmitted_bytes > _TRANSFER_BYTES:
                self._wait()  # wgpu keeps its staging copies until then
        self.stats.bytes_from_host += data.size
        return tensor

    def to_host(self, tensor: Tensor) -> Array:
        spec = tensor._spec
        refuse_host_read(spec)
        data = np.empty(spec.nbytes, np.uint8)
        for start in range(0, data.size, _TRANSFER_BYTES):
            piece = data[start : start + _TRANSFER_BYTES]
            skip = (tensor._offset + start) % 4
            words = self._read(tensor._data, tensor._offset + start - skip, skip + piece.size)
            piece[:] = np.frombuffer(words, np.uint8, piece.size, skip)
        self.stats.bytes_to_host += data.size
        self.index_log.raise_pending()
        return transfer.host_view(spec, data)

    def _read(self, buffer: Any, start: int, nbytes: int) -> Any:
        self._unsubmitted_bytes = 0
        return self.recorder.read(buffer, start, layout.round_up(nbytes, 4))

    def _wait(self) -> None:
        self._read(self._marker, 0, 4)

    def synchronize(self) -> None:
        self._wait()
        self.index_log.raise_pending()

    def create_recording(self) -> WebGpuRecording:
        return WebGpuRecording(self)

    def describe(self) -> dict[str, str]:
        info = self._adapter.info
        kind = "hardware" if adapters.is_hardware(self._adapter) else "software"
        return {
            "name": f"{info['device']} ({kind}, {info['backend_type']}, {info['description']})",
            "64-bit dtypes": "yes" if self.supports(dt.float64) else "no",
            "largest tensor": f"{self.max_tensor_bytes / 2**20:,.0f} MiB",
            "largest binding": f"{self.max_binding_bytes / 2**20:,.0f} MiB",
        }

    def lanes(self, itemsize: int) -> int:
        return 4 if itemsize <= 4 else 1

    def check_index_range(self, op: str, count: int) -> None:
        if count > _MAX_ELEMENTS:
            raise ShapeError(
                f"{op}: {count:,} elements are past WebGPU's limit of {_MAX_ELEMENTS:,} for one "
                "result; work on fewer at a time"
            )

    def prepare(self, kernel: Kernel) -> Launch:
        adapters.fork_guard.check()
        program, ports = kernel.program(), kernel.ports
        plain = self._pipeline(program, False)
        codes = "".join(
            f"{4 * compiler.parameter_words(port)}s" if port.access == "immediate" else "I"
            for port in ports
        )
        pack = struct.Struct(f"<4x{codes}").pack  # after `params.zero`
        values = [value % 2**32 for value in kernel.values().values()]
        fixed = struct.pack(f"<{len(values)}I", *values)
        fixed += bytes(-(struct.calcsize(f"<4x{codes}") + len(fixed)) % 16)
        sizes = [0 if port.access == "immediate" else port.dtype.itemsize for port in ports]
        tensors = [place for place, size in enumerate(sizes) if size]
        written = [index for index, place in enumerate(tensors) if ports[place].writes]
        width = compiler.GRID_WIDTH
        grid = (min(kernel.groups, width), layout.ceil_div(kernel.groups, width))
        dispatch, stats = self.recorder.dispatch, self.stats

        def narrow(args: tuple[Any, ...], buffers: list[Any], changing: list[Any]) -> None:
            """Replace each buffer that is too large by a window, and count offsets from there."""
            limit = self.max_binding_bytes
            for index, place in enumerate(tensors):
                if buffers[index].size > limit:
                    window = buffers[index] = windows.window_of(program.file, args[place], limit)
                    changing[place] -= window.start // sizes[place]

        def launch(*args: Any) -> None:
            buffers, changing = [], []
            for arg, size in zip(args, sizes, strict=True):
                if size:
                    buffers.append(arg._data)
                    changing.append(arg._offset // size)
                else:
                    changing.append(arg.tobytes())
            pipeline = plain
            for index in written:
                if buffers.count(buffers[index]) > 1:
                    pipeline = self._pipeline(program, True)
            if self._needs_windows:
                narrow(args, buffers, changing)
            stats.launches += 1
            if current.get() and (recording := recording_on(self)):
                recording.add(ports, args, pipeline, buffers, pack(*changing) + fixed, grid)
            else:
                dispatch(pipeline, buffers, pack(*changing) + fixed, grid)

        return launch
