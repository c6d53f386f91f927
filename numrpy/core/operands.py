"""Bringing an op's operands onto one device."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.device import runtime_of
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Immediate
from numrpy.core.tensor import Tensor
from numrpy.core.transfers import host_array, nested_items
from numrpy.errors import DeviceMismatchError

__all__: list[str] = []


def _is_host_scalar(tensor: Tensor) -> bool:
    return tensor._spec.ndim == 0 and tensor._spec.runtime.backend == "cpu"


def nested_tensors(op: str, value: Any) -> list[Tensor]:
    """`value` if it is a tensor, or the tensors that its nested lists hold."""
    if isinstance(value, list | tuple):
        return [item for item in nested_items(op, value) if isinstance(item, Tensor)]
    return [value] if isinstance(value, Tensor) else []


def common_runtime(op: str, operands: Sequence[Any], out: Tensor | None = None) -> Runtime:
    """The one device that the tensors are on. 0-d CPU tensors go wherever the others are."""
    chosen = out._spec.runtime if isinstance(out, Tensor) else None
    fallback = None
    for operand in operands:
        if operand is None:
            continue
        for x in (operand,) if isinstance(operand, Tensor) else nested_tensors(op, operand):
            runtime = x._spec.runtime
            if runtime is chosen:
                continue
            if _is_host_scalar(x):
                fallback = runtime
            elif chosen is None:
                chosen = runtime
            else:
                raise DeviceMismatchError(
                    f"{op}: the tensors are on {chosen.device} and {runtime.device}; "
                    f"move them to one device with .on({str(chosen.device)!r})"
                )
    return chosen or fallback or runtime_of(None)


def immediate_of(op: str, value: Any, runtime: Runtime) -> Immediate | None:
    """What a plan knows of a Python or NumPy scalar; None for anything else."""
    if type(value) in dt.PYTHON_KINDS:
        return Immediate(runtime.defaults.of_kind(dt.PYTHON_KINDS[type(value)]), weak=True)
    if isinstance(value, np.generic):
        return Immediate(runtime.resolve_dtype(op, value.dtype))
    return None


def adopt(op: str, value: Any, runtime: Runtime, *, keep_scalars: bool = False) -> Any:
    """`value` as a tensor on `runtime`, or with `keep_scalars` as a scalar if it is one."""
    if isinstance(value, Tensor):
        if value._spec.runtime is runtime:
            return value
        if value._spec.plain is not None:
            return value.on(runtime.device)
        value = value._data  # a 0-d CPU tensor: `common_runtime` has refused any other
    elif nested_tensors(op, value):
        return Tensor.on(runtime.device).asarray(value)  # NumPy would fetch each to the host
    if keep_scalars:
        if type(value) in dt.PYTHON_KINDS or isinstance(value, np.generic):
            return value
        if isinstance(value, np.ndarray) and value.ndim == 0:
            return host_array(op, value, None, runtime)[()]
    return runtime.from_host(host_array(op, value, None, runtime))


def as_tensor(op: str, value: Any) -> Tensor:
    """A tensor as it is, a list of them on their device, and the rest on the default one."""
    return value if isinstance(value, Tensor) else adopt(op, value, common_runtime(op, [value]))


def as_tensors(op: str, values: Sequence[Any], out: Tensor | None = None) -> list[Tensor]:
    runtime = common_runtime(op, values, out)
    return [adopt(op, value, runtime) for value in values]
