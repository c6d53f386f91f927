"""Plans the transform of the lines along one axis as Stockham passes.

A line that fits in workgroup memory takes one pass. A longer one takes a pass for each of a few
factors, which are small enough that a group has room for several neighbouring columns.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import THREADS, Kernel, Port, Walk
from numrpy.backends.webgpu import fft_tables as tables
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.scalar import codec

__all__: list[str] = []

_EXCHANGE_BYTES = 16384  # the workgroup memory that every adapter has
_LEAST_COLUMNS = 4  # where columns are read side by side, so that whole sectors are used


class Ends(NamedTuple):
    """What the first pass does to the terms that it reads, and the last to those that it writes."""

    length: int  # of the signal, which is shorter than the transform for Bluestein's method
    conjugates: bool = False  # the operand's terms
    mirrored: bool = False  # the operand is a half spectrum
    chirped: bool = False  # the operand is multiplied by the table `chirp`, and padded
    filtered: bool = False  # the result is multiplied by the conjugate of the table `weights`
    halved: bool = False  # the result is a half spectrum


class Stage(NamedTuple):
    radix: int
    span: int  # the product of the earlier radices
    rounds: int  # butterflies for each invocation
    across: bool


def resized(x: Spec, dtype: DType, axis: int, size: int) -> Spec:
    """A fresh tensor with its axes in the order that those of `x` have in memory."""
    shape = (*x.shape[:axis], size, *x.shape[axis + 1 :])
    order = sorted(layout.memory_order(x.strides), key=lambda each: x.strides[each] != 0)
    return make_spec(x.runtime, dtype, shape, layout.dense_strides(shape, order))


def _columns(x: Spec, out: Spec, axis: int, n: int, span: int, length: int) -> Walk:
    """Over the columns of a pass: where each one's line starts, its first term in the operand
    ("source") and in the result ("goal"), and the power of the root that twiddles its second.
    """
    shape, steps = [], []
    for each in layout.memory_order(out.strides):
        if each == axis:
            shape += [n // (span * length), span]
            steps += [
                (0, 0, span, span * length, 0),
                (0, 0, 1, 1, n // (span * length) * (span > 1)),
            ]
        else:
            shape.append(x.shape[each])
            steps.append((x.strides[each], out.strides[each], 0, 0, 0))
    names = ("x", "out", "source", "goal", "power")
    strides = dict(zip(names, zip(*steps, strict=True), strict=True))
    return Walk.merged(tuple(shape), strides, range(len(shape)))


def _is_across(walk: Walk, line: str, position: str, step: int, terms_apart: int) -> bool:
    """Whether the next column is nearer in memory than a column's next term."""
    columns_apart = walk.strides[line][-1] + walk.strides[position][-1] * step
    return walk.size > 1 and 0 < abs(columns_apart) < abs(terms_apart * step)


def _butterflies(radices: tuple[int, ...]) -> tuple[int, ...]:
    halvings = (radix >> k for radix in radices for k in range((radix & -radix).bit_length()))
    return tuple(sorted(set(halvings)))


def _capacity(dtype: DType) -> int:
    return _EXCHANGE_BYTES // dt.real_dtype(dtype).itemsize


def _plan_pass(
    x: Spec, out: Spec, axis: int, n: int, span: int, length: int, ends: Ends
) -> Callable[[Tensor, Tensor, complex, Mapping[str, Tensor]], None]:
    runtime: Any = x.runtime
    dtype, first, last = dt.complex_dtype(x.dtype), span == 1, span * length == n
    walk, radices = (
        _columns(x, out, axis, n, span, length),
        tables.factors(length, tables.MAX_RADIX),
    )
    across = [_is_across(walk, "x", "source", x.strides[axis], n // length)] * len(radices)
    if len(radices) > 1:
        across[-1] = _is_across(walk, "out", "goal", out.strides[axis], span)
    columns = min(_capacity(dtype) // length, THREADS)
    if any(across) and columns > _LEAST_COLUMNS:
        columns -= columns % _LEAST_COLUMNS
    stages = tuple(
        Stage(
            radix, math.prod(radices[:s]), ceil_div(columns * length // radix, THREADS), across[s]
        )
        for s, radix in enumerate(radices)
    )
    slots = {
        "chirped": first and ends.chirped,
        "mirrored": first and ends.mirrored,
        "filtered": last and ends.filtered,
        "halved": last and ends.halved,
        "cropped": last and out.shape[axis] < n,
        "continues": not first,
    }
    constants = {}
    if len(stages) > 1:
        constants["twiddles"] = tables.twiddles(runtime, dtype, radices)
    if not first:
        constants["roots"] = tables.roots(runtime, dtype, n)
    given = ["chirp"] * slots["chirped"] + ["weights"] * slots["filtered"]
    kernel = Kernel(
        "fft",
        [
            Port("out", out.dtype, writes=True),
            Port("x", x.dtype),
            Port("scale", dtype, "immediate"),
            *(Port(name, dtype) for name in (*constants, *given)),
        ],
        ceil_div(walk.size, columns),
        {
            "count": walk.size,
            "x_step": x.strides[axis],
            "out_step": out.strides[axis],
            "source_step": n // length,
            "goal_step": span,
            "source_length": ends.length,
            "goal_length": out.shape[axis],
            "middle": 0 if ends.length % 2 else ends.length // 2,
            "conjugates": first and ends.conjugates,
            "fine_bits": tables.fine_bits(n),
            "fine_roots": 1 << tables.fine_bits(n),
        },
        {"column_at": walk},
        slots={
            **slots,
            "real": codec.value_type(dtype),
            "length": length,
            "columns": columns,
            "stages": stages,
            "butterflies": _butterflies(radices),
            "circle": tables.circle,
        },
    )
    run = runtime.prepare(kernel)

    def launch(
        result: Tensor, operand: Tensor, scale: complex, named: Mapping[str, Tensor]
    ) -> None:
        factors = dtype.type(scale if last else 1 + 1j)
        run(result, operand, factors, *constants.values(), *(named[name] for name in given))

    return launch


@lru_cache(256)
def plan_lines(x: Spec, out: Spec, axis: int, n: int, ends: Ends) -> Callable[..., Tensor]:
    """The forward transform of smooth length `n`: a function of the operand, the factors of the
    result's real and imaginary parts as one complex number, and the tables that `ends` names.
    """
    between = resized(x, dt.complex_dtype(x.dtype), axis, n)
    room = _capacity(x.dtype)
    fits = n <= room and between.strides[axis] == 1
    lengths = (n,) if fits else tables.factors(n, room // _LEAST_COLUMNS)
    specs = [x, *[between] * (len(lengths) - 1), out]
    passes = [
        _plan_pass(specs[i], specs[i + 1], axis, n, math.prod(lengths[:i]), length, ends)
        for i, length in enumerate(lengths)
    ]

    def transform(operand: Tensor, scale: complex, **named: Tensor) -> Tensor:
        for launch, spec in zip(passes, specs[1:], strict=True):
            result = x.runtime.empty(spec)
            launch(result, operand, scale, named)
            operand = result
        return operand

    return transform
