"""NumPy's functions and ufuncs, called on tensors.

Each runs as the `numrpy` function of its name. Failing that, NumPy computes it on CPU tensors,
whose memory it shares, and a GPU tensor is refused rather than fetched.
"""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any, TypeAlias

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.operands import nested_tensors
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import untraced
from numrpy.core.trees import flatten
from numrpy.core.writes import note_write
from numrpy.errors import InvalidTypeError
from numrpy.ops.creation import empty
from numrpy.ops.views import broadcast_to

__all__: list[str] = []

Function: TypeAlias = Callable[..., Any]
Keywords: TypeAlias = Mapping[str, Any]

_HOMES = {
    np: "numrpy",
    np.lib.stride_tricks: "numrpy",
    np.fft: "numrpy.fft",
    np.linalg: "numrpy.linalg",
}
_RENAMED = {"rint": "round"}
_RENAMED_KEYWORDS = {"a_min": "min", "a_max": "max"}
_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
}
# NumPy's own code serves: these read only attributes, or their purpose is to reach the host.
_LEFT_TO_NUMPY = (
    *(np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj),
    *(np.save, np.savez, np.savez_compressed, np.savetxt),
)
_IN_PLACE = ("at", "copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask")


def _ours(name: str, module: str = "numrpy") -> Function | None:
    package, name = importlib.import_module(module), _RENAMED.get(name, name)
    return getattr(package, name) if name in package.__all__ else None


def _namesake(function: Function) -> Function | None:
    name = function.__name__
    found = (ours for theirs, ours in _HOMES.items() if vars(theirs).get(name) is function)
    return _ours(name, module) if (module := next(found, None)) else None


@functools.cache
def _signature(function: Function) -> Signature:
    return inspect.signature(function)


def _accepts(function: Function, args: Sequence[Any], kwargs: Keywords) -> bool:
    try:
        _signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return not isinstance(kwargs.get("out"), np.ndarray)


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (isinstance(value, str) and value == default)


def _translated(
    theirs: Function, ours: Function, args: Sequence[Any], kwargs: Keywords
) -> tuple[Sequence[Any], Keywords]:
    """All but the operands by name, since NumPy puts its options in other positions."""
    try:
        signature = _signature(theirs)
    except ValueError:  # NumPy 2.3 has none for its C functions, whose positions ours share
        return args, kwargs
    own = _signature(ours).parameters.values()
    operand_count = sum(each.kind is Parameter.POSITIONAL_ONLY for each in own)
    operand_names = list(signature.parameters)[:operand_count]
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is Parameter.VAR_POSITIONAL:
            positional += value
        elif parameter.kind is Parameter.VAR_KEYWORD:
            named.update(value)
        elif name in operand_names:
            positional.append(value)
        elif not _is_default(value, parameter.default):
            named[_RENAMED_KEYWORDS.get(name, name)] = value
    return positional, named


def _with_dtype_applied(
    ours: Function, operands: Sequence[Any], named: Keywords
) -> tuple[Sequence[Any], Keywords]:
    """NumPy's `dtype=` for a function that lacks it: the operands are converted first."""
    if "dtype" not in named or "dtype" in _signature(ours).parameters:
        return operands, named
    rest = {name: value for name, value in named.items() if name != "dtype"}
    if named["dtype"] is None:
        return operands, rest
    dtype, arrays = np.dtype(named["dtype"]), Tensor | np.ndarray | np.generic
    # A comparison's dtype is that of its result, and a number may need a wider one.
    if dtype not in dt.FLOATS + dt.COMPLEX + dt.INTEGERS or not all(
        dt.casts_within_kind(x.dtype, dtype) if isinstance(x, arrays) else isinstance(x, str)
        for x in operands
    ):
        return operands, named
    converted = [x.astype(dtype, copy=False) if isinstance(x, arrays) else x for x in operands]
    return converted, rest


def _as_arrays(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple) and nested_tensors(name, value):
        items = [_as_arrays(name, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if not isinstance(value, Tensor):
        return value
    if value.runtime.backend != "cpu":
        raise InvalidTypeError(
            f"{name}: numrpy cannot run this call on {value.device}; "
            "pass x.numpy() to compute it on the host"
        )
    return untraced(value, f"{name}, which NumPy computes").numpy()


def _on_host(name: str, function: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
    options = {key: _as_arrays(name, value) for key, value in kwargs.items()}
    is_in_place = function.__name__ in _IN_PLACE
    for target in flatten((kwargs.get("out"), args[:is_in_place]))[0]:
        if isinstance(target, Tensor):
            note_write(untraced(target, name)._storage)
    return function(*(_as_arrays(name, arg) for arg in args), **options)


def _any_foreign(types: Iterable[type], protocol: str) -> bool:
    """Whether another library's array, which may wrap a tensor, should answer instead."""
    known = (None, getattr(np.ndarray, protocol), getattr(Tensor, protocol))
    return any(getattr(each, protocol, None) not in known for each in types)


def array_function(
    x: Tensor, function: Function, types: Iterable[type], args: Sequence[Any], kwargs: Keywords
) -> Any:
    if _any_foreign(types, "__array_function__"):
        return NotImplemented
    if function in _LEFT_TO_NUMPY:
        return inspect.unwrap(function)(*args, **kwargs)
    if ours := _namesake(function):
        positional, named = _translated(function, ours, args, kwargs)
        if function is np.einsum:
            positional, named = _with_dtype_applied(ours, positional, named)
        elif function.__name__.endswith("_like") and "shape" in named:
            named, like = dict(named), empty((), x.dtype, device=x.device)
            positional = [broadcast_to(like, named.pop("shape")), *positional[1:]]
        if _accepts(ours, positional, named):
            with x.device:  # for `like=x`
                return ours(*positional, **named)
    name = f"{function.__module__}.{function.__name__}"
    _as_arrays(name, x)  # which `like=` leaves out of the arguments
    return _on_host(name, inspect.unwrap(function), args, kwargs)


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], kwargs: Keywords) -> Any:
    outputs = kwargs.get("out", ())
    if _any_foreign(map(type, (*inputs, *outputs)), "__array_ufunc__"):
        return NotImplemented
    name, named = ufunc.__name__, dict(kwargs)
    if len(outputs) == 1:
        named["out"] = outputs[0]
    ours = _namesake(ufunc) if method == "__call__" else None
    if method == "reduce" and name in _REDUCTIONS:
        ours = _ours(_REDUCTIONS[name])
        named = {"axis": 0} | {k: v for k, v in named.items() if k != "dtype" or v is not None}
    if ours:
        operands, options = _with_dtype_applied(ours, inputs, named)
        if _accepts(ours, operands, options):
            result = ours(*operands, **options)
            # Where NumPy has no loop for the dtype, as for `sqrt` of integers, it must say so.
            if options is named or named["dtype"] in (None, result.dtype) or outputs:
                return result
    result = _on_host(f"numpy.{name}", getattr(ufunc, method), inputs, kwargs)
    return outputs[0] if len(outputs) == 1 else result
