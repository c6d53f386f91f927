"""From functions of one host matrix, such as LAPACK's, to drivers that take stacks."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np

from numrpy.core.quiet import quiet
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import OutOfMemoryError
from numrpy.linalg.arguments import lapack_name
from numrpy.linalg.status import SINGULAR, fail

__all__: list[str] = []

SMALL = 32  # the order up to which a loop in Python costs more than 64-bit arithmetic


@cache
def lapack_routine(name: str, dtype: DType) -> Any:
    from scipy.linalg import lapack

    return getattr(lapack, lapack_name(name, dtype))


def on_arrays(compute: Callable[..., Any]) -> Callable[..., Any]:
    """A driver from a function that takes arrays and makes fresh ones."""

    @wraps(compute)
    def drive(*operands: Tensor, **params: Any) -> Any:
        runtime: Any = operands[0].runtime
        runtime.stats.launches += 1
        try:
            made = quiet().run(compute, *[x._data for x in operands], **params)
        except MemoryError:
            raise OutOfMemoryError(
                f"{compute.__name__.lstrip('_')}: out of host memory for shape "
                f"{operands[0].shape}; free other tensors or work in smaller batches"
            ) from None
        results = []
        for array in map(np.asarray, made if isinstance(made, tuple) else (made,)):
            runtime.count_allocation(array)
            results.append(runtime.from_host(array))
        return tuple(results) if isinstance(made, tuple) else results[0]

    return drive


def each_matrix(
    compute: Callable[..., Any], *stacks: Array, op: str | None = None, problem: str = SINGULAR
) -> Any:
    """Stack what `compute` gives for each matrix. Its last result is LAPACK's `info`."""
    batch = stacks[0].shape[:-2]
    results: list[Array] = []
    indices: Any = (range(*batch) if len(batch) == 1 else np.ndindex(batch)) if batch else [()]
    for position, index in enumerate(indices):
        *made, info = compute(*[stack[index] for stack in stacks])
        if info and op:
            fail(op, batch, position, problem.format(info))
        if not batch:
            results = made
            break
        results = results or [_stack_like(batch, x) for x in made]
        for result, x in zip(results, made, strict=True):
            result[index] = x
    return tuple(results) if len(results) > 1 else results[0]


def _stack_like(batch: tuple[int, ...], x: Array) -> Array:
    if x.flags.c_contiguous:
        return np.empty((*batch, *x.shape), x.dtype)
    return np.empty((*batch, *x.shape[::-1]), x.dtype).mT
