"""The operators and methods of a sparse array, which are functions of the modules beside this."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

__all__: list[str] = []


def _method(module: str, name: str, *, reflected: bool = False) -> Callable[..., Any]:
    """Looked up when first called, since those modules build on the classes."""
    found: list[Callable[..., Any]] = []

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not found:
            found.append(getattr(import_module(f"numrpy.sparse.{module}"), name))
        return found[0](*args, self) if reflected else found[0](self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"`numrpy.sparse.{module}.{name}` of this array."
    return method


class Methods:
    __array_ufunc__ = None  # so that `array @ sparse` comes here
    __array_priority__ = 101

    __matmul__ = dot = _method("products", "matmul")
    __rmatmul__ = _method("products", "matmul", reflected=True)
    diagonal = _method("bands", "diagonal")
    has_full_diagonal = property(_method("bands", "has_full_diagonal"))
