"""Plans for library functions that are fastest when they allocate their own result."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy.core.op import Allocating, Call
from numrpy.core.quiet import quiet
from numrpy.core.tensor import Tensor
from numrpy.errors import OutOfMemoryError

__all__: list[str] = []


def returning(call: Call, compute: Callable[..., Any]) -> Allocating:
    """The plan whose result is the fresh array that `compute` makes from the operands' arrays."""
    runtime = call.runtime

    def plan(*operands: Any) -> Tensor:
        runtime.stats.launches += 1
        arrays = [x._data if isinstance(x, Tensor) else x for x in operands]
        try:
            result = np.asarray(quiet().run(compute, *arrays), order="C")
        except MemoryError:
            raise OutOfMemoryError(
                f"{call.op.label}: out of host memory for its result from {call.operands[0]}; "
                "free other tensors or work in pieces"
            ) from None
        runtime.count_allocation(result)
        return runtime.from_host(result)  # type: ignore[no-any-return]

    return Allocating(plan)
