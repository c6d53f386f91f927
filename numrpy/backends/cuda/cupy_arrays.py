"""Tensors as CuPy arrays and back, without copies, for calls into CUDA's libraries.

with library_call("inv", x.runtime) as cupy:
    return from_cupy(x.runtime, cupy.linalg.inv(as_cupy(x)))
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.cuda import libraries, memory
from numrpy.core.spec import ALIGNMENT, make_spec
from numrpy.core.tensor import Tensor, make_tensor
from numrpy.errors import DeviceUnavailableError, NumrpyError, OutOfMemoryError

__all__: list[str] = []


@contextmanager
def library_call(op: str, runtime: Any) -> Iterator[Any]:
    """Gives CuPy, on the runtime's device, and turns its failures into ours. Counts one launch."""
    with runtime.activated():
        try:
            yield runtime.cupy
        except NumrpyError:
            raise
        except MemoryError as error:
            raise OutOfMemoryError(f"{op}: {error}; free other tensors") from None
        except ImportError as error:
            reason = str(error).strip().splitlines()[0]
            raise DeviceUnavailableError(
                f"{op} needs a CUDA library ({reason}); {libraries.INSTALL_ADVICE}"
            ) from None
        except RuntimeError as error:  # the base of each library's own error
            if "ALLOC_FAILED" in str(error):
                raise OutOfMemoryError(f"{op}: {error}; free other tensors") from None
            raise DeviceUnavailableError(f"{op}: a CUDA library failed with {error}") from error
    runtime.stats.launches += 1


def pointer(x: Tensor, *, writes: bool = False) -> int:
    """The first element's address, once the current stream is in line for the memory."""
    runtime: Any = x.runtime
    stream = runtime.current_stream()
    if x._storage.sole_user is not stream:
        x._storage.share_with(stream, writes)
    return x._data  # type: ignore[no-any-return]


def as_cupy(x: Tensor, *, writes: bool = False) -> Any:
    """An array in the memory of `x`, for work on the current stream. It keeps `x` alive."""
    runtime: Any = x.runtime
    cupy = runtime.cupy
    if not x.size:
        return cupy.empty(x.shape, x.dtype)
    start = pointer(x, writes=writes) - x._offset
    block = cupy.cuda.UnownedMemory(start, x._offset + x._spec.span[1], x, runtime.device.index)
    strides = None if x.is_contiguous() else x.strides
    return cupy.ndarray(x.shape, x.dtype, cupy.cuda.MemoryPointer(block, x._offset), strides)


def from_cupy(runtime: Any, array: Any) -> Tensor:
    """Take over an array that CuPy has just made on the current stream, with its strides.

    A view of a tensor is copied. Do not take over two views of one array.
    """
    cuda, dtype = runtime.cupy.cuda, dt.as_dtype("asarray", array.dtype)
    if not array.size:
        return runtime.empty(make_spec(runtime, dtype, array.shape))  # type: ignore[no-any-return]
    if isinstance(array.data.mem, cuda.UnownedMemory):
        array = array.copy()
    block, first = array.data.mem, array.data.ptr
    steps = tuple(stride // dtype.itemsize for stride in array.strides)
    strides = None if array.flags.c_contiguous else steps
    spec = make_spec(runtime, dtype, array.shape, strides, aligned=first % ALIGNMENT == 0)
    nbytes = array.nbytes if array.base is None else block.size
    stream = runtime.current_stream()
    storage = memory.Storage(cuda.MemoryPointer(block, 0), nbytes, stream, runtime.stats)
    return make_tensor(spec, storage, first - block.ptr, first)
