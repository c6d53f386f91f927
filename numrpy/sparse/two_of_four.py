"""2:4 structured sparsity: a matrix that stores two of every four neighbours in a row."""

from __future__ import annotations

import math
from importlib import import_module
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.device import Device, DeviceLike, runtime_of
from numrpy.core.op import Op, Signature
from numrpy.core.operands import as_tensor, as_tensors
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import ceil_div
from numrpy.ops import reductions
from numrpy.ops.creation import arange, zeros
from numrpy.ops.gather import take_along_axis
from numrpy.ops.joining import concat, stack
from numrpy.ops.padding import pad
from numrpy.ops.selection import maximum, minimum, where
from numrpy.sparse.ops import product_dtype
from numrpy.sparse.structure import frozen

__all__ = ["Sparse24", "matmul_24", "prune_24"]

_GROUPS_PER_WORD = 8
_BLOCK = 1 << 24  # elements that a product expands at a time


def _shifts(device: Device) -> Tensor:
    return arange(0, 32, 4, dtype=dt.uint32, device=device)


def _places(metadata: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """Where each group's first and second value lie in it."""
    rows, words = metadata.shape
    codes = (metadata[..., None] >> _shifts(metadata.device)).astype(dt.uint8)
    codes = codes.reshape(rows, words * _GROUPS_PER_WORD)[:, :groups]
    return codes & 3, (codes >> 2) & 3


class Expand24(Op):
    def rule(self, runtime: Runtime, values: Spec, metadata: Spec) -> Signature:
        rows, kept = values.shape
        return Signature(values.dtype, make_spec(runtime, values.dtype, (rows, 2 * kept)))

    def decomposition(self, values: Tensor, metadata: Tensor) -> Tensor:
        (rows, kept), zero = values.shape, zeros((), values.dtype, device=values.device)
        first, second = _places(metadata, kept // 2)
        low, high = values[:, ::2], values[:, 1::2]
        quarters = [where(first == i, low, where(second == i, high, zero)) for i in range(4)]
        return stack(quarters, axis=-1).reshape(rows, 2 * kept)


expand_24 = Expand24("_sparse_expand_24")


class Sparse24:
    """An `[N, K]` matrix from its `[N, K / 2]` stored values and `[N, ceil(K / 32)]` `uint32`s.

    A word describes eight groups of four columns, from its low bits up: for each, two bits give the
    place of its first value and two that of its second, which must come later.

    >>> nr.sparse.Sparse24([[5, 7]], nr.asarray([[0b1101]], nr.uint32)).toarray().tolist()
    [[0, 5, 0, 7]]
    """

    def __init__(self, values: TensorLike, metadata: TensorLike) -> None:
        values, metadata = as_tensors("Sparse24", (values, metadata))
        if metadata.dtype != dt.uint32:
            raise UnsupportedDTypeError(f"Sparse24: metadata is {metadata.dtype}; make it uint32")
        is_even = values.ndim == 2 and values.shape[1] % 2 == 0
        if not is_even or metadata.shape != (len(values), ceil_div(values.shape[1], 16)):
            raise ShapeError(
                f"Sparse24: values of shape {values.shape} and metadata of shape {metadata.shape} "
                "do not fit; they must be [N, K / 2] and [N, ceil(K / 32)], with K a multiple of 4"
            )
        metadata = metadata.copy()
        first, second = _places(metadata, values.shape[1] // 2)
        if reductions.any(first >= second).item():
            raise InvalidValueError(
                "Sparse24: metadata gives a group a second place that is not after its first; "
                "each four bits must be 4, 8, 9, 12, 13 or 14"
            )
        self._values, self._metadata = values, frozen(metadata, dt.uint32)

    @classmethod
    def _trusted(cls, values: Tensor, metadata: Tensor) -> Sparse24:
        result = object.__new__(cls)
        result._values, result._metadata = values, frozen(metadata, dt.uint32)
        return result

    @property
    def values(self) -> Tensor:
        return self._values

    @property
    def metadata(self) -> Tensor:
        """It is read-only."""
        return self._metadata

    @property
    def shape(self) -> tuple[int, int]:
        return self._values.shape[0], 2 * self._values.shape[1]

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def device(self) -> Device:
        return self._values.device

    @property
    def nbytes(self) -> int:
        return self._values.nbytes + self._metadata.nbytes

    def on(self, device: DeviceLike) -> Sparse24:
        """This matrix if it is on `device`, else a copy there."""
        if runtime_of(device).device == self.device:
            return self
        return self._trusted(self._values.on(device), self._metadata.on(device))

    to_device = on

    def toarray(self) -> Tensor:
        """The dense tensor, with zeros where nothing is stored."""
        return expand_24(self._values, self._metadata)

    def __reduce__(self) -> Any:
        return import_module("numrpy.sparse.pickling").reduce(self)

    def __repr__(self) -> str:
        return f"<Sparse24 of shape {self.shape} and {self.dtype} on {self.device}>"


def prune_24(w: TensorLike, /) -> Sparse24:
    """Keep the two largest magnitudes of every four along each row. Of equals, the first are kept.

    >>> nr.sparse.prune_24([[1.0, -3.0, 2.0, 2.0]]).toarray().tolist()
    [[0.0, -3.0, 2.0, 0.0]]
    """
    dense = as_tensor("sparse.prune_24", w)
    if dense.ndim != 2 or dense.shape[1] % 4:
        raise ShapeError(
            f"sparse.prune_24: shape {dense.shape} is not [N, K] with K a multiple of 4; pad it"
        )
    (rows, groups), device = (len(dense), dense.shape[1] // 4), dense.device
    quads, is_exact = dense.reshape(rows, groups, 4), dt.kind(dense.dtype) in "biu"
    sizes = abs(quads.astype(dense.runtime.defaults.real) if is_exact else quads)
    largest = sizes.argmax(axis=-1, keepdims=True)
    others = where(arange(4, device=device) == largest, -1, sizes)
    runner_up = others.argmax(axis=-1, keepdims=True)
    first, second = minimum(largest, runner_up), maximum(largest, runner_up)
    values = take_along_axis(quads, concat([first, second], axis=-1), axis=-1)
    words = ceil_div(groups, _GROUPS_PER_WORD)
    codes = (first | second << 2)[..., 0].astype(dt.uint32)
    codes = pad(codes, ((0, 0), (0, words * _GROUPS_PER_WORD - groups)))
    shifted = codes.reshape(rows, words, _GROUPS_PER_WORD) << _shifts(device)
    return Sparse24._trusted(values.reshape(rows, 2 * groups), shifted.sum(-1, dtype=dt.uint32))


class Product24(Op):
    """`[M, K]` times the transpose of `[N, K]`."""

    def rule(self, runtime: Runtime, x: Spec, values: Spec, metadata: Spec) -> Signature:
        dtype = product_dtype(x, values)
        return Signature(dtype, make_spec(runtime, dtype, (x.shape[0], values.shape[0])))

    def decomposition(self, x: Tensor, values: Tensor, metadata: Tensor) -> Tensor:
        step = max(_BLOCK // max(x.shape[1], 1), 1)
        blocks = [slice(first, first + step) for first in range(0, max(len(values), 1), step)]
        results = [x @ expand_24(values[rows], metadata[rows]).T for rows in blocks]
        return results[0] if len(results) == 1 else concat(results, axis=1)


product_24 = Product24("_sparse_product_24")


def matmul_24(x: TensorLike, w: Sparse24, /) -> Tensor:
    """`x @ w.toarray().T`, for `x` of shape `[..., K]`.

    >>> nr.sparse.matmul_24([1, 10, 100, 1000], nr.sparse.prune_24([[1, 3, 0, 2]])).tolist()
    [2030]
    """
    op = "sparse.matmul_24"
    if not isinstance(w, Sparse24):
        raise InvalidTypeError(f"{op}: w is a {type(w).__name__}; make a Sparse24 with prune_24")
    x, values = as_tensors(op, (x, w.values))
    if x.shape[-1:] != w.shape[1:]:
        raise ShapeError(f"{op}: x has shape {x.shape} and w has {w.shape}; their last axes differ")
    flat = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    return product_24(flat, values, w.metadata).reshape(*x.shape[:-1], w.shape[0])
