"""Reading the subscripts of `einsum`.

An axis is labelled by an integer: the letters A to Z and a to z by 0 to 51, as in NumPy's lists,
and the axes under an ellipsis by their negative position in it.
"""

import string
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

from numrpy import layout
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError

__all__: list[str] = []

Labels: TypeAlias = tuple[int, ...]
Term: TypeAlias = list[Any]  # labels, and at most one Ellipsis

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def describe(label: int) -> str:
    return repr("..." if label < 0 else _LETTERS[label])


def _from_text(text: str) -> Term:
    symbols = text.replace("...", "…")
    if set(symbols) - {*_LETTERS, "…"} or "…" in text:
        raise InvalidValueError(f"einsum: the subscripts {text!r} may hold only letters and '...'")
    return [... if symbol == "…" else _LETTERS.index(symbol) for symbol in symbols]


def _from_list(items: Any) -> Term:
    if not isinstance(items, list | tuple | range):
        raise InvalidTypeError("einsum: give subscripts first, or a list of labels per operand")
    term = [item if item is ... else layout.as_int("einsum", "a label", item) for item in items]
    if not all(item is ... or 0 <= item < len(_LETTERS) for item in term):
        raise InvalidValueError(f"einsum: the labels {items} must be from 0 to 51")
    return term


def parse(arguments: Sequence[Any]) -> tuple[Sequence[Any], list[Term], Term | None]:
    """The operands, their terms, and the result's term if it is given."""
    if len(arguments) < 2:
        raise InvalidValueError("einsum: give subscripts and at least one operand")
    if not isinstance(arguments[0], str):
        terms = [_from_list(items) for items in arguments[1::2]]
        return arguments[:-1:2], terms, _from_list(arguments[-1]) if len(arguments) % 2 else None
    inputs, arrow, output = arguments[0].replace(" ", "").partition("->")
    terms = [_from_text(text) for text in inputs.split(",")]
    if len(terms) != len(arguments) - 1:
        raise InvalidValueError(
            f"einsum: {arguments[0]!r} names {len(terms)} operands, not {len(arguments) - 1}"
        )
    return arguments[1:], terms, _from_text(output) if arrow else None


def _spelled_out(term: Term, ndim: int, whose: str) -> Labels:
    labels = list(term)
    if ... in term:
        place = term.index(...)
        labels[place : place + 1] = range(len(term) - 1 - ndim, 0)
    if len(labels) != ndim or ... in labels:
        raise ShapeError(
            f"einsum: the subscripts of {whose} do not fit its {ndim} axes; "
            "give a letter for each, or one '...' for the rest"
        )
    return tuple(labels)


def resolve(
    terms: Sequence[Term], output: Term | None, ranks: Sequence[int]
) -> tuple[list[Labels], Labels]:
    """The labels of each operand's axes, and of the result's."""
    inputs = [_spelled_out(term, ranks[i], f"operand {i}") for i, term in enumerate(terms)]
    counts = Counter(label for labels in inputs for label in labels)
    if output is None:
        output = [..., *sorted(label for label, n in counts.items() if label >= 0 and n == 1)]
    ndim = sum(label < 0 for label in counts) + sum(item is not ... for item in output)
    result = _spelled_out(output, ndim, "the result")
    for label in result:
        if label not in counts or result.count(label) > 1:
            raise InvalidValueError(
                f"einsum: {describe(label)} must stand once in the result, and in some operand"
            )
    return inputs, result
