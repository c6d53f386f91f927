"""From NumPy's `n`, `s`, `axes` and `norm` to calls of the ops over last axes."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.fft import ops
from numrpy.layout import Shape
from numrpy.ops.casting import astype
from numrpy.ops.joining import section
from numrpy.ops.padding import pad
from numrpy.ops.views import moveaxis

__all__: list[str] = []

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Sizes: TypeAlias = Sequence[int] | None

_NORMS = ("backward", "ortho", "forward")


def checked_norm(op: str, norm: Any) -> str:
    if norm is not None and not (isinstance(norm, str) and norm in _NORMS):
        raise InvalidValueError(f"{op}: norm must be None or one of {_NORMS}, not {norm!r}")
    return norm or "backward"


def opposite_norm(op: str, norm: Any) -> str:
    """The one that scales a transform as `norm` scales one in the other direction."""
    return _NORMS[-1 - _NORMS.index(checked_norm(op, norm))]


def one_length(op: str, n: Any) -> Sizes:
    if n is None:
        return None
    if (length := layout.as_int(op, "n", n)) < 1:
        raise ShapeError(f"{op}: n is {length}, but a transform needs at least 1 point")
    return (length,)


def _inexact(op: str, value: Any) -> Tensor:
    x = as_tensor(op, value)
    dtype = dt.working_dtype(x.dtype) if dt.kind(x.dtype) in "fc" else x.runtime.defaults.real
    return x if x.dtype == dtype else astype(x, dtype)


def _axes_and_lengths(
    op: str, x: Tensor, s: Sizes, axes: Sizes, *, from_half: bool = False
) -> tuple[Shape, Shape]:
    given = None if s is None else layout.as_ints(op, "s", s)
    if axes is None:
        axes = range(-(x.ndim if given is None else len(given)), 0)
    chosen = [layout.normalize_axis(op, axis, x.ndim) for axis in layout.as_ints(op, "axis", axes)]
    lengths = [x.shape[axis] for axis in chosen]
    if given is not None:
        if len(given) != len(chosen):
            raise ShapeError(f"{op}: s={given} needs one length for each of the axes {chosen}")
        lengths = [own if n == -1 else n for n, own in zip(given, lengths, strict=True)]
    elif from_half and lengths:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if min(lengths, default=1) < 1:
        raise ShapeError(
            f"{op}: shape {x.shape} would be transformed over lengths {lengths}; each must be at "
            "least 1, so give other lengths or axes"
        )
    return tuple(chosen), tuple(lengths)


def _fitted(x: Tensor, axes: Shape, sizes: Shape) -> Tensor:
    """Cut short, or followed by zeros."""
    if tuple([x.shape[axis] for axis in axes]) == sizes:
        return x
    widths = [(0, 0)] * x.ndim
    for axis, size in zip(axes, sizes, strict=True):
        if size < x.shape[axis]:
            x = section(x, axis, 0, size)
        widths[axis] = (0, size - x.shape[axis])
    return pad(x, widths) if any(after for _, after in widths) else x


def _over(
    op: Callable[..., Tensor], x: Tensor, axes: Shape, lengths: Shape, **params: Any
) -> Tensor:
    x = _fitted(x, axes, ops.halved(lengths) if op is ops.complex_to_real else lengths)
    last = tuple(range(x.ndim - len(axes), x.ndim))
    if axes == last:
        return op(x, lengths=lengths, **params)
    return moveaxis(op(moveaxis(x, axes, last), lengths=lengths, **params), last, axes)


def _complex_over(x: Tensor, steps: Sequence[tuple[int, int]], norm: str, inverse: bool) -> Tensor:
    """Each step is an axis and a length. Their order matters only where an axis repeats."""
    groups = [sorted(steps)] if len(dict(steps)) == len(steps) else [[step] for step in steps]
    for group in filter(None, groups):
        x = _over(ops.complex_to_complex, x, *zip(*group, strict=True), norm=norm, inverse=inverse)
    return x


def complex_transform(op: str, a: Any, s: Sizes, axes: Sizes, norm: Any, inverse: bool) -> Tensor:
    x, norm = _inexact(op, a), checked_norm(op, norm)
    steps = list(zip(*_axes_and_lengths(op, x, s, axes), strict=True))
    if not steps:
        return astype(x, dt.complex_dtype(x.dtype))
    return _complex_over(x, steps[::-1], norm, inverse)


def _require_an_axis(op: str, x: Tensor, axes: Shape) -> None:
    if not axes:
        raise ShapeError(f"{op}: there is no axis to transform in shape {x.shape}; name one")


def real_transform(op: str, a: Any, s: Sizes, axes: Sizes, norm: Any) -> Tensor:
    x, norm = _inexact(op, a), checked_norm(op, norm)
    if x.dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(f"{op}: it takes real data, not {x.dtype}; use fft, or x.real")
    chosen, lengths = _axes_and_lengths(op, x, s, axes)
    _require_an_axis(op, x, chosen)
    if len(set(chosen)) == len(chosen):
        return _over(ops.real_to_complex, x, chosen, lengths, norm=norm)
    x = _over(ops.real_to_complex, x, chosen[-1:], lengths[-1:], norm=norm)
    return _complex_over(x, list(zip(chosen, lengths, strict=True))[-2::-1], norm, inverse=False)


def real_inverse(op: str, a: Any, s: Sizes, axes: Sizes, norm: Any) -> Tensor:
    x, norm = _inexact(op, a), checked_norm(op, norm)
    x = x if x.dtype in dt.COMPLEX else astype(x, dt.complex_dtype(x.dtype))
    chosen, lengths = _axes_and_lengths(op, x, s, axes, from_half=True)
    _require_an_axis(op, x, chosen)
    if len(set(chosen)) < len(chosen):
        x = _complex_over(x, list(zip(chosen, lengths, strict=True))[:-1], norm, inverse=True)
        chosen, lengths = chosen[-1:], lengths[-1:]
    return _over(ops.complex_to_real, x, chosen, lengths, norm=norm)
