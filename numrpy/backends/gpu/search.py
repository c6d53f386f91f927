"""Plans searches in a sorted vector: one thread bisects for each value."""

from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, Walk, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.layout import ceil_div
from numrpy.scalar import order

__all__: list[str] = []


@planner("searchsorted", *BACKENDS)
def plan_searchsorted(call: Call) -> Launch:
    (x1, x2), result = call.operands, call.result
    call.runtime.check_index_range("searchsorted", x1.size)
    traced = order.trace(x1.dtype)
    kernel = Kernel(
        "searchsorted",
        [Port("out", result.dtype, writes=True), Port("x1", x1.dtype), Port("x2", x2.dtype)],
        ceil_div(x2.size, THREADS),
        {"count": x2.size, "length": x1.size, "x1_along": x1.strides[0]}
        | {"right": int(call.params["side"] == "right")},
        {"walk": Walk.merged(x2.shape, {"x2": x2.strides}, range(x2.ndim))},
        {"make_item": traced.make_item, "precedes": traced.precedes},
        wide=needs_wide_index(result, x1, x2),
    )
    return call.runtime.prepare(kernel)  # type: ignore[no-any-return]
