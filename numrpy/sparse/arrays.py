"""The three formats: how each is constructed, and converted to the others."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.device import Device, DeviceLike, runtime_of
from numrpy.core.operands import common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError
from numrpy.layout import Shape
from numrpy.ops.creation import zeros
from numrpy.ops.gather import take
from numrpy.ops.nonzero import flatnonzero
from numrpy.ops.transfer import asarray
from numrpy.sparse import inputs
from numrpy.sparse.methods import Methods
from numrpy.sparse.structure import Coordinates, Pattern, Rearranged, Structure

__all__ = ["SparseArray", "coo_array", "csc_array", "csr_array", "issparse"]


class SparseArray(Methods):
    """The base of `coo_array`, `csr_array` and `csc_array`, which take SciPy's arguments.

    The first is a dense or sparse array, a shape, `(data, (row, col))`, or for the compressed
    formats `(data, indices, indptr)`. Indices are checked and copied. `data` is shared if it is a
    tensor, unless `copy` is set.

    >>> a = nr.sparse.csr_array(([1.0, 2.0, 3.0], ([0, 1, 1], [1, 0, 0])), shape=(2, 2))
    >>> a.toarray().tolist(), (a @ [1, 10]).tolist()
    ([[0.0, 1.0], [5.0, 0.0]], [10.0, 5.0])
    """

    format: ClassVar[str] = ""  # "coo", "csr" or "csc"
    _shape: Shape
    _structure: Structure
    _is_turned: bool  # whether the array is the transpose of its structure
    _values: Tensor

    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> None:
        if not self.format:
            raise InvalidTypeError("SparseArray is not called directly; use csr_array(...)")
        op = f"{self.format}_array"
        shape = None if shape is None else inputs.checked_shape(op, shape)
        runtime = _runtime_for(op, arg1, device)
        dtype = None if dtype is None else runtime.resolve_dtype(op, dtype)
        source = _parsed(self.format, arg1, shape, dtype, runtime)
        if shape not in (None, source.shape):
            raise ShapeError(f"{op}: the array has shape {source.shape}, not {shape}; omit shape")
        vars(self).update(vars(source.asformat(self.format, copy=copy)))

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def nnz(self) -> int:
        """The number of stored values, with duplicates and stored zeros."""
        return self._structure.nnz

    size = nnz

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def device(self) -> Device:
        return self._structure.device

    @property
    def density(self) -> float:
        """`nnz` over the number of elements, or 0 if there are none."""
        rows, columns = self._structure.shape
        return self.nnz / max(rows * columns, 1)

    @property
    def nbytes(self) -> int:
        """Of the values and the two vectors of indices."""
        structure = self._structure
        first = structure.indptr if isinstance(structure, Pattern) else structure.rows
        return self._values.nbytes + structure.indices.nbytes + first.nbytes

    @property
    def data(self) -> Tensor:
        """The stored values, which may be written to, or replaced by as many others."""
        return self._values

    @data.setter
    def data(self, values: TensorLike) -> None:
        runtime = common_runtime("data", (self._structure.indices, values))
        new = inputs.values_of("data", values, None, runtime)
        if new.size != self.nnz:
            raise ShapeError(
                f"data: got {new.size} values; give one for each of {self.nnz} entries"
            )
        self._values = new

    def _pattern(self, name: str) -> Pattern:
        if not isinstance(self._structure, Pattern):
            raise AttributeError(f"a coo_array has no {name}; use coords, or tocsr() first")
        return self._structure

    @property
    def indptr(self) -> Tensor:
        """Where each row of CSR, or column of CSC, starts among the entries. It is read-only."""
        return self._pattern("indptr").indptr

    @property
    def indices(self) -> Tensor:
        """Each entry's column in CSR, or row in CSC. It is read-only."""
        return self._pattern("indices").indices

    @property
    def coords(self) -> tuple[Tensor, ...]:
        """For each axis, the coordinates of the entries in `data`. They are read-only."""
        pair = self._structure.rows, self._structure.indices
        return pair[::-1] if self._is_turned else pair[-self.ndim :]

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are sorted and none is duplicated."""
        return self._unturned()._structure.is_canonical

    @property
    def has_sorted_indices(self) -> bool:
        return self._unturned()._structure.is_sorted

    def _like(self, values: Tensor, structure: Structure | None = None) -> Self:
        """An array of this format and shape."""
        result = object.__new__(type(self))
        vars(result).update(vars(self), _values=values, _structure=structure or self._structure)
        return result

    def _rearranged(self, how: Rearranged[Structure]) -> Self:
        return self._like(how.values(self._values), how.structure)

    def _unturned(self) -> Self:
        """COO is sorted by rows, even if it came from a transpose."""
        if self.format != "coo" or not self._is_turned:
            return self
        result = self._like(self._values, self._coordinates())
        result._is_turned = False
        return result

    def _coordinates(self) -> Coordinates:
        return self._structure.coordinates(turned=self._is_turned)

    def _canonical(self) -> Self:
        """Without duplicates, and sorted as its structure lies. It may share `data`."""
        return self._rearranged(self._structure.canonical())

    def _as_matrix(self) -> Self:
        return self._with_shape(self._structure.shape) if self.ndim == 1 else self

    def _with_shape(self, shape: Shape) -> Self:
        """Between a vector and the one row that it is stored as."""
        result = self._like(self._values)
        result._shape = shape
        return result

    def _unshared(self, source: SparseArray) -> Self:
        return self.copy() if self._values is source._values else self

    def sum_duplicates(self) -> None:
        """Sort the entries and add up duplicates, in place. `data` may become a new tensor."""
        vars(self).update(vars(self._unturned()._canonical()))

    def sort_indices(self) -> None:
        """Sort the entries in place. `data` may become a new tensor."""
        source = self._unturned()
        vars(self).update(vars(source._rearranged(source._structure.sorted())))

    def sorted_indices(self) -> Self:
        result = self._like(self._values)
        result.sort_indices()
        return result._unshared(self)

    def _where(self, is_kept: Tensor) -> Self:
        positions = flatnonzero(is_kept)
        if positions.size == self.nnz:
            return self._like(self._values)
        return self._like(take(self._values, positions), self._structure.selected(positions))

    def eliminate_zeros(self) -> None:
        """Drop the stored zeros, in place. `data` may become a new tensor."""
        vars(self).update(vars(self._where(self._values)))

    def copy(self) -> Self:
        return self._like(self._values.copy())

    def astype(self, dtype: DTypeLike, casting: Any = "unsafe", copy: bool = True) -> Self:
        """Duplicates are summed first if the dtype changes, as in SciPy."""
        dtype = self._values.runtime.resolve_dtype("astype", dtype)
        if not np.can_cast(self.dtype, dtype, casting):
            raise InvalidTypeError(
                f"astype: {self.dtype} to {dtype} is not {casting!r}; omit casting"
            )
        if dtype == self.dtype:
            return self.copy() if copy else self
        source = self._canonical()
        return source._like(source._values.astype(dtype))

    def on(self, device: DeviceLike) -> Self:
        """This array if it is on `device`, else a copy there."""
        if runtime_of(device).device == self.device:
            return self
        return self._like(self._values.on(device), self._structure.on(device))

    to_device = on

    def transpose(self, axes: Any = None, copy: bool = False) -> SparseArray:
        """It shares `data`: the transpose of CSR is CSC."""
        if axes is not None and tuple(axes) != tuple(range(self.ndim))[::-1]:
            raise InvalidValueError(f"transpose: axes {axes} do not reverse the axes; omit them")
        values = self._values.copy() if copy else self._values
        if self.ndim == 1:
            return self._like(values)
        return assembled(self._structure, values, is_turned=not self._is_turned)

    @property
    def T(self) -> SparseArray:
        return self.transpose()

    mT = T

    def _compressed(self, *, by_columns: bool) -> SparseArray:
        structure = self._structure
        how = structure.grouped() if by_columns == self._is_turned else structure.transposed()
        result = assembled(how.structure, how.values(self._values), is_turned=by_columns)
        return result._with_shape(self._shape)

    def asformat(self, format: str | None, copy: bool = False) -> SparseArray:
        """As "csr", "csc" or "coo". Leaving COO sums duplicates."""
        if format in (None, self.format):
            return self.copy() if copy else self
        if format == "coo":
            result = assembled(self._coordinates(), self._values)._with_shape(self._shape)
            return result.copy() if copy else result
        if format not in ("csr", "csc"):
            raise InvalidValueError(f"sparse: format {format!r} is not 'csr', 'csc' or 'coo'")
        if format == "csc" and self.ndim == 1:
            raise ShapeError("sparse: CSC needs two axes; use CSR or COO for a vector")
        result = self._compressed(by_columns=format == "csc")
        return (result._canonical() if self.format == "coo" else result)._unshared(self)

    def tocsr(self, copy: bool = False) -> SparseArray:
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> SparseArray:
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> SparseArray:
        return self.asformat("coo", copy)

    def toarray(self, order: str | None = None, out: Tensor | None = None) -> Tensor:
        """The dense tensor, on the same device: by columns for `order="F"`, or in `out`."""
        if order not in (None, "C", "F") or (order and out is not None):
            raise InvalidValueError(f"toarray: order is {order!r}; give 'C' or 'F', or else an out")
        if order == "F":
            return self.T.toarray().T
        if out is not None and not (
            isinstance(out, Tensor) and (out.shape, out.dtype) == (self._shape, self.dtype)
        ):
            raise InvalidValueError(f"toarray: out must be a {self.dtype} tensor of {self._shape}")
        dense, source = zeros(self._shape, self.dtype, device=self.device), self._canonical()
        if source.nnz:
            dense[source.coords] = source._values
        if out is not None:
            out[...] = dense
        return dense if out is None else out

    todense = toarray

    def to_scipy(self) -> Any:
        """A copy on the host, as SciPy's array of this format."""
        import scipy.sparse

        def host(x: Tensor) -> Any:
            return np.array(x.numpy())

        data = host(self._values)
        if self.dtype in dt.NARROW_FLOATS:  # which SciPy does not take
            data = data.astype(np.float32)
        if self.format == "coo":
            return scipy.sparse.coo_array((data, tuple(map(host, self.coords))), self._shape)
        arrays = data, host(self.indices), host(self.indptr)
        return getattr(scipy.sparse, f"{self.format}_array")(arrays, self._shape)

    def __repr__(self) -> str:
        return (
            f"<{self.format}_array of shape {self._shape} with {self.nnz} stored {self.dtype} "
            f"values on {self.device}>"
        )


class csr_array(SparseArray):
    """Compressed rows, the fastest format for products. See `SparseArray`."""

    format = "csr"


class csc_array(SparseArray):
    """Compressed columns. See `SparseArray`."""

    format = "csc"


class coo_array(SparseArray):
    """A row and a column for each value, in any order. See `SparseArray`."""

    format = "coo"

    @property
    def row(self) -> Tensor:
        return self._as_matrix().coords[0]

    @property
    def col(self) -> Tensor:
        return self.coords[-1]


def assembled(structure: Structure, values: Tensor, *, is_turned: bool = False) -> SparseArray:
    """The matrix of a structure, or its transpose, unchecked."""
    compressed = csc_array if is_turned else csr_array
    result: SparseArray = object.__new__(compressed if type(structure) is Pattern else coo_array)
    result._shape = structure.shape[::-1] if is_turned else structure.shape
    result._structure, result._is_turned, result._values = structure, is_turned, values
    return result


def issparse(x: object) -> bool:
    """Whether `x` is one of numrpy's sparse arrays.

    >>> nr.sparse.issparse(nr.sparse.coo_array((2, 3))), nr.sparse.issparse(nr.zeros((2, 3)))
    (True, False)
    """
    return isinstance(x, SparseArray)


def _runtime_for(op: str, source: Any, device: DeviceLike | None) -> Runtime:
    if device is not None:
        return runtime_of(device)
    return common_runtime(op, [source.data if isinstance(source, SparseArray) else source])


def _parsed(
    format: str, source: Any, shape: Shape | None, dtype: DType | None, runtime: Runtime
) -> SparseArray:
    """In whatever format is nearest to `source`."""
    op = f"{format}_array"
    if isinstance(source, SparseArray):
        return source.astype(dtype or source.dtype, copy=False).on(runtime.device)
    if inputs.is_scipy(source):
        if source.format not in ("csr", "csc"):
            source = source.tocoo()
            parts: tuple[Any, ...] = source.data, source.coords
        else:
            nnz = source.nnz
            parts = source.data[:nnz], source.indices[:nnz], source.indptr
        return _parsed(source.format, parts, inputs.checked_shape(op, source.shape), dtype, runtime)
    structure: Structure
    if not isinstance(source, tuple):
        dense = asarray(source, dtype, device=runtime.device)
        shape = inputs.checked_shape(op, dense.shape)
        structure, values = inputs.nonzeros_of(dense)
    elif all(isinstance(size, int | np.integer) for size in source):
        shape, dtype = inputs.checked_shape(op, source), dtype or runtime.defaults.real
        structure, values = inputs.nothing_in(inputs.as_matrix(shape), dtype, runtime)
    elif len(source) == 2:
        values = inputs.values_of(op, source[0], dtype, runtime)
        structure, shape = inputs.coordinates_of(op, source[1], shape, values.size, runtime)
    elif len(source) == 3 and format != "coo":
        values, is_turned = inputs.values_of(op, source[0], dtype, runtime), format == "csc"
        size = None if shape is None else inputs.as_matrix(shape)
        size = size[::-1] if size and is_turned else size
        structure = inputs.pattern_of(op, source[2], source[1], size, values.size, runtime)
        result = assembled(structure, values, is_turned=is_turned)
        return result._with_shape(shape) if shape and not is_turned else result
    else:
        raise InvalidValueError(
            f"{op}: cannot use a tuple of {len(source)} items; pass a shape, (data, (row, col)) "
            "or, for CSR and CSC, (data, indices, indptr)"
        )
    return assembled(structure, values)._with_shape(shape)


def as_sparse(x: Any, device: DeviceLike | None = None) -> SparseArray:
    """A sparse array as it is. Anything else is converted, on `device` if it has none."""
    if isinstance(x, SparseArray):
        return x
    format = x.format if inputs.is_scipy(x) else "csr"
    kind = {"csc": csc_array, "coo": coo_array}.get(format, csr_array)
    return kind(x, device=None if isinstance(x, Tensor) else device)
