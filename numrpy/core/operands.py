"""Bringing an op's operands onto one device."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.device import runtime_of
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Immediate
from numrpy.core.tensor import Tensor
from numrpy.core.transfers import host_array
from numrpy.errors import DeviceMismatchError

__all__: list[str] = []


def _is_host_scalar(tensor: Tensor) -> bool:
    return tensor._spec.ndim == 0 and tensor._spec.runtime.backend == "cpu"


def common_runtime(op: str, operands: Sequence[Any], out: Tensor | None = None) -> Runtime:
    """The one device that the tensors are on. 0-d CPU tensors go wherever the others are."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    fixed = [x for x in tensors if not _is_host_scalar(x)] + (
        [out] if isinstance(out, Tensor) else []
    )
    runtimes = list(dict.fromkeys(x._spec.runtime for x in fixed or tensors))
    if len(runtimes) > 1:
        raise DeviceMismatchError(
            f"{op}: the tensors are on {' and '.join(str(r.device) for r in runtimes)}; "
            f"move them to one device with .on({str(runtimes[0].device)!r})"
        )
    return runtimes[0] if runtimes else runtime_of(None)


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
        value = value._data  # a 0-d CPU tensor: `common_runtime` has refused any other
    if keep_scalars:
        if type(value) in dt.PYTHON_KINDS or isinstance(value, np.generic):
            return value
        if isinstance(value, np.ndarray) and value.ndim == 0:
            return host_array(op, value, None, runtime)[()]
    return runtime.from_host(host_array(op, value, None, runtime))


def as_tensor(op: str, value: Any) -> Tensor:
    """A tensor as it is, and anything else on the default device."""
    return value if isinstance(value, Tensor) else adopt(op, value, runtime_of(None))


def as_tensors(op: str, values: Sequence[Any], out: Tensor | None = None) -> list[Tensor]:
    runtime = common_runtime(op, values, out)
    return [adopt(op, value, runtime) for value in values]
