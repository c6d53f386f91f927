"""The 2-norm in one pass, by Blue's method: large, medium and small squares are summed apart."""

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import BACKENDS
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.ops.reductions import Reduction
from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import sqrt
from numrpy.scalar.complexes import Complex, Scalar, nonzero
from numrpy.scalar.ir import Value, select
from numrpy.scalar.reducers import Reducer, State, constant

__all__: list[str] = []


def _bound(x: Value) -> float:
    """Medium numbers lie between this and its reciprocal. Its square scales the others."""
    return 2.0 ** (fl.format_of(x.type).bias // 3 + 2)


def _squares(x: Value) -> State:
    bound, size = _bound(x), fl.fabs(x)
    is_large, is_small = size > bound, size < 1 / bound
    scaled = size * select(is_large, bound**-2, select(is_small, bound**2, x.type(1)))
    square = scaled * scaled
    return [select(kind, square, 0) for kind in (is_large, ~(is_large | is_small), is_small)]


def _add(a: State, b: State) -> State:
    return [x + y for x, y in zip(a, b, strict=True)]


def _lift(index: Value, x: Scalar) -> State:
    return _add(_squares(x.real), _squares(x.imag)) if isinstance(x, Complex) else _squares(x)


def _root(state: State, divisor: Value) -> Value:
    large, medium, small = state
    up = _bound(large) ** 2
    down, one = 1 / up, large.type(1)
    lesser = select(nonzero(medium), medium + small * down * down, small)
    total = select(nonzero(large), large + medium * down * down, lesser)
    return sqrt(total) * select(nonzero(large), up, select(nonzero(medium), one, down))


_blue = Reduction(
    "_blue_norm",
    Reducer(lambda dtype, index: [constant(dt.real_dtype(dtype), 0)] * 3, _lift, _add, _root),
    lambda dtype, defaults: (dtype, dt.real_dtype(dtype)),
)


@driver("_euclidean_norm", *BACKENDS)
def _euclidean_norm(x: Tensor, *, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    return _blue(x, axis=axes, keepdims=keepdims)
