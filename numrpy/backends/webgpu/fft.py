"""Fourier transforms, one axis at a time.

An inverse is the conjugate of the forward transform of the conjugate. A length with a prime factor
past the butterflies' becomes a convolution with a chirp, of a smooth length (Bluestein's method).
"""

from numrpy import dtypes as dt
from numrpy.backends.webgpu import fft_tables as tables
from numrpy.backends.webgpu.fft_passes import Ends, plan_lines, resized
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.fft.ops import scale_of
from numrpy.layout import Shape

__all__: list[str] = []


def _along(x: Tensor, axis: int, norm: str, ends: Ends) -> Tensor:
    n, runtime, dtype = ends.length, x.runtime, dt.complex_dtype(x.dtype)
    result_dtype = dt.real_dtype(dtype) if ends.mirrored else dtype
    out = resized(x._spec, result_dtype, axis, n // 2 + 1 if ends.halved else n)
    if not out.size:
        return runtime.empty(out)
    scale, sign = scale_of((n,), norm, inverse=ends.conjugates), -1 if ends.conjugates else 1
    if tables.is_smooth(n):
        return plan_lines(x._spec, out, axis, n, ends)(x, complex(scale, sign * scale))

    size = tables.convolution_length(n)
    spectrum = resized(x._spec, dtype, axis, size)
    into = ends._replace(chirped=True, filtered=True, halved=False)
    forward = plan_lines(x._spec, spectrum, axis, size, into)
    back = plan_lines(spectrum, out, axis, size, Ends(n, filtered=True, halved=ends.halved))
    chirp = tables.chirp(runtime, dtype, n)
    # The first leaves the conjugate of the product, so that the second, too, runs forward.
    return back(
        forward(x, 1 - 1j, chirp=chirp.samples, weights=chirp.weights),
        complex(scale, -sign * scale),
        weights=chirp.samples,
    )


def _over(x: Tensor, axes: range, norm: str, *, inverse: bool) -> Tensor:
    for axis in reversed(axes):
        x = _along(x, axis, norm, Ends(x.shape[axis], conjugates=inverse))
    return x


@driver("_fft", "webgpu")
def complex_to_complex(x: Tensor, *, lengths: Shape, norm: str, inverse: bool) -> Tensor:
    return _over(x, range(x.ndim - len(lengths), x.ndim), norm, inverse=inverse)


@driver("fft.rfftn", "webgpu")
def real_to_complex(x: Tensor, *, lengths: Shape, norm: str) -> Tensor:
    last, ends = x.ndim - 1, Ends(lengths[-1], halved=True)
    return _over(
        _along(x, last, norm, ends), range(x.ndim - len(lengths), last), norm, inverse=False
    )


@driver("fft.irfftn", "webgpu")
def complex_to_real(x: Tensor, *, lengths: Shape, norm: str) -> Tensor:
    last, ends = x.ndim - 1, Ends(lengths[-1], conjugates=True, mirrored=True)
    return _along(
        _over(x, range(x.ndim - len(lengths), last), norm, inverse=True), last, norm, ends
    )
