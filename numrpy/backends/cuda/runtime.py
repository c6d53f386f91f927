"""One CUDA device: its memory, its streams and its compiled kernels."""

import functools
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from numrpy.backends.cuda import compiler, launch, libraries, memory
from numrpy.backends.cuda.index_log import CudaIndexLog
from numrpy.backends.cuda.libraries import checked, fork_guard
from numrpy.backends.cuda.recording import CudaRecording
from numrpy.backends.gpu import transfer
from numrpy.backends.gpu.kernel import GpuRuntime, Kernel, Program
from numrpy.core.device import Device
from numrpy.core.dlpack import ExchangeError
from numrpy.core.locks import lasting_lock
from numrpy.core.op import Launch
from numrpy.core.recording import recording_on, refuse_host_read
from numrpy.core.runtime import Array, Queue
from numrpy.core.spec import ALIGNMENT, Spec, make_spec
from numrpy.core.tensor import Tensor, make_tensor
from numrpy.errors import DeviceUnavailableError

__all__: list[str] = []

_LEGACY_STREAM = 1  # CUDA's own handle for the stream that CuPy calls 0


def _generation(capability: int) -> int:
    """The newest instructions that kernels may use: the card's, or those of NUMRPY_CUDA_ARCH."""
    if capability < libraries.OLDEST_GENERATION:
        raise DeviceUnavailableError(
            f"this card is sm_{capability}, and cuda needs sm_{libraries.OLDEST_GENERATION} or "
            "later; use the device 'webgpu' to run on it"
        )
    setting = os.environ.get("NUMRPY_CUDA_ARCH")
    if setting and setting not in ("80", "89"):
        raise DeviceUnavailableError(f"NUMRPY_CUDA_ARCH must be 80 or 89, not {setting!r}")
    return min(int(setting), capability) if setting else capability


class CudaRuntime(GpuRuntime):
    """A tensor's storage is a block of CuPy's pool, and its data is its first element's address."""

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.cupy, self.driver = libraries.load("cupy"), libraries.load("cuda.bindings.driver")
        self._properties = self.cupy.cuda.runtime.getDeviceProperties(device.index)
        self.capability = 10 * self._properties["major"] + self._properties["minor"]
        self.generation = _generation(self.capability)
        self._nvrtc = compiler.nvrtc_version()
        self.processors = self._properties["multiProcessorCount"]
        self.resident_groups = 8 * self.processors
        handle = checked(self.driver.cuDeviceGet(device.index))
        self._context = checked(self.driver.cuDevicePrimaryCtxRetain(handle))
        self.context_address = int(self._context)
        self.current_context = self.cupy.cuda.driver.ctxGetCurrent
        self._allocate = self.cupy.cuda.alloc
        self.current_stream = self.cupy.cuda.get_current_stream
        self.per_thread = threading.local()  # library handles
        self.index_log = CudaIndexLog(self)
        self.idle_streams: list[Any] = []
        self.capturing = lasting_lock()  # waiting for the device would end a capture
        self._modules: dict[tuple[Program, int, int], tuple[Any, Any]] = {}

    def is_current(self) -> bool:
        return not fork_guard.forked and self.current_context() == self.context_address

    @contextmanager
    def activated(self) -> Iterator[None]:
        """Make this the thread's CUDA device, and afterwards give another one back its place."""
        fork_guard.check()
        previous = self.current_context()
        checked(self.driver.cuCtxSetCurrent(self._context))
        try:
            yield
        except self.cupy.cuda.runtime.CUDARuntimeError as error:
            raise DeviceUnavailableError(
                f"{self.device} failed with {error}; if that persists, restart the process"
            ) from None
        finally:
            if previous:
                self.cupy.cuda.driver.ctxSetCurrent(previous)

    def empty(self, spec: Spec) -> Tensor:
        if not self.is_current():
            with self.activated():
                return self.empty(spec)
        return self.empty_on(self.current_stream(), spec)

    def empty_on(self, stream: Any, spec: Spec) -> Tensor:
        """`empty`, for a caller that knows the device to be current, and its stream."""
        try:
            block = self._allocate(spec.nbytes)  # the pool empties itself before it gives up
        except (MemoryError, OverflowError):
            raise transfer.out_of_memory(spec) from None
        storage = memory.Storage(block, spec.nbytes, stream, self.stats)
        return make_tensor(spec, storage, 0, storage.address)

    def view(self, base: Tensor, spec: Spec, offset: int) -> Tensor:
        return make_tensor(spec, base._storage, offset, base._storage.address + offset)

    def address(self, tensor: Tensor) -> tuple[object, int]:
        return self, tensor._data

    def upload(self, array: Array) -> Tensor:
        spec, data = transfer.host_bytes(self, array)
        tensor = self.empty(spec)
        with self.activated():
            stream = self.current_stream()
            tensor._storage.memory.copy_from_host_async(data.ctypes.data, data.size, stream)
            # From ordinary memory the call returns with the bytes already taken; from pinned, not.
            if data.size and self.cupy.cuda.runtime.pointerGetAttributes(data.ctypes.data).type:
                stream.synchronize()
        self.stats.bytes_from_host += data.size
        return tensor

    def to_host(self, tensor: Tensor) -> Array:
        refuse_host_read(tensor._spec)
        data = np.empty(tensor.nbytes, np.uint8)
        with self.activated():
            stream = self.current_stream()
            tensor._storage.share_with(stream, False)
            source = (
                tensor._storage.memory + tensor._offset if data.size else tensor._storage.memory
            )
            source.copy_to_host_async(data.ctypes.data, data.size, stream)
            stream.synchronize()
        self.stats.bytes_to_host += data.size
        self.index_log.raise_pending()
        return transfer.host_view(tensor._spec, data)

    def stream_handle(self) -> int:
        with self.activated():
            return self.current_stream().ptr or _LEGACY_STREAM

    def wait_for_handle(self, handle: int) -> None:
        """Hold this thread's later work until what another library's stream has queued is done."""
        with self.activated():
            event = self.cupy.cuda.Event(disable_timing=True)
            self.cupy.cuda.runtime.eventRecord(event.ptr, handle)
            self.current_stream().wait_event(event)

    def index_holding(self, address: int) -> int:
        """Which CUDA device an address belongs to."""
        with self.activated():
            attributes = self.cupy.cuda.runtime.pointerGetAttributes(address)
        if not attributes.type:
            raise ExchangeError(f"asarray: the address {address:#x} is not in CUDA's memory")
        return int(attributes.device)

    def borrow(self, addresses: Array) -> Tensor:
        """A tensor in the device memory that an unreadable array lays out and keeps alive."""
        dtype, shape, first = addresses.dtype, addresses.shape, addresses.ctypes.data
        if not addresses.size:
            return self.empty(make_spec(self, dtype, shape))
        steps = tuple(stride // dtype.itemsize for stride in addresses.strides)
        spec = make_spec(
            self,
            dtype,
            shape,
            None if addresses.flags.c_contiguous else steps,
            aligned=first % ALIGNMENT == 0,
            readonly=not addresses.flags.writeable,
        )
        # Views judge their alignment by their offset, so the storage starts on a boundary.
        start, end = (first + spec.span[0]) // ALIGNMENT * ALIGNMENT, first + spec.span[1]
        cuda = self.cupy.cuda
        with self.activated():
            block = cuda.UnownedMemory(start, end - start, addresses, self.device.index)
            storage = memory.BorrowedStorage(cuda.MemoryPointer(block, 0), self.current_stream())
        return make_tensor(spec, storage, first - start, first)

    def is_private(self, tensor: Tensor) -> bool:
        return not isinstance(tensor._storage, memory.BorrowedStorage)

    def lend(self, tensor: Tensor, handle: int | None, *, stays: bool = True) -> None:
        storage = tensor._storage
        if not stays or handle != (storage.home.ptr or _LEGACY_STREAM):
            storage.lent = True
        if handle is None:
            return
        with self.activated():
            for user in storage.users:  # readers too, since the borrower may write
                if handle != (user.ptr or _LEGACY_STREAM):
                    event = user.record()
                    self.cupy.cuda.runtime.streamWaitEvent(handle, event.ptr)

    def synchronize(self) -> None:
        if recording_on(self):
            return
        with self.capturing, self.activated():
            self.cupy.cuda.runtime.deviceSynchronize()
        self.index_log.raise_pending()

    def create_queue(self) -> Queue:
        return _CudaQueue(self)

    def create_recording(self) -> CudaRecording:
        return CudaRecording(self)

    @functools.cached_property
    def capture_stream(self) -> Any:
        return self.cupy.cuda.Stream(non_blocking=True)

    def lend_stream(self) -> Any:
        """Streams are reused, never destroyed: blocks remember them, and each has its own pool."""
        try:
            return self.idle_streams.pop()
        except IndexError:
            with self.activated():
                return self.cupy.cuda.Stream(non_blocking=True)

    def describe(self) -> dict[str, str]:
        return {
            "name": f"{self._properties['name'].decode()} (sm_{self.capability})",
            "memory": f"{self._properties['totalGlobalMem'] / 2**30:.0f} GiB",
            "library": f"CuPy {self.cupy.__version__}, NVRTC {self._nvrtc[0]}.{self._nvrtc[1]}",
            "FP8 products": {90: "wgmma", 80: "mma.sync in float16"}.get(
                self.generation if self.generation >= 89 else 80, "mma.sync"
            ),
        }

    def lanes(self, itemsize: int) -> int:
        return min(16 // itemsize, 8)

    def _load(self, program: Program, generation: int, shared_bytes: int) -> tuple[Any, Any]:
        cubin = compiler.compile_program(program, self.capability, generation)
        with self.activated():
            module = self.cupy.cuda.function.Module()
            module.load(cubin)
            function = self.driver.CUfunction(module.get_function(program.file).ptr)
            if shared_bytes:  # however few, since the kernel's own arrays share the default limit
                limit = (
                    self.driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                )
                checked(self.driver.cuFuncSetAttribute(function, limit, shared_bytes))
        return function, module

    def prepare(self, kernel: Kernel) -> Launch:
        key = (kernel.program(), self.generation, kernel.shared_bytes)
        # Of two threads that load one kernel, both must use the module that stays loaded.
        function, _ = self._modules.get(key) or self._modules.setdefault(key, self._load(*key))
        return launch.launcher(self, kernel, function)


class _CudaQueue(Queue):
    runtime: CudaRuntime

    def __init__(self, runtime: CudaRuntime) -> None:
        super().__init__(runtime)
        self.stream = runtime.lend_stream()
        weakref.finalize(self, runtime.idle_streams.append, self.stream)

    def _target(self) -> Any:
        """A graph holds its launches in one line, whatever their streams."""
        return self.runtime.capture_stream if recording_on(self.runtime) else self.stream

    def enter(self) -> None:
        with self.runtime.activated():
            self._target().__enter__()

    def exit(self) -> None:
        with self.runtime.activated():
            self._target().__exit__(None, None, None)

    def wait(self, other: "_CudaQueue") -> None:
        with other.runtime.activated():
            memory.wait(self.stream, other.stream)

    def synchronize(self) -> None:
        with self.runtime.activated():
            self.stream.synchronize()
        self.runtime.index_log.raise_pending()
