"""The operators and methods of a sparse array, which are functions of the modules beside this."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

from numrpy.errors import InvalidTypeError

__all__: list[str] = []


def _method(module: str, name: str, *leading: Any, reflected: bool = False) -> Callable[..., Any]:
    """Looked up when first called, since those modules build on the classes."""
    found: list[Callable[..., Any]] = []

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not found:
            found.append(getattr(import_module(f"numrpy.sparse.{module}"), name))
        if reflected:
            return found[0](*args, self)
        return found[0](*leading, self, *args, **kwargs)

    method.__name__, method.__doc__ = name, "As in `scipy.sparse`."
    return method


def _operators(module: str, name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _method(module, name), _method(module, name, reflected=True)


def _of_values(name: str) -> Callable[..., Any]:
    return _method("arithmetic", "of_values", name)


def _paired(name: str) -> Callable[..., Any]:
    return _method("arithmetic", "paired", name)


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise InvalidTypeError(message)

    return refuse


class Methods:
    __array_ufunc__ = None  # so that `array @ sparse` comes here
    __array_priority__ = 101

    __matmul__, __rmatmul__ = _operators("products", "matmul")
    __add__, __radd__ = _operators("arithmetic", "add")
    __sub__, __rsub__ = _operators("arithmetic", "subtract")
    __mul__, __rmul__ = _operators("arithmetic", "multiply")
    __truediv__, __rtruediv__ = _operators("arithmetic", "divide")
    __imul__ = _method("arithmetic", "in_place", "multiply")
    __itruediv__ = _method("arithmetic", "in_place", "divide")
    __pow__ = power = _method("arithmetic", "power")
    dot, multiply = _method("products", "dot"), __mul__

    __lt__, __le__, __gt__, __ge__ = map(_paired, "less less_equal greater greater_equal".split())
    __eq__, __ne__ = map(_paired, ("equal", "not_equal"))
    __hash__ = None  # type: ignore[assignment]
    maximum, minimum = map(_paired, ("maximum", "minimum"))

    __neg__, __pos__, __abs__ = map(_of_values, ("negative", "positive", "abs"))
    sqrt, sign, expm1, log1p, tanh = map(_of_values, "sqrt sign expm1 log1p tanh".split())
    sin, sinh, tan, ceil, floor, trunc = map(_of_values, "sin sinh tan ceil floor trunc".split())
    arcsin, arcsinh, arctan, arctanh = map(_of_values, "asin asinh atan atanh".split())
    rint, deg2rad, rad2deg = map(_of_values, ("round", "deg2rad", "rad2deg"))
    conj = conjugate = _method("arithmetic", "conjugate")
    real, imag = property(_of_values("real")), property(_of_values("imag"))

    sum, mean = _method("reductions", "sum"), _method("reductions", "mean")
    max, min = _method("reductions", "extreme", "max"), _method("reductions", "extreme", "min")
    count_nonzero = _method("reductions", "count_nonzero")
    nonzero = _method("reductions", "nonzero")
    diagonal, trace = _method("bands", "diagonal"), _method("bands", "trace")
    has_full_diagonal = property(
        _method("bands", "has_full_diagonal"), doc="Whether every (i, i) is stored, even as a zero."
    )

    __getitem__, __iter__ = _method("indexing", "getitem"), _method("indexing", "rows_of")
    __reduce__ = _method("pickling", "reduce")

    __setitem__ = _refusal(
        "a sparse array's structure cannot be written to; write to its data, or construct another"
    )
    __len__ = __bool__ = _refusal(
        "a sparse array has no length or truth value; use shape[0], nnz or count_nonzero()"
    )
    __array__ = _refusal(
        "a sparse array is not made dense implicitly; call toarray() or to_scipy(), or use its "
        "operators and the functions of nr.sparse"
    )
