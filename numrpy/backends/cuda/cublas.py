"""Products through cuBLAS: floats, summed in at least `float32` and never TF32, and `int8`."""

import itertools
import weakref
from ctypes import byref, c_int, c_longlong, c_void_p
from operator import mul
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cuda import libraries
from numrpy.backends.cuda.cupy_arrays import pointer
from numrpy.backends.gpu.matmul import plan_matmul
from numrpy.backends.gpu.product import Matrices, Staging
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.ops.matmul import product_of

__all__: list[str] = []

# Values of cuBLAS's enumerations.
_DATA_TYPES = {
    dt.float32: 0,
    dt.float64: 1,
    dt.float16: 2,
    dt.int8: 3,
    dt.complex64: 4,
    dt.complex128: 5,
    dt.int32: 10,
    dt.bfloat16: 14,
}
_COMPUTE_32F, _COMPUTE_64F, _COMPUTE_32I = 68, 70, 72
_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
_DEFAULT_ALGORITHM = -1
_ALLOCATION_FAILED = 3
_MAX_INT = 2**31 - 1
_MAX_INT8_TERMS = 2**17 - 1  # more might overflow, and cuBLAS does not promise to wrap


_MATRIX = (c_void_p, c_int, c_int, c_longlong)  # address, type, leading dimension, batch stride
_SIGNATURES = {
    "cublasCreate_v2": (c_void_p,),
    "cublasDestroy_v2": (c_void_p,),
    "cublasSetMathMode": (c_void_p, c_int),
    "cublasSetStream_v2": (c_void_p, c_void_p),
    "cublasGemmStridedBatchedEx": (
        *(c_void_p, *[c_int] * 5, c_void_p, *_MATRIX, *_MATRIX),
        *(c_void_p, *_MATRIX, *[c_int] * 3),
    ),
}
_library = libraries.Library("cuBLAS", "matmul", _SIGNATURES, _ALLOCATION_FAILED)


class _Handle:
    """One for each thread. It is our own, so that nobody else can change its math mode."""

    def __init__(self) -> None:
        self.pointer, self._stream = c_void_p(), None
        _library.call("cublasCreate_v2", byref(self.pointer))
        _library.call("cublasSetMathMode", self.pointer, _DISALLOW_REDUCED_PRECISION_REDUCTION)
        weakref.finalize(self, _destroy, self.pointer).atexit = False

    def use(self, stream: Any) -> None:
        if stream is not self._stream:
            _library.call("cublasSetStream_v2", self.pointer, stream.ptr)
            self._stream = stream


def _destroy(handle: c_void_p) -> None:
    if not libraries.fork_guard.forked:
        _library.functions.cublasDestroy_v2(handle)


def _as_column_major(rows: int, columns: int, row: int, column: int) -> tuple[bool, int] | None:
    """For the transpose of a matrix with these strides: cuBLAS's flag and leading dimension."""
    for flag, count, step, lines, pitch in (
        (False, columns, column, rows, row),
        (True, rows, row, columns, column),
    ):
        if (count == 1 or step == 1) and (lines == 1 or count <= pitch <= _MAX_INT):
            return flag, count if lines == 1 else pitch
    return None


def _is_readable(spec: Spec) -> bool:
    shape, strides = (1, *spec.shape)[-2:], (0, *spec.strides)[-2:]
    return min(spec.strides) >= 0 and _as_column_major(*shape, *strides) is not None


def _staging(spec: Spec, dtype: dt.DType) -> Staging | None:
    if spec.dtype == dtype and _is_readable(spec):
        return None
    return Staging(spec, dtype, -2 if spec.ndim > 1 and spec.strides[-2] == 1 else -1)


@planner("matmul", "cuda", dtypes=dt.FLOATS + dt.COMPLEX)
def plan_gemm(call: Call) -> Launch:
    dtypes, operand = {x.dtype for x in call.operands}, call.result.dtype
    if dtypes <= set(dt.FP8):
        operand = dt.float16  # exactly, and that keeps it on the tensor cores
    elif len(dtypes) == 1:
        operand = dtypes.pop()  # for a caller that wants the float32 sums of 16-bit operands
    return _plan_staged(call, [_staging(spec, operand) for spec in call.operands])


@planner("matmul", "cuda", dtypes=[dt.int8])
def plan_int8(call: Call) -> Launch:
    """Tensor cores take sizes that are multiples of 4, with K contiguous in both operands."""
    (a, b), product = call.operands, product_of("matmul", *call.operands)
    m, k, n = product.m, product.k, product.n
    is_suited = min(m, k, n) >= 16 and k % 4 == n % 4 == 0 and k <= _MAX_INT8_TERMS
    if not is_suited or (a.dtype, b.dtype, call.result.dtype) != (dt.int8, dt.int8, dt.int32):
        return plan_matmul(call)

    def staging(x: Spec, axis: int) -> Staging | None:
        *others, step = (*x.strides[:-2], x.strides[-3 - axis], x.strides[axis])
        fits = x.aligned and step == 1 and _is_readable(x) and not any(s % 16 for s in others)
        return None if fits else Staging(x, dt.int8, axis)

    return _plan_staged(call, [staging(a, -1), staging(b, -2)])


def _plan_staged(call: Call, stagings: list[Staging | None]) -> Launch:
    runtime, result = call.runtime, call.result.dtype
    specs = [
        staged.spec if staged else x for staged, x in zip(stagings, call.operands, strict=True)
    ]
    matrices = Matrices.of(call, *specs)
    m, k, n, batch = matrices.m, matrices.k, matrices.n, matrices.batch
    a_form = _as_column_major(m, k, *matrices.strides["a"])
    b_form = _as_column_major(k, n, *matrices.strides["b"])
    if k == 0 or max(m, k, n, *batch.shape) > _MAX_INT or a_form is None or b_form is None:
        return plan_matmul(call)

    # One call covers the longest batch axis; any others are looped over.
    longest = max(range(len(batch.shape)), key=batch.shape.__getitem__)
    ranges = [range(1 if axis == longest else size) for axis, size in enumerate(batch.shape)]
    one, zero = (np.array(value, dt.working_dtype(result)) for value in (1, 0))
    compute = _COMPUTE_64F if result in dt.WIDE else _COMPUTE_32F
    compute = _COMPUTE_32I if result == dt.int32 else compute

    offsets, types, steps = [], [], []
    for name, spec in (("b", specs[1]), ("a", specs[0]), ("out", call.result)):
        apart = [step * spec.dtype.itemsize for step in batch.strides[name]]
        offsets.append([sum(map(mul, place, apart)) for place in itertools.product(*ranges)])
        types.append(_DATA_TYPES[spec.dtype])
        steps.append(batch.strides[name][longest])
    # cuBLAS is column-major, so it computes out.T = b.T @ a.T.
    of_b, of_a, of_out = zip(types, (b_form[1], a_form[1], n), steps, strict=True)
    sizes = (b_form[0], a_form[0], n, m, k, one.ctypes.data_as(c_void_p))
    middle = (*of_a, zero.ctypes.data_as(c_void_p))
    last = (*of_out, batch.shape[longest], compute, _DEFAULT_ALGORITHM)
    starts, (stage_a, stage_b) = list(zip(*offsets, strict=True)), stagings

    def launch(out: Tensor, a: Tensor, b: Tensor) -> None:
        if not runtime.is_current():
            with runtime.activated():
                return launch(out, a, b)
        a, b = stage_a(a) if stage_a else a, stage_b(b) if stage_b else b
        if not hasattr(runtime.per_thread, "cublas"):
            runtime.per_thread.cublas = _Handle()
        handle = runtime.per_thread.cublas
        handle.use(runtime.current_stream())
        at_a, at_b, at_out = pointer(a), pointer(b), pointer(out, writes=True)
        for in_b, in_a, in_out in starts:
            matrices = (at_b + in_b, *of_b, at_a + in_a, *middle, at_out + in_out)
            _library.call("cublasGemmStridedBatchedEx", handle.pointer, *sizes, *matrices, *last)
        runtime.stats.launches += len(starts)
        return None

    return launch
