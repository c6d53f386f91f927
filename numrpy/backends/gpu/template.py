"""Reads kernel files and fills their slots.

`${expression}` is replaced by its value. A line may instead be a directive: `$if`, `$elif`,
`$else`, `$for name in ...`, `$end`, or `$include file`. Expressions are Python over the slots. They
come from the kernel files alone: a slot's value is inserted as text and never evaluated.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

__all__: list[str] = []

_PACKAGE = Path(__file__).parents[2]
# Installed, the kernels lie inside the package. In a checkout they lie beside it.
_KERNELS = (_PACKAGE if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent) / "kernels"
_DIRECTIVE = re.compile(r"\s*\$(if|elif|else|for|end|include)\b *(.*)")
_SLOT = re.compile(r"\$\{(.+?)\}")


def _statements(folder: str, file: str, depth: int = 0) -> Iterator[str]:
    text = (_KERNELS / folder / file).read_text("utf-8")
    for line in text.splitlines():
        keyword, rest = match.groups() if (match := _DIRECTIVE.fullmatch(line)) else ("", "")
        depth -= keyword in ("elif", "else", "end")
        if keyword == "include":
            yield from _statements(folder, rest, depth)
        elif keyword not in ("", "end"):
            yield f"{' ' * depth}{keyword} {rest}:"
            depth += 1
        elif not keyword:
            parts = enumerate(_SLOT.split(line))
            pieces = (f"str({part})" if index % 2 else repr(part) for index, part in parts)
            yield f"{' ' * depth}_write({' + '.join(pieces)})"


@cache
def _compiled(folder: str, file: str) -> CodeType:
    return compile("\n".join(_statements(folder, file)), f"{folder}/{file}", "exec")


def render(folder: str, file: str, slots: Mapping[str, Any]) -> str:
    lines: list[str] = []
    names = {**slots, "_write": lines.append}
    exec(_compiled(folder, file), names)
    assert all(names[slot] is slots[slot] for slot in slots), f"a $for in {file} overwrote a slot"
    return "\n".join(lines) + "\n"
