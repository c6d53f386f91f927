"""What the CUDA and WGSL renderers share: naming, statements, and emitting each callee once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from numrpy.scalar.exact import FUSED
from numrpy.scalar.ir import Function, Statement, Type, Value

__all__: list[str] = []


class Renderer(ABC):
    """Turns IR functions into source. One instance writes one module."""

    def __init__(self, native: Mapping[str, str], fuses: bool) -> None:
        self._better = FUSED if fuses else {}  # Function.key -> a function to call instead
        self._native = native  # Function.key -> format string that replaces a call
        self._definitions: list[str] = []
        self._globals: dict[Any, str] = {}
        self._locals: dict[int, str] = {}

    def module(self, exports: Mapping[str, Function]) -> str:
        """Source that defines each function under its given name, after all that it needs."""
        for name, function in exports.items():
            self._define(function, name)
        return "\n".join(self._definitions)

    def type_name(self, type: Type) -> str:
        if type.kind != "r":
            return self.primitive_name(type)
        if type not in self._globals:
            self._globals[type] = type.name
            self._definitions.append(self.record_definition(type))
        return type.name

    def name(self, value: Value) -> str:
        if value.op == "const":
            return self.constant(value.type, value.detail)
        return self._locals.setdefault(id(value), f"v{len(self._locals)}")

    def _define(self, function: Function, name: str) -> None:
        caller_locals, self._locals = self._locals, {}
        head = self.function_head(name, function)
        self._definitions.append("\n".join([head + " {", *self._block(function.body), "}"]))
        self._locals = caller_locals

    def _block(self, body: Sequence[Statement]) -> Iterator[str]:
        for statement in body:
            yield from ("  " + line for line in self._statement(statement))

    def _statement(self, statement: Statement) -> Iterator[str]:
        names = [self.name(value) for value in statement.values]
        match statement.op:
            case "let":
                value = statement.values[0]
                yield self.declaration(value, self._expression(value), mutable=False)
            case "var":
                yield self.declaration(statement.values[0], names[1], mutable=True)
            case "set":
                yield f"{names[0]} = {names[1]};"
            case "break" | "return":
                yield " ".join([statement.op, *names]) + ";"
            case _:
                yield f"if ({names[0]}) {{" if statement.op == "if" else self.loop_head(*names)
                yield from self._block(statement.body)
                yield "}"

    def _expression(self, value: Value) -> str:
        args = [self.name(arg) for arg in value.args]
        match value.op:
            case "read":
                return args[0]
            case "field":
                is_vector = value.args[0].type.kind == "w"
                return f"{args[0]}.{'xyzw'[value.detail] if is_vector else f'f{value.detail}'}"
            case "call":
                return self._call(value.detail, args)
            case "lookup":
                return f"{self._table(value.type, value.detail)}[{args[0]}]"
        return self.operation(value, args)

    def _call(self, callee: Function, args: list[str]) -> str:
        if callee.key in self._native:
            return self._native[callee.key].format(*args)
        callee = self._better.get(callee.key, callee)
        if callee not in self._globals:
            self._globals[callee] = f"ir_{callee.name}_{len(self._globals)}"
            self._define(callee, self._globals[callee])
        return f"{self._globals[callee]}({', '.join(args)})"

    def _table(self, type: Type, entries: tuple[Any, ...]) -> str:
        if (type, entries) not in self._globals:
            name = self._globals[type, entries] = f"ir_table_{len(self._globals)}"
            constants = [self.literal(type, entry) for entry in entries]
            self._definitions.append(self.table_definition(name, type, constants))
        return self._globals[type, entries]

    def constant(self, type: Type, number: Any) -> str:
        """A constant as an operand; a renderer may hide it from the compiler."""
        return self.literal(type, number)

    @abstractmethod
    def primitive_name(self, type: Type) -> str: ...

    @abstractmethod
    def literal(self, type: Type, number: Any) -> str: ...

    @abstractmethod
    def operation(self, value: Value, args: list[str]) -> str: ...

    @abstractmethod
    def declaration(self, value: Value, initial: str, *, mutable: bool) -> str: ...

    @abstractmethod
    def loop_head(self, counter: str, limit: str) -> str: ...

    @abstractmethod
    def function_head(self, name: str, function: Function) -> str: ...

    @abstractmethod
    def record_definition(self, type: Type) -> str: ...

    @abstractmethod
    def table_definition(self, name: str, type: Type, constants: list[str]) -> str: ...
