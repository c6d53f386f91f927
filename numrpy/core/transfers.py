"""Taking values from the host into a tensor, and guarding the way back."""

import array as typed_array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core import host_cast
from numrpy.core.quiet import quiet
from numrpy.core.runtime import Array, Runtime
from numrpy.dtypes import DType
from numrpy.errors import (
    InvalidValueError,
    ScalarOverflowError,
    ShapeError,
    TransferError,
    UnsupportedDTypeError,
)

__all__ = ["forbid_transfers"]

_forbidden: ContextVar[bool] = ContextVar("transfers_forbidden", default=False)
_FLOAT_TYPES = (float, np.floating)
_TYPED = (np.generic, typed_array.array, bytearray, memoryview)  # each has a dtype of its own


@contextmanager
def forbid_transfers() -> Iterator[None]:
    """Make implicit copies from a GPU raise: `np.asarray(x)`, `float(x)`, `if x:` and the like.

    `x.numpy()`, `x.item()`, `x.tolist()`, `x.on("cpu")` and printing ask for a copy, and get it.

    >>> with nr.forbid_transfers():
    ...     nr.ones(3).sum().item()
    3.0
    """
    token = _forbidden.set(True)
    try:
        yield
    finally:
        _forbidden.reset(token)


def check_implicit_transfer(what: str, runtime: Runtime) -> None:
    if _forbidden.get() and runtime.backend != "cpu":
        raise TransferError(
            f"{what} would copy a tensor from {runtime.device} to the host inside "
            "forbid_transfers(); call .numpy() or .item() if that is intended"
        )


def check_castable(op: str, source: DType, target: DType) -> None:
    if source in dt.COMPLEX and dt.kind(target) not in "bc":
        raise UnsupportedDTypeError(
            f"{op}: converting {source} to {target} would drop the imaginary part; "
            "take real() or abs() first"
        )


def nested_items(op: str, values: Any, depth: int = 0) -> list[Any]:
    """Whatever nested lists hold besides Python's numbers: arrays, NumPy scalars, tensors."""
    if not isinstance(values, list | tuple):
        return [] if type(values) in dt.PYTHON_KINDS else [values]
    if set(map(type, values)) <= dt.PYTHON_KINDS.keys():
        return []
    if depth == layout.MAX_RANK:
        raise ShapeError(f"{op}: the lists are nested more than {layout.MAX_RANK} deep")
    return [item for row in values for item in nested_items(op, row, depth + 1)]


def _integers_as(op: str, values: Any, dtype: DType) -> Array:
    try:
        return np.asarray(values, dtype=dtype)
    except OverflowError as error:
        raise ScalarOverflowError(
            f"{op}: an integer does not fit {dtype} ({error}); pass a dtype that holds them all"
        ) from None


def _each_as_integer(op: str, items: Array, dtype: DType) -> Array:
    """Integers exactly, and the floats among them by the cast."""
    floats = np.reshape([isinstance(item, _FLOAT_TYPES) for item in items.flat], items.shape)
    array = _integers_as(op, [int(item) for item in np.where(floats, 0, items).flat], dtype)
    array[floats.ravel()] = host_cast.cast(items[floats].astype(dt.float64), dtype)
    return array.reshape(items.shape)


def _may_hide_integers(array: Array, dtype: DType | None) -> bool:
    """NumPy turns integers that share no dtype, or stand beside floats, into objects or floats.

    That matters where a float cannot hold them, or where `dtype` cannot and would clamp a float.
    """
    if array.dtype != dt.float64:
        return bool(array.dtype == object)
    suspect = np.abs(array) >= 2**53
    if dtype in dt.INTEGERS:
        suspect |= (array < np.iinfo(dtype).min) | (array > np.iinfo(dtype).max)
    return bool(suspect.any())


def _from_python(
    op: str, values: Any, array: Array, dtype: DType | None, runtime: Runtime
) -> Array:
    """Give Python's numbers, which have no width of their own, the one wanted."""
    if _may_hide_integers(array, dtype):
        items = np.asarray(values, dtype=object)
        if all(isinstance(item, (int, np.integer, *_FLOAT_TYPES)) for item in items.flat):
            if dtype in dt.INTEGERS:
                return _each_as_integer(op, items, dtype)
            if dtype is None and all(isinstance(item, int) for item in items.flat):
                return _integers_as(op, values, runtime.defaults.signed)
            array = _integers_as(op, values, dt.float64)
    if array.dtype.kind in "iu" and dtype in dt.INTEGERS:
        return _integers_as(op, values, dtype)
    if dtype is None and array.dtype in dt.WIDE and not runtime.supports(array.dtype):
        narrow = runtime.defaults.of_kind(dt.kind(array.dtype))
        return _from_python(op, values, array, narrow, runtime).astype(narrow)
    return array


def host_array(op: str, values: Any, dtype: DType | None, runtime: Runtime) -> Array:
    """`values` as an array that `runtime` can take, without a copy where it already is one."""
    items = nested_items(op, values)
    if any(isinstance(item, np.ma.MaskedArray) for item in items):
        raise InvalidValueError(f"{op}: a masked array would lose its mask; call .filled() first")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ShapeError(f"{op}: rows must all have one length ({error})") from None
    if isinstance(values, int | float | complex | Sequence) and not isinstance(values, _TYPED):
        typed = {item.dtype for item in items if isinstance(item, np.ndarray | np.generic)}
        if len(typed) > 1 and array.dtype in dt.NARROW_FLOATS:  # ml_dtypes promotes with loss
            array = np.asarray(values, dt.promote(dt.as_dtype(op, each) for each in typed))
        if dtype is None and typed.intersection(dt.WIDE):
            runtime.require(op, array.dtype)  # only Python's own numbers may take 32 bits
        array = quiet().run(_from_python, op, values, array, dtype, runtime)
    if array.dtype.kind in "OSUMm":
        raise UnsupportedDTypeError(
            f"{op}: cannot make a tensor of {array.dtype} data from a {type(values).__name__}; "
            "pass numbers or booleans"
        )
    own = dt.as_dtype(op, array.dtype)
    array = array.astype(own, copy=False) if array.dtype != own else array.view(own)
    if dtype is not None and dtype != own:
        check_castable(op, own, dtype)
        array = host_cast.cast(array, dtype)
    runtime.require(op, array.dtype)
    return array
