"""Writes docs/api/ from the signatures and docstrings: `python -m tools.api_reference`."""

import argparse
import doctest
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import numrpy as nr
from numrpy.cli import build_parser
from tools.public_api import (
    Entry,
    entries,
    is_ours,
    members,
    namespaces,
    public_classes,
    result_class,
)

FOLDER = Path(__file__).parents[1] / "docs" / "api"
INTRODUCTION = """# API reference

Every public name, with its signature and the prose of its docstring. `help(nr.NAME)` adds the types
and an example. `python -m tools.api_reference` writes these pages.

What is listed here keeps working in every later release. Anything else that can be imported, such
as `numrpy.core`, is private.

| Page | |
|---|---|"""


def prose(value: Any) -> str:
    """Its docstring without the examples."""
    parts = doctest.DocTestParser().parse(inspect.getdoc(value) or "")
    return "\n\n".join(part.strip() for part in parts if isinstance(part, str) and part.strip())


def _names(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _bases(cls: type) -> list[type]:
    """The nearest public one; of an error, the built-in ones too."""
    if issubclass(cls, Exception):
        return list(cls.__bases__)
    return [base for base in cls.__mro__[1:] if base in public_classes()][:1]


def _has_prose(member: Any) -> bool:
    """A plain value would give the docstring of its type."""
    is_code = hasattr(member, "__get__") and not inspect.ismemberdescriptor(member)
    return is_code and bool(member.__doc__)


def _class_members(cls: type, subject: str = "It") -> Iterator[str]:
    """Those that it does not inherit from a public class. The ones without prose share a line."""
    if bases := _bases(cls):
        homes = ["numpy.linalg." * (base is np.linalg.LinAlgError) for base in bases]
        named = [f"`{home}{base.__name__}`" for home, base in zip(homes, bases, strict=True)]
        yield f"{subject} derives from {' and '.join(named)}."
    inherited = {member.name for base in bases for member in members(base)}
    own = [each for each in members(cls) if each.name not in inherited]
    own = [each for each in own if each.name == "__call__" or not each.name.startswith("__")]
    if bare := [each.name + each.signature for each in own if not _has_prose(each.value)]:
        yield f"{subject} has {_names(bare)}."
    yield "\n".join(
        f"- `{name}{signature}`: {' '.join(prose(value).split())}"
        for name, value, signature in own
        if _has_prose(value)
    )


def _original(entry: Entry, prefix: str) -> str | None:
    """The name under which it is described, if this is a second one."""
    own = entry.value.__name__
    homes = (p for p, m in namespaces() if own in m.__all__ and getattr(m, own) is entry.value)
    if (home := next(homes, prefix)) != prefix:
        return f"nr.{home}{own}"
    return None if own == entry.name else own


def _section(entry: Entry) -> Iterator[str]:
    yield f"### `{entry.name}{entry.signature}`"
    yield prose(entry.value)
    if inspect.isclass(entry.value):
        yield from _class_members(entry.value)
    elif (result := result_class(entry.value)) and issubclass(result, tuple):
        yield f"The result is a named tuple of {_names(list(result._fields))}."
    elif result:
        yield from _class_members(result, "The result")


def _namespace_page(prefix: str, module: ModuleType) -> str:
    dtypes, constants, seconds, sections = [], [], [], []
    for entry in entries(module):
        if not (callable(entry.value) and is_ours(entry.value)):
            (dtypes if isinstance(entry.value, np.dtype) else constants).append(entry.name)
        elif original := _original(entry, prefix):
            seconds.append(f"`{entry.name}` is `{original}`")
        elif entry.value is not nr.Tensor:
            sections += _section(entry)
    blocks = [f"# `{module.__name__}`", prose(module)]
    blocks += ["`Tensor` has [a page of its own](Tensor.md)."] * (module is nr)
    blocks += [f"**Dtypes:** {_names(dtypes)}."] * bool(dtypes)
    blocks += [f"**Constants:** {_names(constants)}."] * bool(constants)
    blocks += [f"**Other names:** {'; '.join(seconds)}."] * bool(seconds)
    return "\n\n".join(filter(None, blocks + sections))


def _tensor_page() -> str:
    special = [each.name for each in members(nr.Tensor) if each.name.startswith("__")]
    protocols = [name for name in special if "array" in name or "dlpack" in name]
    operators = f"Operators and indexing are NumPy's. Its protocols are {_names(protocols)}."
    blocks = ["# `numrpy.Tensor`", prose(nr.Tensor), operators, *_class_members(nr.Tensor)]
    return "\n\n".join(blocks)


def _argument(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    words = [*action.option_strings, *[value + "..." * (action.nargs == "*")] * (action.nargs != 0)]
    return f"- `{' '.join(words)}`: {action.help}"


def _command_page() -> str:
    blocks = ["# The `numrpy` command", "`numrpy --version` prints the version."]
    for name, command in build_parser()._actions[-1].choices.items():
        arguments = [_argument(action) for action in command._actions if action.dest != "help"]
        blocks += [f"### `numrpy {name}`", command.description, "\n".join(arguments)]
    return "\n\n".join(filter(None, blocks))


def render() -> dict[str, str]:
    """Each page by its file's name."""
    pages = {"Tensor.md": _tensor_page(), "command.md": _command_page()}
    rows = ["| [`Tensor`](Tensor.md) | Its attributes and methods. |"]
    for prefix, module in namespaces():
        if any(entries(module)):
            pages[file := f"{prefix or 'numrpy.'}md"] = _namespace_page(prefix, module)
            summary = " ".join(prose(module).split("\n\n")[0].split())
            rows.append(f"| [`{module.__name__}`]({file}) | {summary} |")
    rows.append("| [The `numrpy` command](command.md) | Its subcommands and their options. |")
    pages["README.md"] = "\n".join([INTRODUCTION, rows[1], rows[0], *rows[2:]])
    return {name: f"{text}\n" for name, text in pages.items()}


def main() -> None:
    pages = render()
    FOLDER.mkdir(exist_ok=True)
    for path in FOLDER.glob("*.md"):
        path.unlink()
    for name, text in pages.items():
        (FOLDER / name).write_text(text, "utf-8")


if __name__ == "__main__":
    main()
