"""From a kernel's description to a WGSL compute pipeline."""

from typing import Any, NamedTuple

from numrpy.backends.gpu import template
from numrpy.backends.gpu.kernel import Port, Program
from numrpy.backends.webgpu.adapters import is_hardware
from numrpy.scalar.wgsl import WgslRenderer

__all__: list[str] = []

GRID_WIDTH = 32768  # a grid axis ends at 65,535, so more groups wrap into a second axis


class Pipeline(NamedTuple):
    pipeline: Any
    bindings: Any  # the bind group layout: the parameters, then each port that is a tensor


def parameter_words(port: Port) -> int:
    """What a port adds to the parameters: a scalar's bits, or a tensor's offset."""
    return max(port.size // 4, 1) if port.access == "immediate" else 1


def source_of(program: Program, aliased: bool, renderer: WgslRenderer) -> str:
    slots = {
        **program._asdict(),
        **dict(program.slots),
        "functions": renderer.module(dict(program.functions)),
        "name_of": renderer.type_name,
        "parameter_words": parameter_words,
        "aliased": aliased,
        "grid_width": GRID_WIDTH,
    }
    return template.render("wgsl", f"{program.file}.wgsl", slots)


def _renderer_for(adapter: Any) -> WgslRenderer:
    is_nvidia = (adapter.info["vendor_id"], adapter.info["backend_type"]) == (0x10DE, "Vulkan")
    # On a processor with only AVX2, Mesa 22.3 misrounds an f64's ties, and fractions past 2**24.
    return WgslRenderer(fuses=is_nvidia, misrounds=not is_hardware(adapter))


def compile_pipeline(device: Any, program: Program, aliased: bool) -> Pipeline:
    """One buffer cannot be bound both read-only and writable, so `aliased` makes all writable."""
    tensors = [port for port in program.ports if port.access != "immediate"]
    buffers: list[dict[str, Any]] = [{"type": "uniform", "has_dynamic_offset": True}]
    buffers += [
        {"type": "storage" if p.writes or aliased else "read-only-storage"} for p in tensors
    ]
    bindings = device.create_bind_group_layout(
        entries=[
            {"binding": index, "visibility": "COMPUTE", "buffer": buffer}
            for index, buffer in enumerate(buffers)
        ]
    )
    source = source_of(program, aliased, _renderer_for(device.adapter))
    module = device.create_shader_module(code=source)
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[bindings]),
        compute={"module": module, "entry_point": "main"},
    )
    return Pipeline(pipeline, bindings)
