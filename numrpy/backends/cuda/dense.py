"""`matmul_bias` on CUDA: one of our kernels where that beats cuBLAS and an elementwise pass."""

from numrpy import dtypes as dt
from numrpy.backends.cuda import fp8
from numrpy.backends.cuda.problem import MAX_SIDE
from numrpy.backends.gpu.matmul import plan_in_one_launch
from numrpy.backends.gpu.product import Matrices
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import ALIGNMENT
from numrpy.core.tensor import Tensor
from numrpy.nn.dense import matmul_bias_op, plan_in_two_passes

__all__: list[str] = []

_SHALLOW = 32  # up to this K, writing the result costs more than summing it without cuBLAS


def _is_mappable(call: Call, matrices: Matrices) -> bool:
    """Whether TMA can read both operands as they lie: aligned lines, along either axis."""
    for name, spec in zip("ab", call.operands, strict=False):
        step, pitch = sorted(matrices.strides[name])
        if name == "a" and matrices.m == 1:
            step, pitch = matrices.strides[name][1], 0
        others = (pitch, *matrices.batch.strides[name])
        if step != 1 or not spec.aligned or any(s < 0 or 2 * s % ALIGNMENT for s in others):
            return False
    return 0 < 2 * matrices.k <= MAX_SIDE >= max(matrices.m, matrices.n, matrices.batch.size)


def plan_on_tensor_cores(call: Call) -> Launch | None:
    matrices, dtype = Matrices.of(call, *call.operands[:2]), call.dtype
    is_half = dtype in (dt.float16, dt.bfloat16)
    if not (is_half and call.runtime.generation == 90 and _is_mappable(call, matrices)):
        return None
    run, swapped = fp8.plan_product(
        call.runtime, matrices, dtype, dtype, call.result.dtype, fp8.Summing(fast=True)
    )

    def launch(out: Tensor, a: Tensor, b: Tensor, *terms: Tensor | None) -> None:
        run(out, *((b, a) if swapped else (a, b)), *[x for x in terms if x is not None])

    return launch


@planner(matmul_bias_op.name, "cuda")
def plan_dense(call: Call) -> Launch:
    is_shallow = call.operands[0].shape[-1] <= _SHALLOW
    fused = plan_on_tensor_cores(call) or (is_shallow and plan_in_one_launch(call))
    return fused or plan_in_two_passes(call)
