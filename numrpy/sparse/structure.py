"""Where a sparse array's values lie: a `Pattern` of compressed rows, or `Coordinates`.

A structure never changes. Its tensors are its own and read-only, so indices that were checked once
stay valid, arrays can share it, and what is worked out from it is remembered. An array in CSC is
the transpose of a `Pattern`.
"""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from typing import Any, Generic, NamedTuple, Self, TypeAlias, TypeVar

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core import recording
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import ShapeError
from numrpy.ops import creation, polar
from numrpy.ops.casting import ascontiguousarray
from numrpy.ops.creation import arange
from numrpy.ops.gather import take
from numrpy.ops.nonzero import flatnonzero
from numrpy.ops.rearranging import diff
from numrpy.ops.searching import searchsorted
from numrpy.ops.selection import where
from numrpy.ops.views import broadcast_to, view
from numrpy.sparse import ops

__all__: list[str] = []

Size: TypeAlias = tuple[int, int]
T = TypeVar("T")
S = TypeVar("S", bound="Structure", covariant=True)

_owners: weakref.WeakValueDictionary[int, Structure] = weakref.WeakValueDictionary()
_patterns: weakref.WeakValueDictionary[Hashable, Pattern] = weakref.WeakValueDictionary()


def index_dtype(shape: Size, nnz: int) -> DType:
    """With room to count rows and entries together, in whole groups of threads."""
    if max(shape) >= 2**63:
        raise ShapeError(f"sparse: shape {shape} is past the limit; keep each size below 2**63")
    return dt.int32 if max(shape) + nnz < layout.WIDE_COUNT else dt.int64


def frozen(indices: Tensor, dtype: DType) -> Tensor:
    indices = ascontiguousarray(indices.astype(dtype, copy=False))
    return view(indices, indices.shape, layout.dense_strides(indices.shape), readonly=True)


def owner_of(indices: object) -> Any:
    """The structure whose `indices` this very tensor is, if any."""
    return _owners.get(id(indices))


class Rearranged(NamedTuple, Generic[S]):
    """A structure, and which of the old entries each of its own is. None leaves them in place."""

    structure: S
    order: Tensor | None
    runs: Pattern | None = None  # in place of `order`: a row of old entries to sum for each

    def values(self, data: Tensor) -> Tensor:
        if self.runs is not None:
            return self.runs.sums(data)
        return data if self.order is None else take(data, self.order)


class Structure(ABC):
    """It trusts the tensors that it is given, and nothing else may write to them."""

    def __init__(self, shape: Size, indices: Tensor, *, canonical: bool) -> None:
        self.shape, self.nnz, self.device = shape, indices.size, indices.device
        self.dtype = indices.runtime.require("sparse", index_dtype(shape, self.nnz))
        self.indices = frozen(indices, self.dtype)  # each entry's column
        self._known: dict[Hashable, Any] = {"order": (True, True)} if canonical else {}
        self._is_recorded = recording.current.get() is not None
        _owners[id(self.indices)] = self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy, such as one inside a pickled preconditioner, must be found by `owner_of` too."""
        vars(self).update(state)
        _owners[id(self.indices)] = self

    @property
    @abstractmethod
    def rows(self) -> Tensor:
        """Each entry's row."""

    @abstractmethod
    def grouped(self) -> Rearranged[Pattern]:
        """The same entries in compressed rows, each in its old order."""

    @abstractmethod
    def selected(self, positions: Tensor, *, canonical: bool = False) -> Self:
        """Only the entries at these ascending positions."""

    @abstractmethod
    def on(self, device: Any) -> Self: ...

    @abstractmethod
    def _sort(self) -> Rearranged[Self]: ...

    def remembered(self, key: Hashable, make: Callable[[], T]) -> T:
        """Made once. That is done outside a graph's recording, unless the graph makes `self`."""
        if key not in self._known:
            active = None if self._is_recorded else recording.current.get()
            with nullcontext() if active is None else active.paused():
                self._known[key] = make()
        return self._known[key]  # type: ignore[no-any-return]

    def _find_order(self) -> tuple[bool, bool]:
        if self.nnz < 2:
            return True, True
        down, along = diff(self.rows), diff(self.indices)
        least = where(down == 0, along, down).min().item()
        return least >= 0, least > 0

    @property
    def is_sorted(self) -> bool:
        return self.remembered("order", self._find_order)[0]

    @property
    def is_canonical(self) -> bool:
        """Whether it is sorted and has no duplicates."""
        return self.remembered("order", self._find_order)[1]

    @property
    def is_known_canonical(self) -> bool:
        return self._known.get("order") == (True, True)

    def sorted(self) -> Rearranged[Self]:
        return Rearranged(self, None) if self.is_sorted else self.remembered("sorted", self._sort)

    def canonical(self) -> Rearranged[Self]:
        if self.is_canonical:
            return Rearranged(self, None)
        return self.remembered("canonical", self._merge)

    def run_starts(self) -> Tensor:
        """Of sorted entries: where each run of duplicates starts, and the last ends."""
        rows, columns = self.rows, self.indices
        is_boundary = creation.ones(self.nnz + 1, dt.bool_, device=self.device)
        is_boundary[1:-1] = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
        return flatnonzero(is_boundary)

    def _merge(self) -> Rearranged[Self]:
        ordered, order, _ = self.sorted()
        if ordered.is_canonical:
            return Rearranged(ordered, order)
        starts = ordered.run_starts()
        members = self.positions() if order is None else order
        runs = Pattern((starts.size - 1, self.nnz), starts, members)
        return Rearranged(ordered.selected(starts[:-1], canonical=True), None, runs)

    def transposed(self) -> Rearranged[Pattern]:
        """The transpose in compressed rows."""
        return self.remembered(
            "transposed",
            lambda: _group(self.shape[::-1], self.indices, self.rows, self.is_known_canonical),
        )

    def coordinates(self, *, turned: bool) -> Coordinates:
        """Of the same entries in the same order, in this matrix or its transpose."""

        def listed() -> Coordinates:
            if turned:
                return Coordinates(self.shape[::-1], self.indices, self.rows)
            return Coordinates(
                self.shape, self.rows, self.indices, canonical=self.is_known_canonical
            )

        return self.remembered(("coordinates", turned), listed)

    def positions(self) -> Tensor:
        return arange(self.nnz, dtype=self.dtype, device=self.device)


def _group(shape: Size, rows: Tensor, columns: Tensor, canonical: bool) -> Rearranged[Pattern]:
    indptr, indices, order = ops.group(rows, columns, count=shape[0])
    return Rearranged(Pattern(shape, indptr, indices, canonical=canonical), order)


def _memory_of(a: Tensor, b: Tensor, columns: int) -> Hashable:
    """Not the tensors' identities, since a derivative's tape keeps objects of its own."""
    return id(a._storage), a._offset, a._spec.size, id(b._storage), b._offset, b._spec.size, columns


class Pattern(Structure):
    def __init__(
        self, shape: Size, indptr: Tensor, indices: Tensor, *, canonical: bool = False
    ) -> None:
        super().__init__(shape, indices, canonical=canonical)
        self.indptr = frozen(indptr, self.dtype)
        first = _patterns.setdefault(_memory_of(self.indptr, self.indices, shape[1]), self)
        self._twin = None if first is self else first  # which `of` finds, so it must stay alive

    @staticmethod
    def of(indptr: Tensor, indices: Tensor, columns: int) -> Pattern:
        """For an op's kernel: the pattern that its operands came from, with what that knows."""
        owner = _patterns.get(_memory_of(indptr, indices, columns))
        return owner or Pattern((indptr.size - 1, columns), indptr, indices)

    @property
    def rows(self) -> Tensor:
        return self.remembered(
            "rows", lambda: frozen(ops.expand(self.indptr, count=self.nnz), self.dtype)
        )

    @property
    def longest_row(self) -> int:
        return self.remembered("longest", lambda: diff(self.indptr).max().item()) if self.nnz else 0

    def grouped(self) -> Rearranged[Pattern]:
        return Rearranged(self, None)

    def selected(self, positions: Tensor, *, canonical: bool = False) -> Self:
        indptr, indices = searchsorted(positions, self.indptr), take(self.indices, positions)
        canonical = canonical or self.is_known_canonical
        return type(self)(self.shape, indptr, indices, canonical=canonical)

    def on(self, device: Any) -> Self:
        moved = self.indptr.on(device), self.indices.on(device)
        return type(self)(self.shape, *moved, canonical=self.is_known_canonical)

    def _sort(self) -> Rearranged[Self]:
        indices, order = ops.sort_rows(self.indptr, self.indices, columns=self.shape[1])
        return Rearranged(type(self)(self.shape, self.indptr, indices), order)

    def sums(self, x: Tensor) -> Tensor:
        """For each row, the sum of the elements of the vector `x` that its indices name."""
        if x.dtype in dt.COMPLEX:  # a complex product with 1 would turn an infinity into NaN
            return polar.complex(self.sums(x.real), self.sums(x.imag))
        ones = broadcast_to(creation.ones((), x.dtype, device=self.device), (self.nnz,))
        return ops.product(self.indptr, self.indices, ones, x).astype(x.dtype, copy=False)


class Coordinates(Structure):
    def __init__(
        self, shape: Size, rows: Tensor, columns: Tensor, *, canonical: bool = False
    ) -> None:
        super().__init__(shape, columns, canonical=canonical)
        self._rows = frozen(rows, self.dtype)

    @property
    def rows(self) -> Tensor:
        return self._rows

    def grouped(self) -> Rearranged[Pattern]:
        return self.remembered("grouped", self._compress)

    def _compress(self) -> Rearranged[Pattern]:
        if not self.is_sorted:
            return _group(self.shape, self.rows, self.indices, False)
        indptr = ops.row_starts(self.rows, self.shape[0])
        pattern = Pattern(self.shape, indptr, self.indices, canonical=self.is_canonical)
        return Rearranged(pattern, None)

    def selected(self, positions: Tensor, *, canonical: bool = False) -> Self:
        kept = take(self.rows, positions), take(self.indices, positions)
        return type(self)(self.shape, *kept, canonical=canonical or self.is_known_canonical)

    def on(self, device: Any) -> Self:
        moved = self.rows.on(device), self.indices.on(device)
        return type(self)(self.shape, *moved, canonical=self.is_known_canonical)

    def _sort(self) -> Rearranged[Self]:
        order = ops.row_major_order(self.rows, self.indices, self.shape)
        moved = take(self.rows, order), take(self.indices, order)
        return Rearranged(type(self)(self.shape, *moved), order)
