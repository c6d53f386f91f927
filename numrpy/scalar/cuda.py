"""Renders the scalar IR to CUDA C++, for `kernels/cuda/prelude.cuh` and `--fmad=false`."""

import math
from typing import Any

from numrpy.scalar.floats import bits_of
from numrpy.scalar.ir import Function, Type, Value, unsigned
from numrpy.scalar.render import Renderer

__all__: list[str] = []

# CUDA's own maths library is within 4 ulp for all of these, and faster than ours.
_UNARY = (
    "acos acosh asin asinh atan atanh cbrt cos cosh erf exp exp2 expm1 log log10 log1p "
    "log2 rsqrt sin sinh sqrt tan tanh tgamma"
)
_BINARY = "atan2 fmod pow"  # not hypot, which overflows early at the very top of the range
_SUFFIX = {"f32": "f", "f64": ""}
_SINCOS = "[&] {{ Record_T_T r; sincosS({}, &r.f0, &r.f1); return r; }}()"
_NATIVE = {
    **{f"{n}({t})": f"{n}{s}({{}})" for n in _UNARY.split() for t, s in _SUFFIX.items()},
    **{f"{n}({t},{t})": f"{n}{s}({{}}, {{}})" for n in _BINARY.split() for t, s in _SUFFIX.items()},
    **{f"divide({t},{t})": "{} / {}" for t in _SUFFIX},
    **{f"sincos({t})": _SINCOS.replace("T", t).replace("S", s) for t, s in _SUFFIX.items()},
    **{f"isnan({t})": "isnan({})" for t in _SUFFIX},
    "full_product(u64,u64)": "Record_u64_u64{{__umul64hi({0}, {1}), {0} * {1}}}",
    "rough_log(f32)": "__logf({})",
    **{f"quick_{n}(f32)": f"quick_{n}({{}})" for n in ("exp2", "reciprocal")},
    "widen(u32,float16)": "float16_to_f32({})",
    "widen(u32,float32)": "(f64)bit_cast<f32>({})",
    "narrow(f32,float16,False)": "f32_to_float16({})",
    "narrow(f32,bfloat16,False)": "f32_to_bfloat16({})",
    "narrow(f64,float32,False)": "bit_cast<u32>((f32){})",
}
_NATIVE_FP8 = {
    "widen(u32,float8_e4m3fn)": "e4m3_to_f32({})",
    "narrow(f32,float8_e4m3fn,True)": "f32_to_e4m3_saturating({})",
}


class CudaRenderer(Renderer):
    def __init__(self, generation: int) -> None:
        super().__init__(_NATIVE | _NATIVE_FP8 if generation >= 89 else _NATIVE, fuses=True)

    def primitive_name(self, type: Type) -> str:
        return type.name

    def literal(self, type: Type, number: Any) -> str:
        if type.kind == "b":
            return "true" if number else "false"
        if type.kind != "f":
            return f"({type}){number % 2**type.bits:#x}ull"
        if math.isfinite(number):
            return f"({type})({number.hex()})"
        return f"bit_cast<{type}>({self.literal(unsigned(type), bits_of(number, type))})"

    def operation(self, value: Value, args: list[str]) -> str:
        type = value.type
        # C++ leaves signed overflow undefined, so signed arithmetic goes through unsigned.
        wrapping = [f"({unsigned(type)}){arg}" for arg in args]
        match value.op:
            case "+" | "-" | "*" | "<<" if type.kind == "i":
                return f"({type})({wrapping[0]} {value.op} {wrapping[1]})"
            case "negate":
                return f"-{args[0]}" if type.kind == "f" else f"({type})(0 - {wrapping[0]})"
            case "invert":
                return ("!" if type.kind == "b" else "~") + args[0]
            case "convert":
                return f"({type}){args[0]}"
            case "bitcast":
                return f"bit_cast<{type}>({args[0]})"
            case "select":
                return "{} ? {} : {}".format(*args)
            case "fma" | "builtin":
                return f"{value.detail or 'fma'}{_SUFFIX[type.name]}({', '.join(args)})"
            case "pack":
                return f"{self.type_name(type)}{{{', '.join(args)}}}"
        return f"{args[0]} {value.op} {args[1]}"

    def declaration(self, value: Value, initial: str, *, mutable: bool) -> str:
        qualifier = "" if mutable else "const "
        return f"{qualifier}{self.type_name(value.type)} {self.name(value)} = {initial};"

    def loop_head(self, counter: str, limit: str) -> str:
        return f'_Pragma("unroll 1") for (u32 {counter} = 0; {counter} < {limit}; ++{counter}) {{'

    def function_head(self, name: str, function: Function) -> str:
        listed = ", ".join(f"{self.type_name(p.type)} {self.name(p)}" for p in function.parameters)
        return f"__device__ inline {self.type_name(function.result)} {name}({listed})"

    def record_definition(self, type: Type) -> str:
        fields = " ".join(f"{self.type_name(t)} f{i};" for i, t in enumerate(type.fields))
        return f"struct {type} {{ {fields} }};"

    def table_definition(self, name: str, type: Type, constants: list[str]) -> str:
        return f"__device__ const {type} {name}[] = {{{', '.join(constants)}}};"
