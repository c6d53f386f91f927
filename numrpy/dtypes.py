"""The 17 dtypes, their kinds, and how they promote."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np

from numrpy.errors import UnsupportedDTypeError

__all__: list[str] = []

DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = DType | type | str

bool_: DType = np.dtype(np.bool_)
int8: DType = np.dtype(np.int8)
int16: DType = np.dtype(np.int16)
int32: DType = np.dtype(np.int32)
int64: DType = np.dtype(np.int64)
uint8: DType = np.dtype(np.uint8)
uint16: DType = np.dtype(np.uint16)
uint32: DType = np.dtype(np.uint32)
uint64: DType = np.dtype(np.uint64)
float8_e4m3fn: DType = np.dtype(ml_dtypes.float8_e4m3fn)
float8_e5m2: DType = np.dtype(ml_dtypes.float8_e5m2)
bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
float16: DType = np.dtype(np.float16)
float32: DType = np.dtype(np.float32)
float64: DType = np.dtype(np.float64)
complex64: DType = np.dtype(np.complex64)
complex128: DType = np.dtype(np.complex128)

SIGNED = (int8, int16, int32, int64)
UNSIGNED = (uint8, uint16, uint32, uint64)
INTEGERS = SIGNED + UNSIGNED
FP8 = (float8_e4m3fn, float8_e5m2)
NARROW_FLOATS = (*FP8, bfloat16, float16)
FLOATS = (*NARROW_FLOATS, float32, float64)
COMPLEX = (complex64, complex128)
ALL = (bool_, *INTEGERS, *FLOATS, *COMPLEX)
WIDE = (int64, uint64, float64, complex128)  # these need 64-bit arithmetic on the device

_CANONICAL = {dtype: dtype for dtype in ALL}
# `dtype.kind` is "V" for some of ml_dtypes' floats, so the kinds are listed here.
_KINDS = {
    dtype: letter
    for letter, group in zip("biufc", ((bool_,), SIGNED, UNSIGNED, FLOATS, COMPLEX), strict=True)
    for dtype in group
}
_KIND_RANK = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
PYTHON_KINDS: dict[type, str] = {bool: "b", int: "i", float: "f", complex: "c"}


class Defaults(NamedTuple):
    """The dtypes a device gives to values that name none."""

    signed: DType
    unsigned: DType
    real: DType
    complex: DType

    def of_kind(self, letter: str) -> DType:
        return bool_ if letter == "b" else self["iufc".index(letter)]


DEFAULTS_64 = Defaults(int64, uint64, float64, complex128)
DEFAULTS_32 = Defaults(int32, uint32, float32, complex64)


def kind(dtype: DType) -> str:
    """One of "b", "i", "u", "f" and "c"."""
    return _KINDS[dtype]


def of_kinds(letters: str) -> tuple[DType, ...]:
    return tuple(dtype for dtype in ALL if _KINDS[dtype] in letters)


def as_dtype(op: str, value: object, defaults: Defaults = DEFAULTS_64) -> DType:
    """The dtype that `value` names. Python's `int`, `float` and `complex` name the defaults."""
    if isinstance(value, type) and value in PYTHON_KINDS:
        return defaults.of_kind(PYTHON_KINDS[value])
    try:
        if value is not None:
            return _CANONICAL[np.dtype(value).newbyteorder("=")]  # type: ignore[call-overload]
    except (KeyError, TypeError, ValueError):
        pass
    raise UnsupportedDTypeError(
        f"{op}: {value!r} is not a numrpy dtype; use one of {', '.join(map(str, ALL))}"
    )


def arithmetic_dtype(dtype: DType) -> DType:
    """What arithmetic on `dtype` gives: FP8 is for storage alone."""
    return float32 if dtype in FP8 else dtype


def working_dtype(dtype: DType) -> DType:
    """What `dtype` is computed and accumulated in."""
    return float32 if dtype in NARROW_FLOATS else dtype


def real_dtype(dtype: DType) -> DType:
    """The dtype of the real part."""
    return {complex64: float32, complex128: float64}.get(dtype, dtype)


def complex_dtype(dtype: DType) -> DType:
    """The narrowest complex dtype that holds the float or complex `dtype`."""
    return complex128 if dtype in WIDE else complex64


def bits_dtype(dtype: DType) -> DType:
    """The unsigned integer of the same size."""
    return np.dtype(f"u{dtype.itemsize}")


def promote_pair(first: DType, second: DType) -> DType:
    if first == second:
        return first
    for ours, other in ((first, second), (second, first)):
        if ours in (*FP8, bfloat16):  # NumPy has no rules for these
            if other == bool_:
                return ours
            return float32 if other in INTEGERS or other in NARROW_FLOATS else other
    return _CANONICAL[np.promote_types(first, second)]


def promote(
    dtypes: Iterable[DType], weak_kinds: Iterable[str] = (), defaults: Defaults = DEFAULTS_64
) -> DType:
    """The common dtype of tensors and of Python scalars, which count by their kind alone."""
    # Highest kind first, as NumPy does: (float16, int8, uint8) is float16 in any order.
    ranked = sorted(dtypes, key=lambda dtype: -_KIND_RANK[kind(dtype)])
    common = reduce(promote_pair, ranked) if ranked else bool_
    weak = max(weak_kinds, key=_KIND_RANK.__getitem__, default="b")
    if _KIND_RANK[weak] <= _KIND_RANK[kind(common)]:
        return common
    return complex_dtype(common) if kind(common) == "f" else defaults.of_kind(weak)


def casts_within_kind(source: DType, target: DType) -> bool:
    """NumPy's "same_kind" rule, which decides what `out=` may receive."""
    return "buifc".index(kind(source)) <= "buifc".index(kind(target))


def largest(dtype: DType) -> float:
    """The largest finite value of a float dtype."""
    return float(ml_dtypes.finfo(dtype).max)
