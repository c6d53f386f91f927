"""Every public name, argument and command-line option, and the record of those that are released.

python -m tools.public_api    adds what is new to the record; run it for each release
"""

import argparse
import ast
import inspect
import re
import sys
import typing
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType, UnionType
from typing import Any, NamedTuple

import numpy as np

import numrpy as nr
from numrpy.cli import build_parser

RECORD = Path(__file__).parents[1] / "tests" / "samples" / "public_api.txt"
# The other members of these serve the rest of the library.
ONLY = {
    nr.Runtime: ("backend", "describe", "device", "synchronize"),
    nr.autograd.custom_vjp: ("__call__", "defvjp"),
}
# Special methods that are a class's own business, rather than a protocol that users call.
PLUMBING = "init new post_init repr str sizeof reduce getattr setattr delattr getstate setstate"
# Only the library's functions make these.
NOT_CALLED = (BaseException, nr.Runtime, nr.Graph, nr.distributed.Communicator)


class Entry(NamedTuple):
    name: str
    value: Any  # None for an attribute that only instances have
    signature: str = ""  # empty for what is not called


class _Text(str):
    __repr__ = str.__str__


def _shown(default: Any) -> Any:
    """A default as Python that reads the same under every version of NumPy."""
    if isinstance(default, np.dtype):
        return _Text(default.name)
    if default is inspect.Parameter.empty:
        return default
    is_literal = isinstance(default, bool | int | float | str | tuple | None)
    return default if is_literal else _Text(getattr(default, "__name__", "..."))


def signature_of(function: Any, *, is_method: bool = False) -> str:
    parameters = list(inspect.signature(function).parameters.values())[is_method:]
    plain = [p.replace(annotation=p.empty, default=_shown(p.default)) for p in parameters]
    return str(inspect.Signature(plain))


def _alphabetical(name: str) -> tuple[str, str]:
    return name.lower(), name


def is_ours(value: Any) -> bool:
    return getattr(value, "__module__", "").startswith("numrpy")


def namespaces(module: ModuleType = nr, prefix: str = "") -> Iterator[tuple[str, ModuleType]]:
    """Each with the prefix of its names, such as "sparse.linalg."."""
    yield prefix, module
    for name in sorted(module.__all__):
        if inspect.ismodule(inner := getattr(module, name)):
            yield from namespaces(inner, f"{prefix}{name}.")


@cache
def public_classes() -> set[type]:
    values = (getattr(module, name) for _, module in namespaces() for name in module.__all__)
    return set(filter(inspect.isclass, values))


def _constructor(cls: type) -> str:
    if issubclass(cls, NOT_CALLED):
        return ""
    if cls is nr.sparse.linalg.LinearOperator:  # calling it makes an instance of a subclass
        return signature_of(type(cls.__new__(cls)).__init__, is_method=True)
    signature = signature_of(cls)
    return "" if signature == "(*args, **kwargs)" else signature  # it only refuses


def entries(module: ModuleType) -> Iterator[Entry]:
    for name in sorted(module.__all__, key=_alphabetical):
        if inspect.isclass(value := getattr(module, name)):
            yield Entry(name, value, _constructor(value))
        elif not inspect.ismodule(value):
            yield Entry(name, value, signature_of(value) if callable(value) else "")


def _member(name: str, value: Any, owner: type) -> Entry:
    if owner is nr.Tensor and name == "on":  # a descriptor, since it has two meanings
        return Entry(name, value, "(device, /)")
    if not inspect.isfunction(value) or (name.startswith("__") and name != "__call__"):
        return Entry(name, value)
    signature = signature_of(value, is_method=True)
    if owner is nr.Tensor and signature == "(*args, **kwargs)":  # for its namesake
        signature = signature_of(getattr(nr, name), is_method=True)
    return Entry(name, value, signature)


@cache
def _instance_attributes(cls: type) -> list[str]:
    """Those that the class declares, or that one of its methods sets."""
    nodes = ast.walk(ast.parse(inspect.getsource(cls)))
    stored = (x for x in nodes if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store))
    own = (x.attr for x in stored if ast.unparse(x.value) == "self")
    return [*inspect.get_annotations(cls), *own]


def _is_public(name: str, value: Any) -> bool:
    if not name.startswith("__"):
        return not name.startswith("_")
    is_defined = isinstance(value, property) or (inspect.isfunction(value) and is_ours(value))
    return is_defined and name.endswith("__") and name.strip("_") not in PLUMBING.split()


def members(cls: type) -> list[Entry]:
    """With the inherited ones, and the special methods. A named tuple's are in their order."""
    if fields := getattr(cls, "_fields", None):
        return [Entry(name, None) for name in fields]
    found = {
        name: _member(name, value, owner)
        for owner in filter(is_ours, reversed(cls.__mro__))
        for name, value in (dict.fromkeys(_instance_attributes(owner)) | vars(owner)).items()
        if _is_public(name, value)
    }
    return [found[name] for name in sorted(ONLY.get(cls, found), key=_alphabetical)]


def result_class(function: Any) -> type | None:
    """The class of what it returns, if that is ours and has no public name."""
    result = function.__annotations__.get("return") if inspect.isfunction(function) else None
    if isinstance(result, str):
        choices = map(inspect.unwrap(function).__globals__.get, result.split(" | "))
    else:
        choices = typing.get_args(result) if isinstance(result, UnionType) else [result]
    ours = (each for each in choices if inspect.isclass(each) and is_ours(each))
    return next((each for each in ours if each not in public_classes()), None)


def _options(parser: argparse.ArgumentParser) -> Iterator[str]:
    for action in parser._actions:
        if isinstance(action.choices, Mapping) and not action.option_strings:
            for command in action.choices.values():
                yield from _options(command)
        for option in set(action.option_strings) - {"-h", "--help"}:
            for choice in action.choices or [""]:
                yield f"{parser.prog} {option} {choice}".strip()
    yield parser.prog


def _variables() -> set[str]:
    sources = (path.read_text("utf-8") for path in Path(nr.__file__).parent.rglob("*.py"))
    return {f"${name}" for text in sources for name in re.findall(r"\bNUMRPY_[A-Z_]+", text)}


def surface() -> dict[str, str]:
    """Each name with its signature. `f().x` is a member of a result, and `f()[0].x` a field."""
    found = dict.fromkeys([*sorted(_variables()), *sorted(_options(build_parser()))], "")
    for prefix, module in namespaces():
        for name, value, signature in entries(module):
            found[prefix + name] = signature
            is_class = inspect.isclass(value)
            if is_class and issubclass(value, Exception):
                bases = [base for base in value.__mro__[1:] if base not in Exception.__mro__]
                found |= {f"{prefix}{name} is a {base.__name__}": "" for base in bases}
            if cls := value if is_class else result_class(value):
                path = f"{prefix}{name}{'' if is_class else '()'}"
                for place, member in enumerate(members(cls)):
                    position = f"[{place}]" if issubclass(cls, tuple) else ""
                    found[f"{path}{position}.{member.name}"] = member.signature
    return found


def _parameters(spec: ast.arguments, unnamed: int) -> tuple[list[str], set[str], dict[str, Any]]:
    """The positional ones in order, those that may be named, and every one's default.

    The first `unnamed` go by their positions, since no caller could have used their names.
    """
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    positional[:unnamed] = map(str, range(min(unnamed, len(positional))))
    keywords = [arg.arg for arg in spec.kwonlyargs]
    values = [None] * (len(positional) - len(spec.defaults)) + spec.defaults + spec.kw_defaults
    pairs = zip(positional + keywords, values, strict=True)
    defaults = {name: value and ast.unparse(value) for name, value in pairs}
    for stars, present in (("*", spec.vararg), ("**", spec.kwarg)):
        defaults |= {stars: "()"} if present else {}
    named = {*keywords, *(arg.arg for arg in spec.args)}
    return positional + ["*"] * bool(spec.vararg), named, defaults


def is_compatible(old: str, new: str) -> bool:
    """Whether each call that fitted `old` fits `new`, with the same defaults."""
    if old in ("", "(*args, **kwargs)") or not new:  # the second says nothing of what it takes
        return bool(new) or not old
    before, after = (ast.parse(f"def f{each}: ...").body[0].args for each in (old, new))
    order, named, defaults = _parameters(before, len(before.posonlyargs))
    new_order, new_named, new_defaults = _parameters(after, len(before.posonlyargs))
    return (
        new_order[: len(order)] == order
        and named <= new_named
        and defaults.keys() <= new_defaults.keys()
        and all(value in (None, new_defaults[name]) for name, value in defaults.items())
        and None not in (new_defaults[name] for name in new_defaults.keys() - defaults.keys())
    )


def released() -> dict[str, str]:
    lines = RECORD.read_text("utf-8").splitlines()
    return {name: signature for name, _, signature in (line.partition("\t") for line in lines)}


def breaks(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [
        f"{name}{signature} is {'now ' + name + new[name] if name in new else 'gone'}"
        for name, signature in old.items()
        if name not in new or not is_compatible(signature, new[name])
    ]


def main() -> None:
    current = surface()
    if RECORD.exists() and (faults := breaks(released(), current)):
        sys.exit("\n".join(["What is released must keep working:", *faults]))
    RECORD.write_text("".join(f"{n}\t{s}".strip() + "\n" for n, s in current.items()), "utf-8")


if __name__ == "__main__":
    main()
