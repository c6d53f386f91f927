"""An op: its rule, and the plans that rule and kernel make once for each kind of call.

A call's key is the specs of its operands and its parameters. A miss validates, infers the result,
asks the dispatch table for a kernel and lets that kernel prepare its launches. A hit only runs
them. The plan for a transform's stand-ins (`core.tracing`) hands the call to their tracer.

The key holds the parameters' values alone. So always pass an op the same parameters in the same
order, each converted to one type: 1, 1.0 and True are one key, and so are 0.0 and -0.0.
"""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from numrpy import dtypes as dt
from numrpy.core import dispatch
from numrpy.core.host_cast import scalar_converter
from numrpy.core.operands import adopt, common_runtime, immediate_of
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Immediate, OperandSpec, Spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import top_tracer
from numrpy.core.writes import note_write
from numrpy.dtypes import DType
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import broadcasts_to

__all__: list[str] = []

MAX_PLANS = 1024  # for each op

# A plan takes the operands, after `out` if the call has one, and returns the result.
Plan: TypeAlias = Callable[..., Tensor]
# A launch takes the tensor to fill and then the operands. If it has an attribute `allocating`, that
# makes from the result's spec a plan that is quicker than allocating and then launching.
Launch: TypeAlias = Callable[..., object]
# By position: what turns a scalar operand into a NumPy scalar of the dtype that it is taken as.
Converters: TypeAlias = Mapping[int, Callable[[Any], Any]]


class Signature(NamedTuple):
    """What an op's rule infers."""

    dtype: DType  # selects the entry of the dispatch table
    result: Spec
    inputs: tuple[DType, ...] = ()  # what each operand is converted to, if the op takes scalars


@dataclass(frozen=True, eq=False)
class Call:
    """What a kernel plans for. Scalars arrive at the launch as NumPy scalars of their dtype."""

    op: Op
    operands: tuple[Any, ...]  # each a Spec, an Immediate, or None for an absent optional one
    params: Mapping[str, Any]
    dtype: DType
    inputs: tuple[DType, ...]
    result: Spec
    fresh: bool  # false where `result` is the caller's `out`

    @property
    def runtime(self) -> Any:
        return self.result.runtime


class Allocating(NamedTuple):
    """A planner's answer, in place of a launch, when it would rather make the result itself."""

    plan: Plan


@dataclass(frozen=True, slots=True)
class WithWorkspace:
    """A launch that needs scratch tensors, which it takes as a list before its other arguments.

    An ordinary call allocates them afresh; the caller of `Op.prepare` may keep them instead.
    """

    workspace: tuple[Spec, ...]
    launch: Callable[..., object]

    def __call__(self, *args: Any) -> object:
        return self.launch([spec.runtime.empty(spec) for spec in self.workspace], *args)


Planner: TypeAlias = Callable[[Call], Launch | Allocating]


class Op(ABC):
    """One operation. A name that starts with "_" is kept out of the public dispatch table.

    Any other name is that of a public function, which must accept the operands as they are given
    here and the parameters as `public_params` gives them, because a user's kernel receives those.
    """

    family = ""  # ops of one family share a kernel
    takes_scalars = False  # whether scalar operands stay scalars, instead of becoming tensors
    elementwise = False  # whether it can fill any layout, and read the elements that it overwrites
    keywords: tuple[str, ...] = ()  # trailing operands that are optional keywords in public
    decomposition: Callable[..., Tensor] | None = None  # serves where no kernel is registered
    is_fusible = False  # whether `fuse` may use the decomposition in its place
    pure: Op | None = None  # of an op that writes into its first operand: the one that copies it

    def __init__(self, name: str, dtypes: Sequence[DType] = dt.ALL) -> None:
        assert name not in dispatch.OPS, f"there are two ops named {name}"
        self.name, self.dtypes = name, tuple(dtypes)
        self.label = name.lstrip("_")
        self.plans: dict[Any, Plan] = dispatch.PLANS[name]
        dispatch.OPS[name] = self

    @abstractmethod
    def rule(self, *args: Any, **kwargs: Any) -> Signature:
        """From the runtime, the operands' specs and the parameters: validate, infer the result."""

    def __call__(self, *operands: Any, out: Tensor | None = None, **params: Any) -> Tensor:
        kinds = [x._spec if isinstance(x, Tensor) else type(x) for x in operands]
        if out is None:
            key = (*kinds, *params.values())
        elif isinstance(out, Tensor):
            key = (None, out._spec, *kinds, *params.values())
        else:
            raise InvalidTypeError(
                f"{self.label}: out must be a Tensor, not {type(out).__name__}; "
                "nr.asarray wraps a NumPy array without a copy"
            )
        try:
            plan = self.plans[key]
        except KeyError:
            plan = None
        except TypeError:
            raise InvalidTypeError(f"{self.label}: cannot use the arguments {params}") from None
        if plan is None:
            runtime = common_runtime(self.label, operands, out)
            adopted = [self._adopt(position, operands, runtime) for position in range(len(kinds))]
            if any(new is not old for new, old in zip(adopted, operands, strict=True)):
                return self(*adopted, out=out, **params)
            if top_tracer((*operands, out)) is not None:
                plan = self._plan_traced(runtime, operands, out, params)
            else:
                plan = self._plan(runtime, operands, None if out is None else out._spec, params)
            # Without a tensor, the key does not say which device is meant.
            if out is not None or any(isinstance(kind, Spec) for kind in kinds):
                if len(self.plans) >= MAX_PLANS:
                    self.plans.clear()
                self.plans[key] = plan
        return plan(*operands) if out is None else plan(out, *operands)

    def check_dtype(self, dtype: DType) -> DType:
        if dtype not in self.dtypes:
            raise UnsupportedDTypeError(
                f"{self.label}: {dtype} is not supported; convert with astype to one of "
                f"{', '.join(map(str, self.dtypes))}"
            )
        return dtype

    def _adopt(self, position: int, operands: Sequence[Any], runtime: Runtime) -> Any:
        value = operands[position]
        if value is None and position >= len(operands) - len(self.keywords):
            return None
        return adopt(self.label, value, runtime, keep_scalars=self.takes_scalars)

    def infer(
        self, runtime: Runtime, operands: Sequence[Any], params: Mapping[str, Any]
    ) -> tuple[Call, Converters]:
        """Validate a call, and infer its result."""
        specs: list[OperandSpec | None] = [
            (x._spec.plain or x._spec)
            if isinstance(x, Tensor)
            else immediate_of(self.label, x, runtime)
            for x in operands
        ]
        dtype, result, inputs = self.rule(runtime, *specs, **params)
        for needed in (result.dtype, *inputs):
            runtime.require(self.label, needed)
        converters = {}
        for position, spec in enumerate(specs):
            if isinstance(spec, Immediate):
                specs[position] = Immediate(inputs[position])
                converters[position] = self.converter(type(operands[position]), inputs[position])
        call = Call(self, tuple(specs), params, self.check_dtype(dtype), inputs, result, fresh=True)
        return call, converters

    def _plan(
        self, runtime: Runtime, operands: Sequence[Any], out: Spec | None, params: Mapping[str, Any]
    ) -> Plan:
        call, converters = self.infer(runtime, operands, params)
        plan = self._plan_fresh(call) if out is None else self._plan_into(call, out)
        plan = plan if self.pure is None else _noting_write(plan)
        return _converting(plan, converters, first=0 if out is None else 1) if converters else plan

    def _plan_traced(
        self,
        runtime: Runtime,
        operands: Sequence[Any],
        out: Tensor | None,
        params: Mapping[str, Any],
    ) -> Plan:
        call, converters = self.infer(runtime, operands, params)
        if out is not None:
            self._check_out(call.result, out._spec)

        def fresh(*operands: Any) -> Any:
            tracer = top_tracer(operands)
            if tracer is None:
                return self(*operands, **params)
            if tracer.is_idle():
                return self(*map(tracer.lower, operands), **params)
            if self.pure is not None:
                tracer.overwrite(operands[0], self.pure(*operands, **params))
                return operands[0]
            return tracer.apply(call, operands, converters)

        def into(target: Tensor, *operands: Any) -> Tensor:
            tracer = top_tracer((*operands, target))
            assert tracer is not None
            if tracer.is_idle():
                self(*map(tracer.lower, operands), out=tracer.lower(target), **params)
            else:
                tracer.overwrite(target, fresh(*operands))
            return target

        return fresh if out is None else into

    def prepare(self, runtime: Runtime, *specs: Spec | None, **params: Any) -> WithWorkspace:
        """The built-in kernel for exactly these specs, which fills a dense result unchecked."""
        dtype, result, inputs = self.rule(runtime, *specs, **params)
        launch = self._kernel(Call(self, specs, params, dtype, inputs, result, fresh=False))
        assert not isinstance(launch, Allocating), f"{self.name} allocates its own result"
        if isinstance(launch, WithWorkspace):
            return launch
        return WithWorkspace((), lambda workspace, *args: launch(*args))

    def results(self, call: Call) -> tuple[Spec, ...]:
        return (call.result,)

    def public_params(self, params: Mapping[str, Any]) -> Mapping[str, Any]:
        """The parameters as the public function takes them."""
        return params

    def converter(self, source: type, dtype: DType) -> Callable[[Any], Any]:
        return scalar_converter(self.label, source, dtype)

    def _kernel(self, call: Call) -> Launch | Allocating:
        if call.result.size == 0:
            return lambda *tensors: None
        return self._planned(call)

    def _planned(self, call: Call) -> Launch | Allocating:
        plan = dispatch.find_planner(self, call.dtype, call.runtime.backend)
        if plan is not None:
            return plan(call)
        decomposition, params = self.decomposition, call.params
        assert decomposition is not None, f"{self.name} has no {call.runtime.backend} kernel"
        return Allocating(lambda *operands: decomposition(*operands, **params))

    def _plan_fresh(self, call: Call) -> Plan:
        kernel = self._kernel(call)
        builtin = (
            kernel.plan if isinstance(kernel, Allocating) else _allocating(kernel, call.result)
        )
        override = dispatch.find_override((self.name, call.dtype, call.runtime.backend))
        return builtin if override is None else _overridden(call, override, builtin)

    def _plan_into(self, call: Call, out: Spec) -> Plan:
        self._check_out(call.result, out)
        made: list[Plan] = []

        def through_temporary(target: Tensor, *operands: Any) -> Tensor:
            if not made:
                made.append(self._plan_fresh(call))
            target[...] = made[0](*operands)
            return target

        direct = (
            out.dtype == call.result.dtype
            and (self.elementwise or (out.contiguous and out.aligned))
            and dispatch.find_override((self.name, call.dtype, call.runtime.backend)) is None
        )
        launch = self._kernel(replace(call, result=out, fresh=False)) if direct else None
        if launch is None or isinstance(launch, Allocating):
            return through_temporary
        runtime = out.runtime
        # An elementwise kernel may read an operand from exactly where it writes.
        written = (out.dtype.itemsize, out.strides_for(out.shape)) if self.elementwise else None
        tensors = [
            (position, self.elementwise and (x.dtype.itemsize, x.strides_for(out.shape)) == written)
            for position, x in enumerate(call.operands)
            if isinstance(x, Spec)
        ]

        def plan(target: Tensor, *operands: Any) -> Tensor:
            for position, same_layout in tensors:
                x = operands[position]
                if (
                    not (x is target and same_layout)
                    and runtime.overlaps(target, x)
                    and not (same_layout and runtime.address(x) == runtime.address(target))
                ):
                    return through_temporary(target, *operands)
            note_write(target._storage)
            launch(target, *operands)
            return target

        return plan

    def _check_out(self, result: Spec, out: Spec) -> None:
        if out.readonly:
            raise InvalidValueError(
                f"{self.label}: the destination is read-only (a broadcast view, or the memory of a "
                "read-only array); write to a copy()"
            )
        widens = self.elementwise and broadcasts_to(result.shape, out.shape)
        if result.shape != out.shape and not widens:
            raise ShapeError(
                f"{self.label}: a result of shape {result.shape} does not fit a destination of "
                f"shape {out.shape}; give both the same shape"
            )
        if not dt.casts_within_kind(result.dtype, out.dtype):
            raise UnsupportedDTypeError(
                f"{self.label}: the result is {result.dtype} and cannot be stored in {out.dtype}; "
                "use a destination of its kind, or astype"
            )


def _allocating(launch: Launch, result: Spec) -> Plan:
    if allocating := getattr(launch, "allocating", None):
        return allocating(result)  # type: ignore[no-any-return]
    empty = result.runtime.empty

    def plan(*operands: Any) -> Tensor:
        out = empty(result)
        launch(out, *operands)
        return out

    return plan


def _noting_write(plan: Plan) -> Plan:
    def writing(target: Tensor, *operands: Any) -> Tensor:
        note_write(target._storage)
        return plan(target, *operands)

    return writing


def _converting(plan: Plan, converters: Converters, first: int) -> Plan:
    steps = [(position + first, convert) for position, convert in converters.items()]

    def converting(*args: Any) -> Tensor:
        values = list(args)
        for position, convert in steps:
            values[position] = convert(values[position])
        return plan(*values)

    return converting


def _overridden(call: Call, kernel: dispatch.Kernel, builtin: Plan) -> Plan:
    op, runtime, expected = call.op, call.runtime, call.op.results(call)
    key = (op.name, call.dtype, runtime.backend)
    public = inspect.signature(dispatch.public_function(op.name)).parameters
    given = op.public_params(call.params)
    params = {name: value for name, value in given.items() if value is not public[name].default}
    positional = [
        params.pop(n) for n in list(params) if public[n].kind is public[n].POSITIONAL_ONLY
    ]

    def plan(*operands: Any) -> Tensor:
        if dispatch.is_bypassed(key):
            return builtin(*operands)
        tensors = [
            runtime.from_host(np.asarray(x)) if isinstance(x, np.generic) else x for x in operands
        ]
        count = len(tensors) - len(op.keywords)
        named = {n: x for n, x in zip(op.keywords, tensors[count:], strict=True) if x is not None}
        result = dispatch.call_bypassing(
            key, kernel, *tensors[:count], *positional, **named, **params
        )
        got = result if isinstance(result, tuple) and len(expected) > 1 else (result,)
        if len(got) != len(expected) or not all(map(_fits, got, expected)):
            names = [
                str(x._spec) if isinstance(x, Tensor) else f"a {type(x).__name__}" for x in got
            ]
            raise InvalidValueError(
                f"{op.name}: the registered kernel returned {', '.join(map(str, names))}; "
                f"it must return {', '.join(map(str, expected))}"
            )
        return result  # type: ignore[no-any-return]

    return plan


def _fits(x: object, spec: Spec) -> bool:
    wanted = (spec.runtime, spec.dtype, spec.shape)
    return isinstance(x, Tensor) and (x.runtime, x.dtype, x.shape) == wanted
