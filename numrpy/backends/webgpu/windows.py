"""A buffer may be larger than a binding. A kernel then sees a window around each of its tensors."""

from typing import Any, NamedTuple

from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.errors import OutOfMemoryError

__all__: list[str] = []

GRANULE = 256  # bytes: a binding starts on such a boundary


class Window(NamedTuple):
    buffer: Any
    start: int
    size: int


def reach(spec: Spec) -> int:
    """The bytes from the lowest element to past the highest."""
    return spec.span[1] - spec.span[0]


def room(runtime: Any) -> int:
    """The reach that fits a window, wherever in its buffer a tensor starts."""
    return int(runtime.max_binding_bytes) - GRANULE


def fits(*operands: Any) -> bool:
    return all(reach(x) <= room(x.runtime) for x in operands if isinstance(x, Spec))


def past_a_binding(name: str, spec: Spec, limit: int) -> OutOfMemoryError:
    return OutOfMemoryError(
        f"{name}: {spec} spans {reach(spec):,} bytes, past this adapter's limit of {limit:,} for "
        "one binding, and this operation cannot be cut into pieces; apply it to slices, copy() a "
        "strided view first, or use another device"
    )


def window_of(kernel: str, x: Tensor, limit: int) -> Window:
    low, high = (x._offset + end for end in x._spec.span)
    start = low - low % GRANULE
    if high - start > limit:
        raise past_a_binding(f"the kernel {kernel}", x._spec, limit)
    start = min(start, x._data.size - limit)  # so that the last views share one bind group
    return Window(x._data, start, limit)
