"""Reading and writing by index or by mask, in tensors that span more than a binding."""

from functools import partial, wraps

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.compaction import plan_marked
from numrpy.backends.gpu.gather import plan_check_indices, plan_gather
from numrpy.backends.gpu.scatter import plan_add_positions, plan_scatter, table_cells
from numrpy.backends.webgpu.halving import halved, halves, in_pieces, part_of, widest_axis
from numrpy.backends.webgpu.windows import fits, room
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.bounds import checked_indices
from numrpy.ops.casting import ascontiguousarray, assign, astype
from numrpy.ops.gather import Gather, take_along_axis
from numrpy.ops.joining import concat
from numrpy.ops.marks import marked_positions
from numrpy.ops.scatter import scatter
from numrpy.ops.selection import where
from numrpy.ops.views import view

__all__: list[str] = []


@in_pieces("_check_indices", plan_check_indices)
def _plan_check_indices(call: Call) -> Launch:
    axis = widest_axis([call.result, *call.operands])
    return halved(_plan_check_indices, call, axis, call.result.shape)


def _gather(out: Tensor, source: Tensor, positions: Tensor) -> None:
    """`source` has the indexed axis first, and then those of `out`, which may be broadcast."""
    specs = [make_spec(out.runtime, out.dtype, out.shape), source._spec, positions._spec]
    if fits(*specs):
        assign(out, take_along_axis(source, positions[None], axis=0)[0, ...])
    elif (axis := widest_axis(specs)) == -source.ndim:
        cut = halves(source.shape[0])[1].start
        is_early, late = positions < cut, out.runtime.empty(specs[0])
        _gather(out, source[:cut], where(is_early, positions, 0))
        _gather(late, source[cut:], where(is_early, 0, positions - cut))
        where(is_early, out, late, out=out)
    else:
        for half in halves(out.shape[axis]):
            _gather(*(part_of(x, axis, half) for x in (out, source, positions)))


def _unbroadcast(shape: layout.Shape, strides: layout.Strides) -> layout.Shape:
    return tuple(size if stride else 1 for size, stride in zip(shape, strides, strict=True))


@in_pieces("gather", plan_gather)
def _plan_gather(call: Call) -> Launch:
    op = call.op
    assert isinstance(op, Gather)

    def launch(out: Tensor, *operands: Tensor) -> None:
        source, indices = op.source_and_indices(operands)
        axis = op.selection(source._spec, indices._spec, **call.params).axis
        size, step = source.shape[axis], source._spec.strides[axis]
        positions = checked_indices(op.label, indices, size, wraps=op.wraps)
        _, shape, starts, entries = op.selection(source._spec, positions._spec, **call.params)
        lines = view(source, (size, *_unbroadcast(shape, starts)), (step, *starts))
        _gather(out, lines, view(positions, _unbroadcast(shape, entries), entries))

    return launch


@in_pieces("_add_positions", plan_add_positions)
def _plan_add_positions(call: Call) -> Launch:
    axis = widest_axis([call.result, *call.operands])
    return halved(_plan_add_positions, call, axis, call.result.shape)


def _fits_a_scatter(positions: Spec, length: int) -> bool:
    table = make_spec(positions.runtime, dt.uint32, (table_cells(length, positions.size),))
    return fits(positions, table)


@planner("_scatter", "webgpu")
@wraps(plan_scatter)
def _plan_scatter(call: Call) -> Allocating:
    """The pieces run in the positions' order, so that the last of equal ones still wins."""
    (target, positions, values), place = call.operands, call.params["axis"]
    indexed, trailing = place - target.ndim, target.ndim - place - 1
    first_entry = place - values.ndim  # the axis of the values along which the positions start
    run = partial(scatter, **call.params)

    def by_entries(target: Tensor, positions: Tensor, values: Tensor) -> Tensor:
        axis = next(axis for axis in range(-positions.ndim, 0) if positions.shape[axis] > 1)
        for half in halves(positions.shape[axis]):
            run(target, part_of(positions, axis, half), part_of(values, axis - trailing, half))
        return target

    def by_places(target: Tensor, positions: Tensor, values: Tensor) -> Tensor:
        for half in halves(target.shape[indexed]):
            own = where(positions < half.stop, positions - half.start, -1)  # negative names nothing
            own = astype(own, dt.int32, copy=False) if len(half) <= 2**31 else own
            run(part_of(target, indexed, half), own, values)
        return target

    def by_slices(axis: int, target: Tensor, positions: Tensor, values: Tensor) -> Tensor:
        """Along an axis of the target that is not indexed."""
        of_values = axis if axis > indexed else axis - indexed + first_entry
        for half in halves(target.shape[axis]):
            run(part_of(target, axis, half), positions, part_of(values, of_values, half))
        return target

    if not fits(target):
        axis = widest_axis([target])
        return Allocating(by_places if axis == indexed else partial(by_slices, axis))
    if fits(values) and _fits_a_scatter(positions, target.shape[place]):
        return plan_scatter(call)
    if positions.size > 1:
        return Allocating(by_entries)
    axis = widest_axis([values])
    return Allocating(partial(by_slices, axis if axis > indexed else axis + indexed - first_entry))


@planner("_marked_positions", "webgpu")
@wraps(plan_marked)
def _plan_marked_positions(call: Call) -> Allocating:
    (x,) = call.operands
    if call.params["mark"] != "nonzero" or fits(x, call.result):
        return plan_marked(call)
    length = room(call.runtime) // max(x.dtype.itemsize, call.result.dtype.itemsize) // 16 * 16

    def by_stretches(x: Tensor) -> Tensor:
        flat = ascontiguousarray(x).reshape(-1)
        starts = range(0, x.size, length)
        return concat([marked_positions(flat[i : i + length], "nonzero") + i for i in starts])

    return Allocating(by_stretches)
