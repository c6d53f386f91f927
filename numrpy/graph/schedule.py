"""From the calls that a fused function made to the kernels that compute its results."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from numrpy.core.op import Call, Op
from numrpy.core.spec import Spec
from numrpy.graph.expression import Step, expression_of, fused_map, fused_reduction
from numrpy.ops.reductions import Reduction

__all__: list[str] = []

MAX_STEPS = 256  # of one kernel, which bounds the time to compile it

# Each value is given (None), or is a call and the positions of its operands among the values.
Log = Sequence[tuple[Call, tuple[int, ...]] | None]


class Launch(NamedTuple):
    position: int  # of its result
    op: Op
    sources: tuple[int, ...]
    params: Mapping[str, Any]


def _stored(log: Log, results: Sequence[int]) -> set[int]:
    """The values that go to memory: the results, and more where one kernel cannot hold it all."""
    stored = set(results)
    tensors: dict[int, set[int]] = {}  # what a kernel for each computed value would read
    steps: dict[int, set[int]] = {}
    for position, entry in enumerate(log):
        while entry is not None:
            call, sources = entry
            inlined = [i for i in sources if log[i] is not None and i not in stored]
            read = {i for i, x in zip(sources, call.operands, strict=True) if isinstance(x, Spec)}
            tensors[position] = read.difference(inlined).union(*(tensors[i] for i in inlined))
            steps[position] = {position}.union(*(steps[i] for i in inlined))
            too_many = len(tensors[position]) >= call.runtime.max_bindings
            if not inlined or not (too_many or len(steps[position]) > MAX_STEPS):
                break
            stored.add(max(inlined, key=lambda i: (len(tensors[i]), len(steps[i]))))
    return stored


def _launch(log: Any, position: int, stored: set[int]) -> Launch:
    pending, inlined, dtypes = [position], {position}, {}
    while pending:
        call, sources = log[pending.pop()]
        for i, spec in zip(sources, call.operands, strict=True):
            if log[i] is None or i in stored:
                dtypes[i] = spec.dtype
            elif i not in inlined:
                inlined.add(i)
                pending.append(i)
    last, sources = log[position]
    if len(inlined) == 1:
        return Launch(position, last.op, sources, last.params)
    reduces = isinstance(last.op, Reduction)
    operands, order = sorted(dtypes), sorted(inlined - {position} if reduces else inlined)
    place = {i: n for n, i in enumerate([*operands, *order])}
    steps = (
        Step(c.op, tuple(place[i] for i in used), c.inputs, c.result.dtype, (*c.params.items(),))
        for c, used in (log[i] for i in order)
    )
    params = {"expression": expression_of(tuple(dtypes[i] for i in operands), tuple(steps))}
    if reduces:
        params |= {"reduction": last.op, **last.params}
    return Launch(position, fused_reduction if reduces else fused_map, tuple(operands), params)


@lru_cache(256)
def schedule(log: Log, results: tuple[int, ...]) -> list[Launch]:
    """In the order to run them. What no result needs is left out."""
    stored, pending = _stored(log, results), list(results)
    launches: dict[int, Launch] = {}
    while pending:
        if log[position := pending.pop()] is not None and position not in launches:
            launches[position] = _launch(log, position, stored)
            pending += launches[position].sources
    return [launches[position] for position in sorted(launches)]
