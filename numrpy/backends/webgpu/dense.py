"""`matmul_bias` on WebGPU: in the tiled product's epilogue, wherever that product is one launch."""

from numrpy.backends.gpu.matmul import plan_in_one_launch
from numrpy.backends.webgpu.windows import fits
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.nn.dense import matmul_bias_op, plan_in_two_passes

__all__: list[str] = []


@planner(matmul_bias_op.name, "webgpu")
def plan_dense(call: Call) -> Launch:
    launch = plan_in_one_launch(call) if fits(call.result, *call.operands) else None
    return launch or plan_in_two_passes(call)
