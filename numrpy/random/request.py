"""One call of a generator: its parameters, their checks, and the shape and dtype of its result."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, NoReturn, TypeAlias

import ml_dtypes
import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core import recording
from numrpy.core.device import runtime_of
from numrpy.core.operands import adopt, common_runtime, nested_tensors
from numrpy.core.quiet import quiet
from numrpy.core.tensor import Tensor
from numrpy.core.transfers import host_array
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import DeviceMismatchError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import Shape, ShapeLike
from numrpy.ops.bounds import raise_later_if
from numrpy.ops.casting import astype
from numrpy.ops.decisions import anywhere, with_all_examples
from numrpy.ops.transfer import asarray
from numrpy.ops.views import broadcast_to
from numrpy.random.bit_generators import BitGenerator
from numrpy.random.ops import SAMPLERS, SEED, real_for

__all__: list[str] = []

Size: TypeAlias = ShapeLike | None
Float: TypeAlias = DTypeLike | None

REALS = (dt.float16, dt.bfloat16, dt.float32, dt.float64)


class Rule(NamedTuple):
    """`broken` takes a Python number, an array or a tensor. As in NumPy, most let NaN pass."""

    wanted: str
    broken: Callable[[Any], Any]
    error: type[Exception] = InvalidValueError


def within(wanted: str, holds: Callable[[Any], Any]) -> Rule:
    """A rule that NaN breaks."""
    return Rule(wanted, lambda x: holds(x) ^ True)


NON_NEGATIVE = Rule("at least 0", lambda x: x < 0)
POSITIVE = Rule("above 0", lambda x: x <= 0)
PROBABILITY = within("in [0, 1]", lambda x: (x >= 0) & (x <= 1))
WEIGHT = within("finite and at least 0", lambda x: (x >= 0) & (x < math.inf))


class Request:
    """A parameter stays a Python number or a host array where it can, so checking it is free."""

    def __init__(self, op: str, source: BitGenerator, size: ShapeLike | None) -> None:
        self.op, self.source, self.runtime = op, source, source._words.runtime
        self.size = None if size is None else layout.as_shape(op, size)
        self.dtype = self.real = self.runtime.defaults.real
        self.whole = True
        self._shapes: list[Shape] = []
        self._on_device: list[tuple[Tensor, Callable[[], NoReturn]]] = []

    def of_reals(self, dtype: DTypeLike | None) -> Request:
        """Without a dtype, a draw takes whole words even where the default is `float32`."""
        if dtype is not None:
            self.dtype = self._one_of(dtype, REALS)
            self.real, self.whole = real_for(self.dtype), self.dtype == dt.float64
        return self

    def of_counts(self, dtype: DTypeLike | None = None, kinds: str = "i") -> Request:
        signed = self.runtime.defaults.signed
        self.dtype = signed if dtype is None else self._one_of(dtype, dt.of_kinds(kinds))
        return self

    def _one_of(self, dtype: DTypeLike, allowed: tuple[DType, ...]) -> DType:
        if (found := self.runtime.resolve_dtype(self.op, dtype)) not in allowed:
            raise UnsupportedDTypeError(
                f"{self.op}: cannot draw {found}; use one of {', '.join(map(str, allowed))}"
            )
        return found

    def take(self, name: str, value: Any, kinds: str = "biuf") -> Any:
        """A Python number, a host array or a tensor, with the values that were given."""
        if "f" not in kinds and isinstance(value, float) and value.is_integer():
            return int(value)  # such as 1e6, which NumPy takes
        if type(value) not in (int, float):
            if nested_tensors(self.op, value):
                value = beside(self.op, self.source, value)
            else:
                wide = None if "f" not in kinds or type(value) not in (list, tuple) else dt.float64
                value = host_array(self.op, value, wide, runtime_of("cpu"))
        kind = dt.PYTHON_KINDS.get(type(value)) or dt.kind(value.dtype)
        if kind not in kinds and 0 not in shape_of(value):
            wanted = "real numbers" if "f" in kinds else "integers"
            given = getattr(value, "dtype", value)
            raise UnsupportedDTypeError(f"{self.op}: {name} must be {wanted}, not {given}")
        if isinstance(value, np.ndarray) and not value.ndim:
            return value.astype(dt.working_dtype(value.dtype)).item() + 0
        return value

    def parameter(self, name: str, value: Any, *rules: Rule, batch: slice = slice(None)) -> Any:
        """Real numbers that broadcast against the result, along the `batch` of their axes."""
        value = self.take(name, value)
        if isinstance(value, Tensor):
            exact = dt.working_dtype(value.dtype) if value.dtype in dt.FLOATS else self.real
            value = astype(value, exact, copy=False)
        else:
            value = value.astype(dt.float64) if isinstance(value, np.ndarray) else float(value)
        return self._noted(name, value, rules, batch)

    def vectors(self, name: str, value: Any, *rules: Rule) -> Any:
        """A parameter whose last axis is its own."""
        value = self.parameter(name, value, *rules, batch=slice(-1))
        if shape_of(value)[-1:] in ((), (0,)):
            raise ShapeError(
                f"{self.op}: {name} has shape {shape_of(value)}; its last axis must hold entries"
            )
        return value

    def count(self, name: str, value: Any, *rules: Rule) -> Any:
        """Integers, from 0 to the device's largest, that broadcast against the result."""
        value = self.take(name, value, "biu")
        return self._noted(name, value, (between(0, self.most), *rules), slice(None))

    @property
    def most(self) -> int:
        return int(np.iinfo(self.runtime.defaults.signed).max)

    def _noted(self, name: str, value: Any, rules: tuple[Rule, ...], batch: slice) -> Any:
        self.broadcast(shape_of(value)[batch])
        for rule in rules:
            self.check(name, value, rule)
        return value

    def broadcast(self, shape: Shape) -> None:
        if shape:
            self._shapes.append(shape)

    def check(self, name: str, value: Any, rule: Rule) -> None:
        is_array = isinstance(value, np.ndarray)  # a tensor's ops need this context's capture
        broken = quiet().run(rule.broken, value) if is_array else rule.broken(value)
        if broken is not False:
            self.refuse_if(broken, f"{name} must be {rule.wanted}", (value,), rule.error)

    def refuse_if(
        self,
        broken: Any,
        demand: str,
        values: tuple[Any, ...],
        error: type[Exception] = InvalidValueError,
    ) -> None:
        """At once on the host. Tensors are all checked by one read, before the first draw."""

        def refuse() -> NoReturn:
            shape = shape_of(broken)
            if isinstance(broken, Tensor) and with_all_examples(broken).shape != shape:
                raise error(f"{self.op}: {demand}, in every example")
            place = np.unravel_index(broken.argmax().item(), shape) if shape else ()
            found = " and ".join(str(_element(value, shape, place)) for value in values)
            raise error(f"{self.op}: {demand}, not {found}")

        if isinstance(broken, Tensor) and recording.current.get() is not None:
            raise_later_if(broken.any(), f"{self.op}: {demand}")  # a graph cannot read
        elif isinstance(broken, Tensor):
            self._on_device.append((broken.any(), refuse))
        elif broken is not False and np.any(broken):
            refuse()

    def _check_on_device(self) -> None:
        checks, self._on_device = self._on_device, []
        if checks and anywhere(reduce(operator.or_, (broken for broken, _ in checks))):
            next(refuse for broken, refuse in checks if anywhere(broken))()

    def shape(self) -> Shape:
        """The result's, once every parameter has passed."""
        self._check_on_device()
        if not self._shapes:
            return self.size or ()
        common = layout.broadcast_shapes(self.op, self._shapes)
        if self.size is not None and not layout.broadcasts_to(common, self.size):
            raise ShapeError(
                f"{self.op}: parameters of shape {common} do not broadcast to size {self.size}; "
                "end the size with their shape"
            )
        return common if self.size is None else self.size

    def upload(self, value: Any, dtype: DType | None = None) -> Any:
        """A tensor of `dtype`, or `real`, on the generator's device. A Python number stays one."""
        return value if isinstance(value, int | float) else self.tensor(value, dtype)

    def tensor(self, value: Any, dtype: DType | None = None) -> Tensor:
        return asarray(value, dtype=dtype or self.real, device=self.runtime.device)

    def combine(
        self, function: Callable[..., Any], *values: Any, dtype: DType | None = None
    ) -> Any:
        """A function of parameters: on the host, unless one of them is a tensor."""
        if all(type(value) in (int, float) for value in values):
            return function(*values)
        layout.broadcast_shapes(self.op, map(shape_of, values))
        if any(isinstance(value, Tensor) for value in values):
            return function(*(self.upload(value, dtype) for value in values))
        return quiet().run(function, *values)

    def standard(self, variate: str, shape: Shape) -> Tensor:
        """In the dtype `real`."""
        return self.source._draw(variate, shape, self.real, self.whole)

    def shifted(self, variate: str, loc: Any, scale: Any, out: Tensor | None = None) -> Tensor:
        """`loc + scale * variate`: one kernel for numbers, and differentiable in tensors."""
        shape = self.shape()
        if type(loc) is float and type(scale) is float:
            return self.source._draw(variate, shape, self.dtype, self.whole, loc, scale, out)
        return self.finish(self.standard(variate, shape), loc, scale)

    def finish(self, x: Tensor, loc: Any = 0.0, scale: Any = 1.0) -> Tensor:
        if type(scale) is not float or scale != 1:
            x = x * self.upload(scale)
        if type(loc) is not float or loc != 0:
            x = x + self.upload(loc)
        return astype(x, self.dtype, copy=False)

    def seeds(self, shape: Shape) -> Tensor:
        return self.source._draw("bits", shape, SEED, True)

    def sample(
        self, name: str, *values: Any, dtype: DType | None = None, seeds: Tensor | None = None
    ) -> Tensor:
        op = SAMPLERS[name]
        inputs = op.parameter_dtypes(self.runtime, self.real)
        operands = [self.upload(*each) for each in zip(values, inputs, strict=True)]
        return op(
            self.seeds(self.shape()) if seeds is None else seeds,
            *operands,
            dtype=dtype or self.dtype,
            real=self.real,
            native=self.runtime.supports(dt.uint64),
        )


def beside(op: str, source: BitGenerator, value: Any) -> Tensor:
    """`value` as a tensor on the generator's device."""
    try:
        return adopt(op, value, common_runtime(op, [source._words, value]))  # type: ignore[no-any-return]
    except DeviceMismatchError:
        other = common_runtime(op, [value]).device
        raise DeviceMismatchError(
            f"{op}: the generator draws on {source.device} and a tensor is on {other}; "
            f"use default_rng(seed, device={str(other)!r}), or move the tensor with .on"
        ) from None


def shape_of(value: Any) -> Shape:
    return getattr(value, "shape", ())


def rounding_of(value: Any) -> float:
    """The relative error that real numbers may have in the form that they were given in."""
    given = getattr(value, "dtype", dt.float64)
    return float(ml_dtypes.finfo(given if given in dt.FLOATS else dt.float64).eps)


def _element(value: Any, shape: Shape, place: tuple[Any, ...]) -> Any:
    if isinstance(value, int | float | np.generic):
        return value
    spread = broadcast_to if isinstance(value, Tensor) else np.broadcast_to
    return spread(value, shape)[place].item()


def between(low: int, high: int) -> Rule:
    """For integers of any dtype, which may be unable to hold the bounds."""

    def broken(x: Any) -> Any:
        if not isinstance(x, Tensor):
            return (x < low) | (x > high)
        x = astype(x, dt.uint8) if x.dtype == dt.bool_ else x
        own = np.iinfo(x.dtype)
        return (x < max(low, own.min)) | (x > min(high, own.max))

    return Rule(f"from {low} to {high}", broken)


class Drawing:
    """What every group of a generator's methods builds on."""

    _source: BitGenerator

    def _reals(self, op: str, size: ShapeLike | None, dtype: DTypeLike | None) -> Request:
        return Request(op, self._source, size).of_reals(dtype)

    def _counts(self, op: str, size: ShapeLike | None) -> Request:
        return Request(op, self._source, size).of_counts()
