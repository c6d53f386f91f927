"""Renders the scalar IR to WGSL.

Shader compilers assume there is no NaN, infinity or signed zero, and they rearrange sums. So each
float result is passed through an exclusive-or with `params.zero`, a uniform that they cannot see
through, except inside a `relaxed` block. Signs and NaN tests work on the bits.
"""

import math
import sys
from typing import Any

from numrpy.scalar.floats import bits_of
from numrpy.scalar.ir import F32, F64, Function, Type, Value, unsigned
from numrpy.scalar.render import Renderer

__all__: list[str] = []

_SUFFIX = {"i32": "i", "u32": "u", "i64": "li", "u64": "lu", "f32": "f", "f64": "lf"}
_BUILTIN = {"rint": "round", "fmin": "min", "fmax": "max"}
_BOOLEAN = {"&": "&", "|": "|", "^": "!=", "==": "=="}


def _by_floor(name: str, x: str) -> str:
    """`trunc` or `rint` of an `f64`."""
    low = f"floor({x})"
    if name == "trunc":
        return f"select({low}, ceil({x}), {x} < 0.0lf)"
    middle, is_odd = f"({low} + 0.5lf)", f"(floor({low} * 0.5lf) != {low} * 0.5lf)"
    return f"select({low}, ceil({x}), ({x} > {middle}) | (({x} == {middle}) & {is_odd}))"


class WgslRenderer(Renderer):
    def __init__(self, fuses: bool = False, misrounds: bool = False) -> None:
        """`fuses` says that the adapter's `fma` rounds once, which WGSL does not promise.

        `misrounds` says that its `round` and `trunc` of an `f64` are not to be trusted.
        """
        super().__init__({}, fuses)
        self._avoided = ("rint", "trunc") if misrounds else ()

    def primitive_name(self, type: Type) -> str:
        return f"vec{len(type.fields)}<u32>" if type.kind == "w" else type.name

    def literal(self, type: Type, number: Any) -> str:
        if type.kind == "b":
            return "true" if number else "false"
        if type.kind == "u":
            number %= 2**type.bits
        elif type.kind == "i" and number == -(2 ** (type.bits - 1)):
            return f"({self.literal(type, number + 1)} - {self.literal(type, 1)})"
        text = f"{number!r}{_SUFFIX[type.name]}"
        return f"({text})" if text.startswith("-") else text

    def constant(self, type: Type, number: Any) -> str:
        smallest = 2.0**-126 if type == F32 else sys.float_info.min
        if type.kind == "f" and not smallest <= abs(number) < math.inf:
            return self._hidden(type, self.literal(unsigned(type), bits_of(number, type)))
        return self.literal(type, number)

    def _hidden(self, type: Type, bits: str) -> str:
        """The float with these bits, about which the compiler knows nothing."""
        return f"bitcast<{type}>({bits} ^ {unsigned(type)}(params.zero))"

    def _is_number(self, type: Type, name: str) -> str:
        word = unsigned(type)
        magnitude = f"bitcast<{word}>({name}) & {self.literal(word, 2 ** (type.bits - 1) - 1)}"
        return f"(({magnitude}) <= {self.literal(word, bits_of(math.inf, type))})"

    def operation(self, value: Value, args: list[str]) -> str:
        type, op = value.type, value.op
        source = value.args[0].type
        word = unsigned(type)
        is_constant = all(arg.op == "const" for arg in value.args)
        if op == "fma" and is_constant:
            args[0] = self._hidden(type, f"bitcast<{word}>({args[0]})")  # naga cannot fold f64
        match op:
            case "+" | "-" | "*" | "/" | "fma" if type.kind == "f":
                text = f"fma({', '.join(args)})" if op == "fma" else f"({args[0]} {op} {args[1]})"
                is_bare = value.is_relaxed and not is_constant
                return text if is_bare else self._hidden(type, f"bitcast<{word}>({text})")
            case "negate" if value.is_relaxed and type.kind == "f" and not is_constant:
                return f"-{args[0]}"
            case "<" | "<=" | "==" if source.kind == "f":
                unknown = [n for n, arg in zip(args, value.args, strict=True) if arg.op != "const"]
                tests = [self._is_number(source, name) for name in unknown]
                return " & ".join([f"({args[0]} {op} {args[1]})", *tests])
            case "<" | "<=" if source.kind == "b":
                return f"(u32({args[0]}) {op} u32({args[1]}))"
            case "&" | "|" | "^" | "==" if source.kind == "b":
                return f"{args[0]} {_BOOLEAN[op]} {args[1]}"
            case "negate" if type.kind == "f":
                sign = self.literal(word, 2 ** (type.bits - 1))
                return self._hidden(type, f"bitcast<{word}>({args[0]}) ^ {sign}")
            case "negate":
                return f"{self.literal(type, 0)} - {args[0]}"
            case "invert":
                return ("!" if type.kind == "b" else "~") + args[0]
            case "convert" if {source.kind, type.kind} == {"i", "u"}:
                # Left to itself, naga would extend by the target's signedness.
                return f"bitcast<{type}>({source.kind}{type.bits}({args[0]}))"
            case "convert" | "pack":
                return f"{self.type_name(type)}({', '.join(args)})"
            case "bitcast":
                return f"bitcast<{type}>({args[0]})"
            case "select":
                return f"select({args[2]}, {args[1]}, {args[0]})"
            case "builtin" if type == F64 and value.detail in self._avoided:
                return _by_floor(value.detail, args[0])
            case "builtin":
                return f"{_BUILTIN.get(value.detail, value.detail)}({', '.join(args)})"
        return f"({args[0]} {op} {args[1]})"

    def declaration(self, value: Value, initial: str, *, mutable: bool) -> str:
        return f"{'var' if mutable else 'let'} {self.name(value)} = {initial};"

    def loop_head(self, counter: str, limit: str) -> str:
        return f"for (var {counter} = 0u; {counter} < {limit}; {counter}++) {{"

    def function_head(self, name: str, function: Function) -> str:
        listed = ", ".join(f"{self.name(p)}: {self.type_name(p.type)}" for p in function.parameters)
        return f"fn {name}({listed}) -> {self.type_name(function.result)}"

    def record_definition(self, type: Type) -> str:
        fields = ", ".join(f"f{i}: {self.type_name(t)}" for i, t in enumerate(type.fields))
        return f"struct {type} {{ {fields} }}"

    def table_definition(self, name: str, type: Type, constants: list[str]) -> str:
        return f"var<private> {name} = array<{type}, {len(constants)}>({', '.join(constants)});"
