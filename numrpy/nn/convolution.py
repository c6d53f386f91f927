"""Convolutions in one and two dimensions, and their transposes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.nn.correlation import Pair, Window, convolve, convolve_transposed
from numrpy.nn.promotion import in_common_dtype

__all__ = ["conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d"]

PerAxis: TypeAlias = int | Sequence[int]

_MAX_STEP = 1 << 16  # a stride or a dilation
_MAX_EXTENT = 1 << 30  # of a padded axis, whose coordinates are 32-bit on a GPU


class _Arguments:
    """Checked, and with one spatial axis taken as the second of two."""

    def __init__(self, op: str, rank: int, input: Any, weight: Any, bias: Any, groups: Any) -> None:
        self.op, self.rank = op, rank
        x, w, self.bias = in_common_dtype(op, (input, weight), bias)
        self.shapes = x.shape, w.shape
        if x.ndim not in (rank + 1, rank + 2) or w.ndim != rank + 2 or 0 in w.shape[2:]:
            raise self.refusal(
                f"they must be [batch, channels, {'length' if rank == 1 else 'height, width'}] "
                f"(the batch is optional) and {rank + 2} axes with a kernel that is not empty"
            )
        self.is_batched = x.ndim == rank + 2
        x = x if self.is_batched else x[None]
        self.x, self.w = (x[:, :, None], w[:, :, None]) if rank == 1 else (x, w)
        self.groups = layout.as_int(op, "groups", groups)
        if self.groups < 1 or w.shape[0] % self.groups:
            raise self.refusal(f"groups must be a positive divisor of {w.shape[0]}, not {groups}")

    def refusal(self, remedy: str) -> ShapeError:
        x, w = self.shapes
        return ShapeError(f"{self.op}: the input has shape {x} and the weight {w}; {remedy}")

    def pair(self, name: str, value: Any, least: int, most: int) -> Pair:
        values = layout.as_ints(self.op, name, value)
        if len(values) not in (1, self.rank) or not least <= min(values) <= max(values) <= most:
            raise InvalidValueError(
                f"{self.op}: {name} is {value!r}; give an integer from {least} to {most:,}, or one "
                "for each spatial axis"
            )
        return (least if self.rank == 1 else values[0], values[-1])

    def reach(self, dilation: Pair) -> Pair:
        """From a kernel's first tap to its last."""
        *_, height, width = self.w.shape
        return dilation[0] * (height - 1), dilation[1] * (width - 1)

    def check_channels(self, taken: int, given: int) -> None:
        if self.x.shape[1] != taken:
            raise self.refusal(f"with groups={self.groups}, the input must have {taken} channels")
        if self.bias is None:
            return
        if self.bias.shape != (given,):
            raise self.refusal(f"the bias must have shape {(given,)}, not {self.bias.shape}")
        if dt.kind(self.bias.dtype) == "c":
            raise UnsupportedDTypeError(
                f"{self.op}: the bias is {self.bias.dtype}; give a real one"
            )

    def check_sizes(self, size: Pair, padded: Sequence[int]) -> None:
        if min(size) < 1:
            raise self.refusal(
                f"the result would have the size {size[-self.rank :]}; check the padding, and that "
                "the dilated kernel fits"
            )
        if max(padded) > _MAX_EXTENT:
            raise self.refusal(
                f"a padded axis of {max(padded):,} is past {_MAX_EXTENT:,}; split it"
            )

    def shaped(self, result: Tensor) -> Tensor:
        result = result[:, :, 0] if self.rank == 1 else result
        return result if self.is_batched else result[0]


def _convolved(call: _Arguments, stride: Any, padding: Any, dilation: Any) -> Tensor:
    stride = call.pair("stride", stride, 1, _MAX_STEP)
    dilation = call.pair("dilation", dilation, 1, _MAX_STEP)
    call.check_channels(call.w.shape[1] * call.groups, call.w.shape[0])
    reach = call.reach(dilation)
    if not isinstance(padding, str):
        added = [2 * each for each in call.pair("padding", padding, 0, _MAX_EXTENT)]
    elif padding == "valid" or (padding == "same" and stride == (1, 1)):
        added = [0, 0] if padding == "valid" else [*reach]
    else:
        raise InvalidValueError(
            f"{call.op}: padding is {padding!r} and the stride {stride[-call.rank :]}; give "
            "integers, 'valid', or with a stride of 1 'same'"
        )
    padded = [call.x.shape[2 + axis] + added[axis] for axis in (0, 1)]
    height, width = ((padded[axis] - reach[axis] - 1) // stride[axis] + 1 for axis in (0, 1))
    call.check_sizes((height, width), padded)
    window = Window(stride, (added[0] // 2, added[1] // 2), dilation, call.groups)
    return call.shaped(convolve(call.x, call.w, call.bias, window=window, size=(height, width)))


def _transposed(call: _Arguments, stride: Any, padding: Any, extra: Any, dilation: Any) -> Tensor:
    stride = call.pair("stride", stride, 1, _MAX_STEP)
    dilation = call.pair("dilation", dilation, 1, _MAX_STEP)
    padding = call.pair("padding", padding, 0, _MAX_EXTENT)
    extra = call.pair("output_padding", extra, 0, _MAX_STEP)
    if any(extra[axis] >= max(stride[axis], dilation[axis]) for axis in (0, 1)):
        raise InvalidValueError(
            f"{call.op}: output_padding is {extra[-call.rank :]}; it must be less than the stride "
            "or the dilation"
        )
    call.check_channels(call.w.shape[0], call.w.shape[1] * call.groups)
    reach = call.reach(dilation)
    padded = [(call.x.shape[2 + a] - 1) * stride[a] + reach[a] + 1 + extra[a] for a in (0, 1)]
    size = (padded[0] - 2 * padding[0], padded[1] - 2 * padding[1])
    call.check_sizes(size, padded)
    window = Window(stride, padding, dilation, call.groups)
    return call.shaped(convolve_transposed(call.x, call.w, call.bias, window=window, size=size))


def conv1d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: PerAxis = 1,
    padding: PerAxis | str = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """`conv2d` along one axis: `input[N, C, L]` with `weight[O, C / groups, K]`.

    >>> nr.nn.conv1d([[1.0, 2.0, 4.0]], [[[-1.0, 1.0]]]).tolist()
    [[1.0, 2.0]]
    """
    call = _Arguments("nn.conv1d", 1, input, weight, bias, groups)
    return _convolved(call, stride, padding, dilation)


def conv2d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: PerAxis = 1,
    padding: PerAxis | str = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """The cross-correlation of `input[N, C, H, W]` with `weight[O, C / groups, kH, kW]`.

    `N` is optional, and `bias` has shape `[O]`. `padding` adds zeros on both sides; "valid" is
    none, and "same" keeps the size. With `groups=C` the convolution is depthwise.

    >>> nr.nn.conv2d(nr.ones((1, 2, 3)), nr.ones((1, 1, 3, 3)), padding="same").tolist()
    [[[4.0, 6.0, 4.0], [4.0, 6.0, 4.0]]]
    """
    call = _Arguments("nn.conv2d", 2, input, weight, bias, groups)
    return _convolved(call, stride, padding, dilation)


def conv_transpose1d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Tensor:
    """`conv_transpose2d` along one axis: `input[N, C, L]` with `weight[C, O / groups, K]`.

    >>> nr.nn.conv_transpose1d([[1.0, 2.0]], [[[1.0, 10.0]]], stride=2).tolist()
    [[1.0, 10.0, 2.0, 20.0]]
    """
    call = _Arguments("nn.conv_transpose1d", 1, input, weight, bias, groups)
    return _transposed(call, stride, padding, output_padding, dilation)


def conv_transpose2d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Tensor:
    """The adjoint of `conv2d`, for `input[N, C, H, W]` and `weight[C, O / groups, kH, kW]`.

    Each input adds a copy of the kernel to the result, `stride` from the last. `padding` is cut
    from both sides of that, and `output_padding` is given back at the end.

    >>> nr.nn.conv_transpose2d([[[1.0, 2.0]]], nr.ones((1, 1, 2, 2))).tolist()
    [[[1.0, 3.0, 2.0], [1.0, 3.0, 2.0]]]
    """
    call = _Arguments("nn.conv_transpose2d", 2, input, weight, bias, groups)
    return _transposed(call, stride, padding, output_padding, dilation)
