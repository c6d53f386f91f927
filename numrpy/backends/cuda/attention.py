"""Plans attention on the tensor cores, staging an operand that they cannot read as it lies."""

import math
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.gpu import attention as general
from numrpy.backends.gpu.product import Staging
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.layout import round_up
from numrpy.nn.attention import Geometry

__all__: list[str] = []

HALF_FORMATS = {dt.bfloat16: "bf16", dt.float16: "f16"}
_MAX_HEAD = 256  # whose sums fit in a thread's registers
_MAX_SPAN = 1 << 15  # tensor cores truncate their sums, which must therefore stay short


class Shape(NamedTuple):
    rows: int
    keys: int
    resident: int  # blocks on one multiprocessor


def _shape(rows: int, head: int, is_plain: bool, generation: int) -> Shape:
    """Away from Hopper, a block may have only 99 KiB of shared memory."""
    is_hopper = generation == 90
    if head > 128:
        return Shape(64, 64 if is_hopper else 32, 1)
    if rows <= 64:
        return Shape(64, 64, 2)
    keys = 128 if is_hopper and is_plain and head == 64 else 64
    return Shape(128, keys, 2 if is_hopper else 1)


def _mask_lanes(mask: Spec | None, sizes: Geometry, keys: int) -> int:
    """As many as one aligned load can hold, of the keys that one thread has."""
    if mask is None:
        return 1
    return max(math.gcd(16 // mask.dtype.itemsize, keys // 4, *sizes.strides["mask"][:-1]), 2)


def _tiling(call: Call, sizes: Geometry) -> general.Tiling:
    depth, width, mask = round_up(sizes.depth, 64), round_up(sizes.width, 64), call.operands[3]
    rows = sizes.queries * sizes.batch[-1]
    shape = _shape(rows, max(depth, width), mask is None, call.runtime.generation)
    slots = {
        "format": HALF_FORMATS[call.dtype],
        "widths": tuple(sorted({shape.keys, width})),
        "depth": depth,
        "fills_panels": (depth, width) == (sizes.depth, sizes.width),
        "scales_late": (mask is None or mask.dtype == dt.bool_) and 1e-30 < sizes.scale < 1e30,
        "resident": shape.resident,
    }
    return general.Tiling(
        "attention_halves",
        shape.rows,
        shape.keys,
        width,
        call.runtime.processors * shape.resident,
        slots,
        lanes=2,
        mask_lanes=_mask_lanes(mask, sizes, shape.keys),
        max_span=_MAX_SPAN,
        threads=2 * shape.rows,
        shared_bytes=1024 + 2 * (shape.rows * depth + 2 * shape.keys * (depth + width)),
    )


def _staging(x: Spec) -> Staging | None:
    *others, step = x.strides_for(x.shape)
    has_aligned_rows = x.aligned and not any(stride % 8 for stride in others)
    return None if has_aligned_rows and step == 1 else Staging(x, x.dtype, -1)


@planner("attention", "cuda", dtypes=HALF_FORMATS)
def plan_attention(call: Call) -> Allocating:
    *factors, mask = call.operands
    if any(x.size == 0 or x.shape[-1] > _MAX_HEAD for x in factors):
        return general.plan_attention(call)
    stagings = [_staging(x) for x in factors]
    operands = [*(s.spec if s else x for s, x in zip(stagings, factors, strict=True)), mask]
    plan = general.plan_tiled(call, operands, _tiling(call, general.sizes_of(call, operands)))

    def staged(*tensors: Tensor) -> Any:
        return plan(
            *(s(x) if s else x for s, x in zip(stagings, tensors, strict=False)), tensors[3]
        )

    return Allocating(staged if any(stagings) else plan)
