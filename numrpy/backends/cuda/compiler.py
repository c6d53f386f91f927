"""From a kernel's description to a cubin. It needs NVRTC, and no GPU.

CuPy's own compile path would flush subnormals, and it cannot target `sm_90a`.
"""

import struct
from collections.abc import Sequence
from typing import Any

from numrpy.backends.cuda import cache, libraries
from numrpy.backends.gpu import template
from numrpy.backends.gpu.kernel import Kernel, Program
from numrpy.errors import DeviceUnavailableError
from numrpy.scalar.cuda import CudaRenderer

__all__: list[str] = []


def target_of(capability: int) -> str:
    return "sm_90a" if capability == 90 else f"sm_{capability}"


def source_of(program: Program, generation: int) -> str:
    renderer = CudaRenderer(generation)
    slots = {
        **program._asdict(),
        **dict(program.slots),
        "functions": renderer.module(dict(program.functions)),
        "name_of": renderer.type_name,
        "generation": generation,
    }
    return template.render("cuda", f"{program.file}.cu", slots)


def parameter_layout(kernel: Kernel) -> tuple[struct.Struct, bytes]:
    """`Params` of `interface.cuh`: how to pack the ports, and the bytes of the fields."""
    codes = "<"
    for port in kernel.ports:
        if port.access == "tiles":
            codes += f"{-struct.calcsize(codes) % 64}x128s"
        else:
            codes += "16s" if port.access == "immediate" else "Q8x"
    values = kernel.values().values()
    fixed = struct.pack(f"<{len(values)}{'q' if kernel.wide else 'i'}", *values)
    return struct.Struct(codes), fixed + bytes(-(struct.calcsize(codes) + len(fixed)) % 64)


def nvrtc_version() -> tuple[int, int]:
    nvrtc = libraries.load("cuda.bindings.nvrtc")
    try:
        major, minor = libraries.checked(nvrtc.nvrtcVersion())
    except RuntimeError as error:
        raise DeviceUnavailableError(
            f"cuda needs NVRTC ({str(error).splitlines()[0]}); {libraries.INSTALL_ADVICE}"
        ) from None
    return major, minor


def _run_nvrtc(source: str, options: Sequence[str]) -> bytes:
    nvrtc, checked = libraries.load("cuda.bindings.nvrtc"), libraries.checked

    def fetch(size_of: Any, get: Any) -> bytes:
        data = bytearray(checked(size_of(program)))
        checked(get(program, data))
        return bytes(data)

    program = checked(nvrtc.nvrtcCreateProgram(source.encode(), b"numrpy.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
        if status:
            log = fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode(
                errors="replace"
            )
            raise DeviceUnavailableError(
                f"NVRTC {nvrtc_version()} could not compile a kernel with {options}; "
                f"a newer one may: {libraries.INSTALL_ADVICE}\n{log}"
            )
        return fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def compile_program(program: Program, capability: int, generation: int) -> bytes:
    """For a card of `capability`, using no instruction newer than `generation`."""
    source = source_of(program, generation)
    # The scalar IR promises that a product and a sum round separately.
    options = (f"--gpu-architecture={target_of(capability)}", "--std=c++17", "--fmad=false")
    return cache.cached(f"{nvrtc_version()}{options}{source}", lambda: _run_nvrtc(source, options))
