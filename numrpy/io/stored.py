"""A tensor as a file holds it. Its dtype and shape are known, and its data is read on demand."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import IO, Any, TypeGuard

import numpy as np

from numrpy import layout
from numrpy.core.runtime import Array, Runtime
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.io.source import Source, brief
from numrpy.layout import Shape

__all__: list[str] = []

PIECE_BYTES = 16 << 20  # what is copied at a time


def _nothing() -> None:
    """Memory that no file backs has no pages to give back."""


@dataclasses.dataclass(frozen=True)
class Stored:
    dtype: DType
    shape: Shape
    read: Callable[[], Array]  # in either byte order, with any strides
    release: Callable[[], None] = _nothing  # drops the pages that `read` brought into memory
    encoding: str | None = None  # the file's name for a type that numrpy holds as bytes

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def on(self, runtime: Runtime) -> Tensor:
        """On the CPU, a view of the file where byte order and alignment allow one."""
        tensor = runtime.from_host(self.read().astype(self.dtype, copy=False).view(self.dtype))
        self.release()
        return tensor

    def derive(self, dtype: DType, shape: Shape, convert: Callable[[Array], Array]) -> Stored:
        """What `convert` makes of the data, which must have this dtype and size."""
        return Stored(dtype, shape, lambda: convert(self.read()).reshape(shape), self.release)

    def reshape(self, shape: Shape) -> Stored:
        return self.derive(self.dtype, shape, np.asarray)

    def write(self, file: IO[bytes]) -> None:
        """Append the elements, row-major and little-endian."""
        _write_array(file, self.read())
        self.release()

    def __repr__(self) -> str:
        return f"{self.encoding or self.dtype}{list(self.shape)}"


def _write_array(file: IO[bytes], array: Array) -> None:
    if array.nbytes > PIECE_BYTES:  # so that a strided or broadcast view is never copied whole
        step = max(PIECE_BYTES * len(array) // array.nbytes, 1)
        for start in range(0, len(array), step):
            _write_array(file, array[start] if step == 1 else array[start : start + step])
    else:
        little = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        file.write(little.reshape(-1).view(np.uint8).data)


def of_tensor(tensor: Tensor) -> Stored:
    return Stored(tensor.dtype, tensor.shape, tensor.numpy)


def of_array(array: Array) -> Stored:
    return Stored(array.dtype, array.shape, lambda: array)


def is_sizes(value: Any) -> TypeGuard[list[int]]:
    """Whether a value from a header is a list of sizes."""
    return isinstance(value, list | tuple) and all(
        type(size) is int and 0 <= size < 2**63 for size in value
    )


def checked_shape(source: Source, what: str, shape: Any, itemsize: int) -> Shape:
    if (
        not is_sizes(shape)
        or len(shape) > layout.MAX_RANK
        or math.prod(size or 1 for size in shape) * itemsize >= 2**63
    ):
        raise source.error(f"is damaged: {what} has the impossible shape {brief.repr(shape)}")
    return tuple(shape)


def in_file(
    source: Source,
    what: str,
    start: int,
    dtype: DType,
    shape: Shape,
    *,
    fortran_order: bool = False,
    encoding: str | None = None,
) -> Stored:
    """The tensor whose elements, of a dtype in the file's byte order, begin at `start`."""
    nbytes = math.prod(shape) * dtype.itemsize
    data = source.view(start, nbytes, what).view(dtype)
    return Stored(
        dtype.newbyteorder("="),
        shape,
        lambda: data.reshape(shape, order="F" if fortran_order else "C"),
        lambda: source.release(start, nbytes),
        encoding,
    )
