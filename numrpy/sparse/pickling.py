"""Pickles of sparse arrays, whose format docs/sparse.md describes.

Stored pickles name `numrpy.sparse.pickling.restore`, so it must never move, and must read every
version.
"""

from collections.abc import Callable
from typing import Any

from numrpy.errors import FormatError
from numrpy.sparse.arrays import SparseArray, coo_array, csc_array, csr_array
from numrpy.sparse.two_of_four import Sparse24

__all__: list[str] = []

VERSION = 1


def reduce(a: SparseArray | Sparse24) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    if isinstance(a, Sparse24):
        return restore, (VERSION, "2:4", a.shape, a.values, a.metadata)
    indices = a.coords if a.format == "coo" else (a.indices, a.indptr)
    return restore, (VERSION, a.format, a.shape, a.data, *indices)


def restore(version: int, *fields: Any) -> SparseArray | Sparse24:
    if version != VERSION:
        raise FormatError(f"pickle: the sparse array has format version {version}; upgrade numrpy")
    format, shape, data, *indices = fields
    if format == "2:4":
        return Sparse24(data, indices[0].on(data.device))
    if format == "coo":
        return coo_array((data, indices), shape, device=data.device)
    if format not in ("csr", "csc"):
        raise FormatError(f"pickle: {format!r} is not a sparse format; the file is damaged")
    return (csr_array if format == "csr" else csc_array)(
        (data, *indices), shape, device=data.device
    )
