"""A low-precision product as `epilogue.cuh` sees it, and summing one whose K was split."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import THREADS, GpuRuntime, Kernel, Port, Walk
from numrpy.backends.gpu.product import Matrices, encoder
from numrpy.core.op import Launch, WithWorkspace
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import Strides, ceil_div

__all__: list[str] = []

MAX_SIDE = 2**31 - 2**16  # tile coordinates are 32-bit


class Side(NamedTuple):
    """An operand as the kernels see it: lines of K values, contiguous unless `transposed`."""

    dtype: DType
    lines: int
    pitch: int  # in bytes
    batch_steps: Strides = (0,)
    transposed: bool = False  # neighbouring lines are contiguous, and `pitch` steps along K


@dataclasses.dataclass(frozen=True)
class Problem:
    """`lhs` times `rhs` transposed: A and B or, if `swapped`, B and A."""

    matrices: Matrices
    lhs: Side
    rhs: Side
    swapped: bool
    out: DType
    splits: int = 1
    span: int = 0  # of K in each split

    def kernel(
        self, file: str, ports: Sequence[Port], fields: Mapping[str, int], slots: Mapping[str, Any]
    ) -> Kernel:
        """With all that `epilogue.cuh` needs. `ports` go between the result and the factors."""
        matrices, lhs, rhs = self.matrices, self.lhs, self.rhs
        batch = {**matrices.batch.strides, "lhs": lhs.batch_steps, "rhs": rhs.batch_steps}
        # Whether each factor varies by row, and by column: not (0), contiguously (1) or else (2).
        forms = [
            (name, row != 0, step if step in (0, 1) else 2)
            for name in matrices.factors
            for row, step in [matrices.strides[name]]
        ]
        return Kernel(
            file,
            [Port("out", self.out, writes=True), *ports, *matrices.factor_ports()],
            groups=0,
            fields={
                **matrices.fields(),
                "rows": lhs.lines,
                "columns": rhs.lines,
                "row_tiles": 0,
                "column_tiles": 0,
                "lhs_pitch": lhs.pitch,
                "rhs_pitch": rhs.pitch,
                "splits": self.splits,
                "span": self.span,
                **fields,
            },
            walks={"batch": Walk(matrices.batch.shape, batch)},
            functions={"encode": encoder(dt.float32, self.out), **matrices.factor_functions()},
            slots={
                "swapped": self.swapped,
                "even_n": matrices.n % 2 == 0,
                "factors": tuple(forms),
                "epilogue": matrices.epilogue,
                **slots,
            },
            wide=True,
            early_start=True,
        )


def persistent_groups(items: int, tiling: Any, processors: int) -> int:
    """For blocks that each take items in turn, a cluster at a time."""
    clusters: int = min(items, processors * tiling.resident // tiling.cluster)
    if tiling.resident == 1:  # the fewest that need no more turns share L2 and power better
        clusters = ceil_div(items, ceil_div(items, clusters))
    return int(tiling.cluster * clusters)


def plan_sum(runtime: GpuRuntime, problem: Problem) -> tuple[Spec, Launch]:
    """The `float32` parts of a product, and the launch on the result, them and the factors."""
    matrices = problem.matrices
    size = matrices.batch.size * matrices.m * matrices.n
    kernel = problem.kernel("sum_splits", [Port("parts", dt.float32)], {}, {})
    kernel.groups = ceil_div(size, THREADS)
    return make_spec(runtime, dt.float32, (problem.splits, size)), runtime.prepare(kernel)


def plan_in_splits(
    runtime: GpuRuntime, problem: Problem, plan: Callable[[Problem], Launch]
) -> Launch:
    """`plan`'s launch, which takes the result, operands and factors; then the sum of the splits."""
    if problem.splits == 1:
        return plan(problem)
    unscaled = problem.matrices.without_epilogue()
    multiply = plan(dataclasses.replace(problem, matrices=unscaled, out=dt.float32))
    parts, finish = plan_sum(runtime, problem)

    def launch(workspace: list[Tensor], out: Tensor, *args: Any) -> None:
        count = len(args) - len(problem.matrices.factors)
        multiply(*workspace, *args[:count])
        finish(out, *workspace, *args[count:])

    return WithWorkspace((parts,), launch)
