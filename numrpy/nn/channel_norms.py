"""Normalization of `[N, C, ...]` tensors, whose weights and statistics are one for each channel."""

import math
from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError
from numrpy.nn.norms import affine, checked_eps, layer_formula, standardized
from numrpy.nn.rows import RowOp, Rows, as_float, require_real
from numrpy.ops.casting import astype
from numrpy.ops.views import reshape
from numrpy.scalar.rows import Row

__all__ = ["batch_norm", "group_norm", "instance_norm"]

_VECTORS = ("running_mean", "running_var", "weight", "bias")


class ChannelNorm(RowOp):
    """Its vectors are already shaped to broadcast against `x`."""

    keywords = ("weight", "bias")

    def rows(
        self, runtime: Runtime, x: Spec, *vectors: Spec | None, axes: tuple[int, ...], eps: float
    ) -> Rows:
        return Rows(self.result_of(runtime, x), axes, (eps,))


def _measuring_formula(row: Row, x: Any, weight: Any, bias: Any, eps: Any) -> tuple[Any, ...]:
    standard, mean, variance = standardized(row, x, eps)
    return affine(standard, weight, bias), mean, variance


def _given_formula(
    row: Row, x: Any, mean: Any, variance: Any, weight: Any, bias: Any, eps: Any
) -> tuple[Any]:
    return (affine((x - mean) * row.rsqrt(variance + eps), weight, bias),)


_by_own_statistics = ChannelNorm("_nn.channel_norm", layer_formula)
_with_own_statistics = ChannelNorm("_nn.measuring_norm", _measuring_formula, statistics=2)
_by_given_statistics = ChannelNorm("_nn.running_norm", _given_formula)


def _operands(op: str, x: Any, *vectors: Any) -> tuple[Tensor, list[Any]]:
    """`x` and the vectors that are given, as tensors on one device."""
    runtime = common_runtime(op, [x, *vectors])
    x = adopt(op, x, runtime)
    if x.ndim < 2:
        raise ShapeError(f"{op}: the input has shape {x.shape}; it must be [batch, channels, ...]")
    tensors = [None if v is None else adopt(op, v, runtime) for v in vectors]
    for name, vector in zip(_VECTORS[-len(vectors) :], tensors, strict=True):
        if vector is not None and vector.shape != x.shape[1:2]:
            raise ShapeError(
                f"{op}: {name} has shape {vector.shape}; for input of shape {x.shape} it must be "
                f"{x.shape[1:2]}, one value for each channel"
            )
        if vector is not None:
            require_real(op, vector.dtype)
    require_real(op, x.dtype)
    return x, tensors


def _shaped(vectors: list[Any], shape: layout.Shape) -> list[Tensor | None]:
    return [None if vector is None else reshape(vector, shape) for vector in vectors]


def group_norm(
    input: TensorLike,
    num_groups: int,
    weight: "TensorLike | None" = None,
    bias: "TensorLike | None" = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each sample's groups of neighbouring channels, then scale and shift each channel.

    >>> nr.nn.group_norm([[1.0, 3.0, 10.0, 30.0]], 2, eps=0).round(6).tolist()
    [[-1.0, 1.0, -1.0, 1.0]]
    """
    op = "nn.group_norm"
    x, vectors = _operands(op, input, weight, bias)
    (batch, channels, *space), groups = x.shape, layout.as_int(op, "num_groups", num_groups)
    if groups < 1 or channels % groups:
        raise ShapeError(
            f"{op}: the {channels} channels of shape {x.shape} do not make {groups} equal groups; "
            f"num_groups must be positive and divide {channels}"
        )
    grouped = reshape(x, (batch, groups, channels // groups, *space))
    vectors = _shaped(vectors, (groups, channels // groups, *[1] * len(space)))
    axes = tuple(range(2, grouped.ndim))
    result = _by_own_statistics(grouped, *vectors, axes=axes, eps=checked_eps(op, eps))
    return reshape(result, x.shape)


def _check_updatable(op: str, name: str, running: Any) -> None:
    if not isinstance(running, Tensor) or running.dtype not in dt.FLOATS or running._spec.readonly:
        raise InvalidTypeError(
            f"{op}: {name} is updated in place, so it must be a writable Tensor of floats; "
            "make one with nr.asarray, or pass None"
        )


def _normalize_channels(
    op: str,
    x: Any,
    vectors: Sequence[Any],
    *,
    across_batch: bool,
    measures: bool,
    momentum: Any,
    eps: Any,
) -> Any:
    x, tensors = _operands(op, x, *vectors)
    mean, variance, *affine_terms = _shaped(tensors, (x.shape[1], *[1] * (x.ndim - 2)))
    eps, momentum = checked_eps(op, eps), as_float(op, "momentum", momentum)
    axes = (*[0] * across_batch, *range(2, x.ndim))
    if (mean is None) != (variance is None) or (mean is None and not measures):
        raise InvalidValueError(
            f"{op}: give both running_mean and running_var, or neither where the statistics are "
            "those of the input"
        )
    if not measures:
        return _by_given_statistics(x, mean, variance, *affine_terms, axes=axes, eps=eps)
    count = math.prod(x.shape[axis] for axis in axes)
    if count == 1:
        raise ShapeError(
            f"{op}: in shape {x.shape} each variance is that of one value; give more, or use "
            "running statistics"
        )
    if mean is None or not x.size:
        return _by_own_statistics(x, *affine_terms, axes=axes, eps=eps)
    for name, running in zip(_VECTORS[:2], vectors, strict=False):
        _check_updatable(op, name, running)
    result, *statistics = _with_own_statistics(x, *affine_terms, axes=axes, eps=eps)
    for running, measured, factor in zip(
        vectors, statistics, (1, count / (count - 1)), strict=False
    ):
        measured = measured.detach()  # or the running statistics would join the graph
        measured = reshape(measured if across_batch else measured.mean(axis=0), x.shape[1])
        kept = astype(running, dt.working_dtype(running.dtype), copy=False) * (1 - momentum)
        running[...] = kept + measured * (momentum * factor)
    return result


def batch_norm(
    input: TensorLike,
    running_mean: "TensorLike | None",
    running_var: "TensorLike | None",
    weight: "TensorLike | None" = None,
    bias: "TensorLike | None" = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each channel by the running statistics, then scale and shift it.

    In `training` the statistics are those of `input`, over all its other axes. The running ones, if
    given, then move toward them in place by `momentum`; that variance is the unbiased one.

    >>> nr.nn.batch_norm([[1.0], [5.0]], None, None, training=True, eps=0).tolist()
    [[-1.0], [1.0]]
    """
    vectors = (running_mean, running_var, weight, bias)
    result: Tensor = _normalize_channels(
        "nn.batch_norm",
        input,
        vectors,
        across_batch=True,
        measures=training,
        momentum=momentum,
        eps=eps,
    )
    return result


def instance_norm(
    input: TensorLike,
    running_mean: "TensorLike | None" = None,
    running_var: "TensorLike | None" = None,
    weight: "TensorLike | None" = None,
    bias: "TensorLike | None" = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """`batch_norm` with statistics for each sample apart. Running ones follow their average.

    >>> nr.nn.instance_norm([[[1.0, 5.0]], [[4.0, 0.0]]], eps=0).tolist()
    [[[-1.0, 1.0]], [[1.0, -1.0]]]
    """
    vectors = (running_mean, running_var, weight, bias)
    result: Tensor = _normalize_channels(
        "nn.instance_norm",
        input,
        vectors,
        across_batch=False,
        measures=use_input_stats,
        momentum=momentum,
        eps=eps,
    )
    return result
