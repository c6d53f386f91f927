"""A CUDA runtime without a GPU: the real planners run, and NVRTC compiles what they describe."""

import numpy as np

from numrpy.backends.cuda import compiler
from numrpy.backends.cuda.index_log import CudaIndexLog
from numrpy.backends.cuda.runtime import CudaRuntime
from numrpy.backends.gpu import transfer
from numrpy.backends.gpu.kernel import GpuRuntime
from numrpy.core.device import Device
from numrpy.core.tensor import make_tensor


class _Nothing:
    """In place of a tensor's memory."""


class _AbsentLog(CudaIndexLog):
    def _allocate(self):
        return np.uint64(0)


class CompileOnlyRuntime(GpuRuntime):
    """Its tensors have no memory and read as zeros, and its launches do nothing."""

    processors, resident_groups = 132, 8 * 132
    lanes = CudaRuntime.lanes

    def __init__(self, capability):
        super().__init__(Device("cuda", capability))
        self.capability = self.generation = capability
        self.cubins = {}
        self.index_log = _AbsentLog(self)

    def prepare(self, kernel):
        program = kernel.program()
        compiler.parameter_layout(kernel)
        if program not in self.cubins:
            self.cubins[program] = compiler.compile_program(
                program, self.capability, self.generation
            )
        return lambda *args: None

    def empty(self, spec):
        return make_tensor(spec, _Nothing(), 0, 0)

    def view(self, base, spec, offset):
        return make_tensor(spec, base._storage, offset, 0)

    def upload(self, array):
        return self.empty(transfer.host_bytes(self, array)[0])

    def to_host(self, tensor):
        return transfer.host_view(tensor._spec, np.zeros(tensor.nbytes, np.uint8))

    def address(self, tensor):
        return tensor._storage, tensor._offset

    def synchronize(self):
        pass

    def describe(self):
        return {"name": f"NVRTC for sm_{self.capability}"}
