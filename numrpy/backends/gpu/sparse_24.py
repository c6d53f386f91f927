"""Plans the expansion of a 2:4 matrix, and its product with a few rows."""

from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, needs_wide_index
from numrpy.backends.gpu.sparse import row_port, summing
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.spec import Spec
from numrpy.layout import ceil_div
from numrpy.sparse.two_of_four import expand_24, product_24

__all__: list[str] = []

_FEW_ROWS = 3  # of x: for more, expanding and a dense product are faster
_TEAM = 32
_MOST_COLUMNS = 2**20  # which bounds a thread's passes


def _matrix(call: Call, values: Spec, metadata: Spec) -> tuple[list[Port], dict[str, int]]:
    call.runtime.check_index_range(call.op.label, 2 * values.size)
    packs = call.runtime.backend == "cuda"  # WebGPU packs only four
    kept = row_port("values", values, 2) if packs else Port("values", values.dtype, lanes=2)
    fields = {"rows": values.shape[0], "groups": values.shape[1] // 2}
    fields |= {"values_along": values.strides[0], "values_step": values.strides[1]}
    fields["metadata_along"] = metadata.strides[0]
    return [kept, Port("metadata", metadata.dtype)], fields


@planner(expand_24.name, *BACKENDS)
def plan_expand(call: Call) -> Launch:
    (ports, fields), result = _matrix(call, *call.operands), call.result
    kernel = Kernel(
        "sparse_24_expand",
        [row_port("out", result, 4, writes=True), *ports],
        ceil_div(result.size // 4, THREADS),
        fields | {"out_step": 1},
        wide=needs_wide_index(result, *call.operands),
    )
    return call.runtime.prepare(kernel)  # type: ignore[no-any-return]


@planner(product_24.name, *BACKENDS)
def plan_product(call: Call) -> Launch | Allocating:
    (x, values, metadata), result = call.operands, call.result
    if x.shape[0] > _FEW_ROWS or x.shape[1] > _MOST_COLUMNS:
        return Allocating(product_24.decomposition)
    ports, fields = _matrix(call, values, metadata)
    functions, slots = summing(call, values, x)
    kernel = Kernel(
        "sparse_24_product",
        [Port("out", result.dtype, writes=True), *ports, row_port("x", x, 4)],
        ceil_div(result.size, THREADS // _TEAM),
        fields | {"batch": x.shape[0], "x_along": x.strides[0], "x_step": x.strides[1]},
        functions=functions,
        slots=slots | {"team": _TEAM},
        wide=needs_wide_index(result, *call.operands),
    )
    launch = call.runtime.prepare(kernel)
    return lambda out, x, values, metadata: launch(out, values, metadata, x)
