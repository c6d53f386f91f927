"""Kernels that are written once, in the part of WGSL that reads as C++ after a few substitutions.

Such a file lies in `kernels/wgsl` and defines `fn run(group: u32)`. It gets `thread`, `THREADS`,
the fields as `params.name`, `load_x(at)` and `store_x(at, value)` for a tensor `x`, `load_x(0u)`
for a counter, and the types `Real` and `Number` with the arithmetic of `numbers.wgsl`.

Its `const`, `struct` and `var<workgroup>` declarations and its functions' heads take one line each.
It declares locals without types, and uses no vectors or pointers. Float literals are `Real`.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.gpu import template
from numrpy.backends.gpu.kernel import Kernel, Port
from numrpy.core.op import Launch
from numrpy.core.runtime import Runtime
from numrpy.dtypes import DType
from numrpy.scalar import codec
from numrpy.scalar.ir import U32, Function, Type, Value, trace

__all__: list[str] = []

# The loop passes that one invocation may spend in a dispatch. Mesa's software adapter stops at
# 65,535, and a real driver's watchdog is far off.
PASSES = 30_000

_NUMBER = Type("Number", "f")
_ELEMENTS = {"input": _NUMBER, "Number": _NUMBER, "Real": Type("Real", "f"), "u32": U32}
_FLOAT = re.compile(r"(?<![\w.])\d+\.\d+(e-?\d+)?")
_PAIR = re.compile(r"(\w+): (\w+)")


def workgroup_bytes(runtime: Runtime) -> int:
    """The workgroup memory to count on. An adapter with 64-bit floats is past WebGPU's minimum."""
    if runtime.backend == "cuda":
        return 48 << 10
    return 32 << 10 if runtime.supports(dt.float64) else 16 << 10


def _structure(name: str, members: str) -> str:
    typed = _PAIR.sub(r"\2 \1", members)
    copies = _PAIR.sub(r"\1(\1)", members)
    return (
        f"struct {name} {{ {typed.replace(',', ';')}; {name}() = default; "
        f"__device__ {name}({typed}) : {copies} {{}} }};"
    )


def _declaration(line: str) -> str | None:
    """The C++ for a line that belongs outside the class that holds the functions."""
    if match := re.match(r"struct (\w+) \{ (.*) \}", line):
        return _structure(*match.groups())
    if match := re.match(r"var<workgroup> (\w+): array<(\w+), CAPACITY>;", line):
        return "extern __shared__ {1} {0}[];".format(*match.groups())  # sized at the launch
    if match := re.match(r"var<workgroup> (\w+): array<(\w+), (.*)>;", line):
        return "__shared__ {1} {0}[{2}];".format(*match.groups())
    if match := re.match(r"var<workgroup> (\w+): atomic<u32>;", line):
        return f"__shared__ u32 {match[1]};"
    return f"constexpr auto {line[6:]}" if line.startswith("const ") else None


def _member(line: str) -> str:
    if match := re.match(r"fn (\w+)\((.*?)\)(?: -> (\w+))? (\{.*)", line):
        name, parameters, result, rest = match.groups()
        typed = _PAIR.sub(r"\2 \1", parameters)
        line = f"__device__ {result or 'void'} {name}({typed}) {rest}"
    line = re.sub(r"^var<private> (\w+): (\w+)", r"\2 \1", line)
    return re.sub(r"\bvar\b", "auto", re.sub(r"\blet\b", "const auto", line))


@cache
def translated(file: str, backend: str, slots: tuple[tuple[str, Any], ...]) -> dict[str, str]:
    """The slots that hold a file's text in the backend's language."""
    text = template.render("wgsl", f"{file}.wgsl", dict(slots))
    text = _FLOAT.sub(r"Real(\g<0>)", re.sub(r" *//.*", "", text))
    if backend != "cuda":
        return {"body": text}
    lines = [(line, _declaration(line)) for line in text.splitlines()]
    return {
        "declarations": "\n".join(outside for _, outside in lines if outside),
        "body": "\n".join(_member(line) for line, outside in lines if not outside),
    }


@cache
def _traced(body: Callable[[Value], Value], real: Type) -> Function:
    return trace(body.__name__, body, [real])


def prepare(
    runtime: Runtime,
    file: str,
    dtype: DType,
    ports: Mapping[str, str],
    groups: int,
    threads: int,
    fields: Mapping[str, int],
    functions: Mapping[str, Callable[[Value], Value]] | None = None,
    **slots: Any,
) -> Launch:
    """A port is a tensor of "Number", "Real" or "u32", an "input" of numbers that is only read,
    or a "counter": a `numpy.uint32`. `functions` are scalar IR functions of one `Real`.
    """
    described = (tuple(each.items()) for each in (ports, fields, functions or {}, slots))
    return _prepare(runtime, file, dtype, groups, threads, *described)


@lru_cache(1024)
def _prepare(
    runtime: Any,
    file: str,
    dtype: DType,
    groups: int,
    threads: int,
    ports: tuple[tuple[str, str], ...],
    fields: tuple[tuple[str, int], ...],
    functions: tuple[tuple[str, Callable[[Value], Value]], ...],
    slots: tuple[tuple[str, Any], ...],
) -> Launch:
    real = dt.real_dtype(dtype)
    stored = {"input": dtype, "Number": dtype, "Real": real, "u32": dt.uint32}
    numbers = {
        "real": codec.value_type(real).name,
        "is_complex": dtype != real,
        "epsilon": float(np.finfo(real).eps),
    }
    kernel = Kernel(
        "portable",
        [
            Port(name, dt.uint32, "immediate")
            if kind == "counter"
            else Port(name, stored[kind], writes=kind != "input", record=_ELEMENTS[kind])
            for name, kind in ports
        ],
        groups,
        {"groups": groups, **dict(fields)},
        functions={name: _traced(body, codec.value_type(real)) for name, body in functions},
        slots={**numbers, **translated(file, runtime.backend, (*numbers.items(), *slots))},
        threads=threads,
    )
    return runtime.prepare(kernel)  # type: ignore[no-any-return]
