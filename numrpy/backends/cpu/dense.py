"""`matmul_bias` on the CPU: BLAS, and then the rest in blocks that stay in cache."""

from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.nn.dense import matmul_bias_op, plan_in_two_passes

__all__: list[str] = []


@planner(matmul_bias_op.name, "cpu")
def plan_dense(call: Call) -> Launch:
    return plan_in_two_passes(call)
