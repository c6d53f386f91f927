"""Fourier transforms through cuFFT, which takes dense data over at most three axes."""

import math
from functools import lru_cache
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.cuda import cufft
from numrpy.backends.gpu.kernel import THREADS, Kernel, Port, Walk, needs_wide_index
from numrpy.core.op import Launch
from numrpy.core.routine import driver
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.fft import ops
from numrpy.fft.arguments import complex_transform
from numrpy.layout import Shape, ceil_div
from numrpy.ops.arithmetic import multiply
from numrpy.ops.casting import assign, copy
from numrpy.ops.views import reinterpret
from numrpy.scalar import codec

__all__: list[str] = []

_ROUNDS = 2  # elements for each thread of the copy


def _empty(x: Tensor, dtype: DType, shape: Shape) -> Tensor:
    return x.runtime.empty(make_spec(x.runtime, dtype, shape))


def _is_dense(x: Tensor) -> bool:
    return x._spec.contiguous and x._spec.aligned


def _scaled(x: Tensor, scale: float) -> Tensor:
    """In place and part by part, so that an infinity does not make its neighbour NaN."""
    if scale != 1:
        parts = reinterpret(x, dt.real_dtype(x.dtype))
        multiply(parts, scale, out=parts)
    return x


def _execute(out: Tensor, x: Tensor, lengths: Shape, *, inverse: bool = False) -> Tensor:
    count = math.prod(x.shape[: -len(lengths)])
    cufft.execute(out, x, tuple(n for n in lengths if n > 1), count, inverse=inverse)
    return out


def _outer_axes(x: Tensor, lengths: Shape, norm: str, *, inverse: bool) -> Tensor:
    """The transform over those of the axes that come before cuFFT's three."""
    if len(lengths) <= cufft.MAX_RANK:
        return x
    return complex_transform("fftn", x, None, range(-len(lengths), -cufft.MAX_RANK), norm, inverse)


@driver("_fft", "cuda")
def complex_to_complex(x: Tensor, *, lengths: Shape, norm: str, inverse: bool) -> Tensor:
    out, inner = _empty(x, dt.complex_dtype(x.dtype), x.shape), lengths[-cufft.MAX_RANK :]
    if not x.size:
        return out
    if max(inner) == 1:
        assign(out, x)
    else:
        ready = x if x.dtype == out.dtype and _is_dense(x) else assign(out, x)
        _scaled(
            _execute(out, ready, inner, inverse=inverse), ops.scale_of(inner, norm, inverse=inverse)
        )
    return _outer_axes(out, lengths, norm, inverse=inverse)


@driver("fft.rfftn", "cuda")
def real_to_complex(x: Tensor, *, lengths: Shape, norm: str) -> Tensor:
    if lengths[-1] == 1:
        return complex_to_complex(x, lengths=lengths, norm=norm, inverse=False)
    out, inner = (
        _empty(x, dt.complex_dtype(x.dtype), ops.halved(x.shape)),
        lengths[-cufft.MAX_RANK :],
    )
    if not x.size:
        return out
    _execute(out, x if _is_dense(x) else copy(x), inner)
    return _outer_axes(
        _scaled(out, ops.scale_of(inner, norm, inverse=False)), lengths, norm, inverse=False
    )


@lru_cache(256)
def _symmetric_copy(x: Spec, lengths: Shape) -> Launch:
    runtime: Any = x.runtime
    planes, rows = (1, 1, *lengths[:-1])[-2:]
    fields = {"count": x.size, "columns": x.shape[-1], "rows": rows, "planes": planes}
    kernel = Kernel(
        "fft_symmetric",
        [
            Port("out", x.dtype, writes=True),
            Port("x", x.dtype),
            Port("scale", dt.real_dtype(x.dtype), "immediate"),
        ],
        ceil_div(x.size, THREADS * _ROUNDS),
        {**fields, "middle": 0 if lengths[-1] % 2 else lengths[-1] // 2},
        {"walk": Walk.merged(x.shape, {"x": x.strides}, range(x.ndim))},
        slots={"real": codec.value_type(x.dtype), "rounds": _ROUNDS},
        wide=needs_wide_index(x),
    )
    return runtime.prepare(kernel)  # type: ignore[no-any-return]


def symmetric_copy(x: Tensor, lengths: Shape, scale: float) -> Tensor:
    """cuFFT overwrites a half spectrum, and needs it to be exactly that of some real data."""
    out = _empty(x, x.dtype, x.shape)
    _symmetric_copy(x._spec, lengths)(out, x, dt.real_dtype(x.dtype).type(scale))
    return out


@driver("fft.irfftn", "cuda")
def complex_to_real(x: Tensor, *, lengths: Shape, norm: str) -> Tensor:
    if lengths[-1] == 1:
        return copy(complex_to_complex(x, lengths=lengths, norm=norm, inverse=True).real)
    out = _empty(x, dt.real_dtype(x.dtype), (*x.shape[:-1], lengths[-1]))
    if not x.size:
        return out
    x, inner = _outer_axes(x, lengths, norm, inverse=True), lengths[-cufft.MAX_RANK :]
    return _execute(out, symmetric_copy(x, inner, ops.scale_of(inner, norm, inverse=True)), inner)
