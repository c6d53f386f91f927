"""The log of bad indices on CUDA.

After the record, the log holds the address of a flag in host memory, which the kernel that claims
the log raises. So finding that all is well takes no transfer, whichever stream or graph ran the
kernel. Kernels get the log as a plain address: as a tensor, it would make their streams take turns.
"""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cuda.libraries import checked
from numrpy.backends.gpu.index_log import RECORD, IndexLog
from numrpy.backends.gpu.kernel import Port

if TYPE_CHECKING:
    from numrpy.backends.cuda.runtime import CudaRuntime

__all__: list[str] = []


class CudaIndexLog(IndexLog):
    port = Port("log", dt.uint64, "immediate")

    def __init__(self, runtime: CudaRuntime) -> None:
        super().__init__()
        self._runtime = runtime

    def _allocate(self) -> np.uint64:
        driver = self._runtime.driver
        with self._runtime.activated():
            flag = checked(driver.cuMemHostAlloc(4, driver.CU_MEMHOSTALLOC_DEVICEMAP))
            self._flag = ctypes.c_uint32.from_address(int(flag))
            self._flag.value = 0
            mapped = int(checked(driver.cuMemHostGetDevicePointer(flag, 0)))
            self._empty = np.frombuffer(bytes(RECORD.size) + mapped.to_bytes(8, "little"), np.uint8)
            self._memory = checked(driver.cuMemAlloc(self._empty.size))
            self._clear()
        return np.uint64(int(self._memory))

    def _clear(self) -> None:
        driver = self._runtime.driver
        checked(driver.cuMemcpyHtoD(self._memory, self._empty.ctypes.data, self._empty.size))
        checked(driver.cuCtxSynchronize())  # other streams do not wait for the copy

    def _take(self) -> bytes | None:
        if not self._flag.value:
            return None
        record = np.empty(RECORD.size, np.uint8)
        with self._lock, self._runtime.activated():
            if not self._flag.value:  # another thread has taken it
                return None
            self._flag.value = 0
            copy = self._runtime.driver.cuMemcpyDtoH
            checked(copy(record.ctypes.data, self._memory, record.size))
            self._clear()
        return record.tobytes()
