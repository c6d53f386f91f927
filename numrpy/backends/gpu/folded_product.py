"""Plans folded products: in register tiles where those would be filled, or else pair by pair."""

from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, Walk, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div
from numrpy.ops.folded_product import merged
from numrpy.ops.matmul import Product, product_of
from numrpy.scalar import folds

__all__: list[str] = []

_LEAST_SPAN, _MOST_SPAN = 256, 32768  # terms for one thread, where K is split
_LEAST_SIDE = 16  # of a result that tiles suit


def _tile_side(call: Call, product: Product) -> int:
    """0 where each thread should take one pair."""
    if call.params["fold"].reduce == "norm" or min(product.m, product.n) < _LEAST_SIDE:
        return 0
    is_narrow = max(call.dtype.itemsize, call.result.dtype.itemsize) <= 4
    fills_device = call.result.size >= 128 * 128 * call.runtime.resident_groups // 4
    return 128 if is_narrow and fills_device and min(product.m, product.n) > 64 else 64


def _fields(product: Product, batches: int, span: int) -> dict[str, int]:
    (a_row, a_column), (b_row, b_column) = product.a_strides[-2:], product.b_strides[-2:]
    return (
        {"m": product.m, "n": product.n, "k": product.k, "span": span, "batches": batches}
        | {"a_row": a_row, "a_column": a_column, "a_along_k": int(abs(a_column) < abs(a_row))}
        | {"b_row": b_row, "b_column": b_column, "b_along_k": int(abs(b_row) < abs(b_column))}
        | {"matrices": batches * ceil_div(product.k, span)}
    )


@planner("_folded_product", *BACKENDS)
def plan_folded_product(call: Call) -> Allocating:
    runtime, (a, b, weights), result = call.runtime, call.operands, call.result
    fold, product = call.params["fold"], product_of(call.op.label, a, b)
    strides = {"a": product.a_strides, "b": product.b_strides}
    batch = Walk.merged(product.batch, strides, range(len(product.batch)))
    side, pairs = _tile_side(call, product), batch.size * product.m * product.n
    tiles = {"tiles_m": ceil_div(product.m, side or 1), "tiles_n": ceil_div(product.n, side or 1)}
    groups = batch.size * tiles["tiles_m"] * tiles["tiles_n"]
    room = (
        runtime.resident_groups // 4 // groups
        if side
        else runtime.resident_groups * THREADS // pairs
    )
    span = min(max(ceil_div(product.k, max(room, 1)), _LEAST_SPAN), _MOST_SPAN)
    splits = ceil_div(product.k, span)
    parts = make_spec(runtime, result.dtype, (splits, *result.shape))
    runtime.check_index_range(call.op.label, max(splits * pairs, product.k))

    fields = _fields(product, batch.size, span) | tiles
    fields |= {"results": result.size // batch.size, "condensed": int(call.params["condensed"])}
    ports = [Port("out", result.dtype, writes=True), Port("a", a.dtype), Port("b", b.dtype)]
    ports.append(Port("power", result.dtype, "immediate"))
    if weights is not None:
        ports.append(Port("weights", weights.dtype))
        fields["weights_along"] = weights.strides[0]

    def prepare(reduce: str, side: int, *, repairs: bool = False) -> Launch:
        traced = folds.trace(fold.combine, reduce, a.dtype, result.dtype, weights is not None)
        kernel = Kernel(
            "fold_tiles" if side else "fold_pairs",
            ports,
            splits * groups if side else ceil_div(splits * pairs, THREADS),
            fields,
            {"batch": batch},
            traced._asdict()
            | ({"is_doubtful": folds.trace_doubt(result.dtype)} if repairs else {}),
            {"number": traced.value_of.result, "weight": traced.weight_of.result}
            | {"state": traced.start.result, "quads": side // 64}
            | {"weighted": weights is not None, "repairs": repairs},
            needs_wide_index(a, b, weights, make_spec(runtime, result.dtype, (splits * pairs,))),
        )
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    launches = [prepare(fold.reduce, side)]
    if fold.reduce == "length":
        launches.append(prepare("norm", 0, repairs=True))
    power = result.dtype.type(fold.power)

    def plan(a: Tensor, b: Tensor, weights: Tensor | None) -> Tensor:
        out: Tensor = runtime.empty(parts if splits > 1 else result)
        for launch in launches:
            launch(out, a, b, power, *([] if weights is None else [weights]))
        return merged(out, 0, fold) if splits > 1 else out

    return Allocating(plan)
