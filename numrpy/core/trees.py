"""Nested lists, tuples and dicts, as a flat list of leaves and the structure that holds them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from numrpy.errors import InvalidValueError

__all__: list[str] = []

_MAX_DEPTH = 100


class Structure(NamedTuple):
    kind: type | None  # None for a leaf
    keys: tuple[Any, ...] = ()
    children: tuple[Structure, ...] = ()

    def build(self, leaves: Iterable[Any]) -> Any:
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> Any:
        kind: Any = self.kind
        if kind is None:
            return next(leaves)
        items = [child._build(leaves) for child in self.children]
        if kind is type(None):
            return None
        if issubclass(kind, dict):
            return dict(zip(self.keys, items, strict=True))
        return kind(*items) if hasattr(kind, "_fields") else kind(items)

    def leaves_of(self, op: str, what: str, tree: Any) -> list[Any]:
        """The leaves of a tree of this structure. Lists pass for tuples, and keys in any order."""
        if self.kind is None:
            return [tree]
        items = _items(tree)
        if items is None or items.keys() != set(self.keys):
            raise InvalidValueError(
                f"{op}: {what} must be nested like {self.outline()}, "
                f"not {flatten(tree)[1].outline()}"
            )
        pairs = zip(self.keys, self.children, strict=True)
        return [leaf for key, child in pairs for leaf in child.leaves_of(op, what, items[key])]

    def count(self) -> int:  # type: ignore[override]
        """How many leaves it holds."""
        return 1 if self.kind is None else sum(child.count() for child in self.children)

    def outline(self) -> str:
        return repr(self.build(iter(lambda: ..., None))).replace("Ellipsis", "*")


_LEAF = Structure(None)
_NODES = (list, tuple, dict, type(None))


def _items(tree: Any) -> dict[Any, Any] | None:
    if isinstance(tree, dict):
        return tree
    if isinstance(tree, list | tuple):
        return dict(enumerate(tree))
    return {} if tree is None else None


def _visit(node: Any, depth: int, leaves: list[Any]) -> Structure:
    """Not a closure, whose cycle would keep the leaves' memory until a garbage collection."""
    if (items := _items(node)) is None:
        leaves.append(node)
        return _LEAF
    if depth == _MAX_DEPTH:
        raise InvalidValueError(f"lists and dicts are nested more than {_MAX_DEPTH} deep")
    children = tuple([_visit(item, depth + 1, leaves) for item in items.values()])
    return Structure(type(node), tuple(items), children)


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    """`None` holds no leaf."""
    if not isinstance(tree, _NODES):
        return [tree], _LEAF
    leaves: list[Any] = []
    return leaves, _visit(tree, 0, leaves)


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    leaves, structure = flatten(tree)
    return structure.build(map(function, leaves))
