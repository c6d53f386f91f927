"""Sparse products and rearrangements, by the compiled loops under `scipy.sparse`.

Those are called directly: building a SciPy array around them costs more than a small product.
"""

from functools import cache
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.returning import returning
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.routine import driver
from numrpy.core.runtime import Array
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.sparse import ops
from numrpy.sparse.merging import combine
from numrpy.sparse.sparse_products import sparse_product
from numrpy.sparse.structure import Size, index_dtype

__all__: list[str] = []

_BLOCK = 1 << 16  # terms of a sampled product at a time, which stay in cache
_SPARE_COLUMNS = 1 << 24  # SciPy's product of two matrices takes memory for every column
_NUMBERS = (*dt.INTEGERS, dt.float32, dt.float64, *dt.COMPLEX)
_COMBINATIONS = {"add": "csr_plus_csr", "subtract": "csr_minus_csr", "multiply": "csr_elmul_csr"}


@cache
def _loops() -> Any:
    from scipy.sparse import _sparsetools

    return _sparsetools


@planner(ops.product.name, "cpu")
@planner(ops.transposed_product.name, "cpu")
def plan_product(call: Call) -> Allocating:
    shape, dtype, working = call.result.shape, call.dtype, dt.working_dtype(call.dtype)
    name = "csr" if call.op is ops.product else "csc"
    loop = getattr(_loops(), f"{name}_matvec" if len(shape) == 1 else f"{name}_matvecs")
    sizes = (shape[0], call.operands[3].shape[0], *shape[1:])

    def compute(indptr: Array, indices: Array, data: Array, x: Array) -> Array:
        out = np.zeros(shape, working)
        data, x = np.ascontiguousarray(data, working), np.ascontiguousarray(x, working)
        loop(*sizes, indptr, indices, data, x, out)
        return out.astype(dtype, copy=False)

    return returning(call, compute)


def _rows(indptr: Array) -> Array:
    return np.repeat(np.arange(indptr.size - 1, dtype=indptr.dtype), np.diff(indptr))


@planner(ops.sampled_product.name, "cpu")
def plan_sampled_product(call: Call) -> Launch:
    working, width = dt.working_dtype(call.dtype), (*call.operands[2].shape, 1)[1]

    def compute(out: Array, indptr: Array, indices: Array, left: Array, right: Array) -> None:
        left, right = (
            np.ascontiguousarray(x, working).reshape(len(x), width) for x in (left, right)
        )
        rows, step = _rows(indptr), max(_BLOCK // max(width, 1), 1)
        for first in range(0, out.size, step):
            part = slice(first, first + step)
            out[part] = np.einsum(
                "ij,ij->i", left.take(rows[part], 0), right.take(indices[part], 0)
            )

    return launcher(call, compute)


@planner(ops.expand.name, "cpu")
def plan_expand(call: Call) -> Allocating:
    return returning(call, _rows)


def _fresh(like: Tensor, size: int) -> Tensor:
    return like.runtime.empty(make_spec(like.runtime, like.dtype, (size,)))


@driver(ops.group.name, "cpu")
def group(rows: Tensor, columns: Tensor, *, count: int) -> tuple[Tensor, ...]:
    results = tuple(_fresh(rows, size) for size in (count + 1, rows.size, rows.size))
    entries = rows._data, columns._data, np.arange(rows.size, dtype=rows.dtype)
    _loops().coo_tocsr(count, 0, rows.size, *entries, *[each._data for each in results])
    return results


@driver(ops.sort_rows.name, "cpu")
def sort_rows(indptr: Tensor, indices: Tensor, *, columns: int) -> tuple[Tensor, Tensor]:
    result, order = indices.copy(), _fresh(indices, indices.size)
    order._data[:] = np.arange(indices.size, dtype=indices.dtype)
    _loops().csr_sort_indices(indptr.size - 1, indptr._data, result._data, order._data)
    return result, order


def _arrays(both: tuple[Tensor, ...], shape: Size, most: int) -> tuple[list[Array], list[Array]]:
    """The parts of two arrays in common dtypes, and room for a result of `most` entries."""
    indexing = np.result_type(index_dtype(shape, most), both[0].dtype, both[3].dtype)
    dtypes = indexing, indexing, ops.product_dtype(both[2], both[5])
    inputs = [np.ascontiguousarray(x._data, d) for x, d in zip(both, dtypes * 2, strict=True)]
    sizes = shape[0] + 1, most, most
    return inputs, [np.empty(size, dtype) for size, dtype in zip(sizes, dtypes, strict=True)]


def _trimmed(runtime: Any, results: list[Array]) -> tuple[Tensor, ...]:
    for array in results[1:]:
        array.resize(results[0][-1], refcheck=False)
    for array in results:
        runtime.count_allocation(array)
    return tuple(map(runtime.from_host, results))


@driver(combine.name, "cpu", dtypes=_NUMBERS)
def combine_rows(*both: Tensor, columns: int, name: str) -> tuple[Tensor, ...]:
    shape = both[0].size - 1, columns
    inputs, results = _arrays(both, shape, both[1].size + both[4].size)
    getattr(_loops(), _COMBINATIONS[name])(*shape, *inputs, *results)
    return _trimmed(both[0].runtime, results)


@driver(sparse_product.name, "cpu", dtypes=(dt.bool_, *_NUMBERS))
def multiply_rows(*both: Tensor, columns: int) -> tuple[Tensor, ...]:
    if columns > _SPARE_COLUMNS + 16 * sum(x.size for x in both):
        return sparse_product.decomposition(*both, columns=columns)  # type: ignore[no-any-return]
    shape = both[0].size - 1, columns
    structures = [x._data for x in (*both[:2], *both[3:5])]
    inputs, results = _arrays(both, shape, _loops().csr_matmat_maxnnz(*shape, *structures))
    _loops().csr_matmat(*shape, *inputs, *results)
    return _trimmed(both[0].runtime, results)
