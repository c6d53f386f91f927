"""Plans attention for both GPUs: tiles of queries, and splits of the keys where tiles are few.

The queries of all the heads that share keys and values are the rows of one problem, in the order
[position][head]. A group takes a tile of those rows and a span of the keys.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import BACKENDS, Kernel, Port, Walk, lane_port, needs_wide_index
from numrpy.backends.gpu.product import decoder, encoder
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.quiet import quiet
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.nn.attention import Geometry, geometry_of
from numrpy.scalar import codec, exponential, ir

__all__: list[str] = []

OPERANDS = ("query", "key", "value", "mask")
_KEYS = 64  # in a tile
_FEW_ROWS = 16  # up to here, streaming the keys for four rows at a time beats a tile of 64
_MAX_SPAN = 1 << 15  # of one thread's sum
_MAX_PASSES = 1 << 15  # of one thread's loops


class Tiling(NamedTuple):
    file: str
    rows: int
    keys: int
    columns: int  # of the values; wider ones take several groups, which repeat the scores
    capacity: int  # groups that fill the device
    slots: Mapping[str, Any]
    lanes: int = 4  # of the result
    mask_lanes: int = 1
    max_span: int = _MAX_SPAN
    threads: int = 256
    shared_bytes: int = 0


@cache
def _bias_of(stored: DType, working: DType) -> ir.Function:
    """From a mask's raw element to what it adds to a score."""
    if stored != dt.bool_:
        return decoder(stored, working)
    number = codec.value_type(working)
    return ir.trace("bias", lambda raw: ir.select(raw != 0, number(0), -math.inf), [ir.U32])


@cache
def _double_exp() -> ir.Function:
    return ir.trace("exp", exponential.exp, [ir.F64])


def _result_parts(
    out: Spec, statistics: Spec | None, width: int, lanes: int
) -> tuple[list[Port], dict[str, ir.Function], dict[str, Any]]:
    """The ports, functions and slots with which `attention_results` stores a row."""
    working = dt.working_dtype(out.dtype)
    ports = [lane_port("out", out, lanes, 1, (width,), writes=True)]
    functions = {"encode": encoder(working, out.dtype)}
    if statistics is not None:
        ports.append(Port("statistics", working, writes=True))
    functions |= {"raw_of": encoder(working, working), "number_of": decoder(working, working)}
    if working == dt.float64:
        functions["double_exp"] = _double_exp()
    slots = {"number": codec.value_type(working), "normalizes": statistics is None}
    return ports, functions, slots


def _walks(sizes: Geometry) -> dict[str, Walk]:
    """Over the problems and over the rows of one. The offset `out` counts rows of the result."""
    shape = (*sizes.batch, sizes.queries)
    strides = {name: steps[:-1] for name, steps in sizes.strides.items()}
    strides["out"] = layout.dense_strides(shape)
    by_row: dict[str, layout.Strides]
    by_row = {n: strides[n][:-3:-1] for n in ("query", "mask", "out") if n in strides}
    return {
        "batch": Walk.merged(shape, strides, range(len(shape) - 2)),
        "line": Walk((sizes.queries, sizes.batch[-1]), {**by_row, "position": (1, 0)}),
    }


def _rows_to_skim(line: Walk) -> int:
    """How many rows of the mask say which keys any row sees; 0 if reading them twice costs much."""
    if "mask" not in line.strides:
        return 0
    return 1 if not any(line.strides["mask"]) else line.size if line.size <= _FEW_ROWS else 0


def _plan_merge(call: Call, parts: Spec) -> Launch:
    splits, results, width = parts.shape
    ports, functions, slots = _result_parts(call.result, None, width, 4)
    ports += [lane_port("parts", parts, 4, 1, (width,)), Port("part_statistics", parts.dtype)]
    column_tiles = ceil_div(width, 128)
    fields = {"splits": splits, "results": results, "width": width, "column_tiles": column_tiles}
    return call.runtime.prepare(  # type: ignore[no-any-return]
        Kernel(
            "attention_merge",
            ports,
            results * column_tiles,
            {**fields, "out_step": 1, "parts_step": 1},
            functions=functions,
            slots=slots,
            wide=needs_wide_index(parts),
            early_start=True,
        )
    )


def _plan_spans(
    call: Call,
    operands: Sequence[Spec | None],
    sizes: Geometry,
    tiling: Tiling,
    span: int,
    targets: tuple[Spec, Spec | None],
) -> Launch:
    """Its arguments are the result, any statistics, the operands that are there, and the scale."""
    walks, working = _walks(sizes), dt.working_dtype(call.dtype)
    rows, splits = walks["line"].size, max(ceil_div(sizes.keys, span), 1)
    row_tiles, column_tiles = ceil_div(rows, tiling.rows), ceil_div(sizes.width, tiling.columns)
    groups = splits * walks["batch"].size * row_tiles * column_tiles
    fields = {
        "rows": rows,
        "keys": sizes.keys,
        "depth": sizes.depth,
        "width": sizes.width,
        "results": walks["batch"].size * rows,
        "span": span,
        "splits": splits,
        "batches": walks["batch"].size,
        "row_tiles": row_tiles,
        "column_tiles": column_tiles,
        "is_causal": int(call.params["is_causal"]),
        "skimmed_rows": _rows_to_skim(walks["line"]),
        "out_step": 1,
    }
    ports, functions, slots = _result_parts(*targets, sizes.width, tiling.lanes)
    functions["element_of"] = decoder(call.dtype, working)
    for name, spec in zip(OPERANDS, operands, strict=True):
        if spec is not None:
            *others, step = sizes.strides[name]
            lanes = tiling.mask_lanes if name == "mask" else 4
            ports.append(lane_port(name, spec, lanes, step, others))
            fields |= {f"{name}_step": step, f"{name}_row": others[-1]}
    if (mask := operands[3]) is not None:
        functions["bias_of"] = _bias_of(mask.dtype, working)
    return call.runtime.prepare(  # type: ignore[no-any-return]
        Kernel(
            tiling.file,
            [*ports, Port("scale", working, "immediate")],
            groups,
            fields,
            walks,
            functions,
            {
                **slots,
                **tiling.slots,
                "tile": (tiling.rows, tiling.keys, tiling.columns),
                "has_mask": mask is not None,
            },
            needs_wide_index(*targets, *operands),
            tiling.threads,
            tiling.shared_bytes,
            early_start=True,
        )
    )


def sizes_of(call: Call, operands: Sequence[Any]) -> Geometry:
    query, key, value, mask = operands
    sizes = geometry_of(query, key, value, mask, call.params["scale"], call.params["enable_gqa"])
    return (
        sizes._replace(keys=min(sizes.keys, sizes.queries)) if call.params["is_causal"] else sizes
    )


def _span(sizes: Geometry, tiling: Tiling) -> int:
    """The keys of one group. A split must be long enough to pay for storing its rows."""
    rows = sizes.queries * sizes.batch[-1]
    tiles = math.prod(sizes.batch[:-1]) * ceil_div(rows, tiling.rows)
    splits = max(min(tiling.capacity // tiles, sizes.keys // (4 * min(rows, tiling.rows))), 1)
    span = min(ceil_div(sizes.keys, splits), tiling.max_span)
    return layout.round_up(max(span, 1), tiling.keys)


def plan_tiled(call: Call, operands: Sequence[Spec | None], tiling: Tiling) -> Callable[..., Any]:
    """From the operands to the result. A row's statistics are its top score and total weight."""
    runtime, sizes, working = call.runtime, sizes_of(call, operands), dt.working_dtype(call.dtype)
    runtime.check_index_range(call.op.label, max(sizes.keys, sizes.depth))
    empty, result, rows = runtime.empty, call.result, call.result.shape[:-1]
    span, scale = _span(sizes, tiling), quiet().run(working.type, sizes.scale)
    count = 3 if operands[3] is None else 4
    if sizes.keys <= span:
        launch = _plan_spans(call, operands, sizes, tiling, span, (result, None))
    else:
        shape = (ceil_div(sizes.keys, span), math.prod(rows))
        parts, part_statistics = (
            make_spec(runtime, working, (*shape, n)) for n in (sizes.width, 2)
        )
        run = _plan_spans(call, operands, sizes, tiling, span, (parts, part_statistics))
        merge = _plan_merge(call, parts)

        def launch(out: Tensor, *args: Any) -> None:
            partial = empty(parts), empty(part_statistics)
            run(*partial, *args)
            merge(out, *partial)

    def plan(*tensors: Tensor) -> Tensor:
        out: Tensor = empty(result)
        launch(out, *tensors[:count], scale)
        return out

    return plan


def _tiling(call: Call, sizes: Geometry) -> Tiling:
    capacity, is_double = call.runtime.resident_groups // 4, call.dtype == dt.float64
    side = max(layout.next_power_of_two(max(sizes.depth, sizes.width)), 64)
    if sizes.queries * sizes.batch[-1] <= _FEW_ROWS and side <= 256:
        return Tiling("attention_decode", 4, _KEYS, side, capacity, {})
    columns = 64 if is_double or sizes.width <= 64 else 128
    tiles = min(_MAX_PASSES // (sizes.depth // 16 + 8), _MAX_SPAN // _KEYS)
    return Tiling("attention_tiles", 64, _KEYS, columns, capacity, {}, max_span=tiles * _KEYS)


@planner("attention", *BACKENDS)
def plan_attention(call: Call) -> Allocating:
    if call.result.size == 0:
        return Allocating(lambda *operands: call.runtime.empty(call.result))
    return Allocating(plan_tiled(call, call.operands, _tiling(call, sizes_of(call, call.operands))))
