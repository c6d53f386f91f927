"""The three ops behind the convolutions, and the one sum that each of them comes down to.

For images `x[N, C, H, W]`, weights `w[O, C / groups, U, V]` and `y[N, O, I, J]`, take the number

    sum of y[n, o, i, j] * w[o, c, u, v] * x[n, c, i * stride + u * dilation - padding, ...]

with `x` zero outside its edges. `convolve(x, w)`, `convolve_transposed(y, w)` and
`weight_gradient(x, y)` are its gradients by `y`, `x` and `w`, and so each other's derivatives. Each
takes a bias (None for the last), the same `window`, and as `size` the last two axes of its result.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from numrpy.core.op import Call, Op, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.layout import Shape, Strides, ceil_div
from numrpy.nn.promotion import PRODUCT_DTYPES

__all__: list[str] = []

Pair: TypeAlias = tuple[int, int]


class Window(NamedTuple):
    stride: Pair
    padding: Pair  # before the first row and column; the sizes imply the rest
    dilation: Pair
    groups: int


class Convolution(Op):
    """The public functions check the shapes, in their users' terms."""

    family = "convolution"
    keywords = ("bias",)

    def rule(
        self,
        runtime: Runtime,
        image: Spec,
        taps: Spec,
        bias: Spec | None,
        *,
        window: Window,
        size: Pair,
    ) -> Signature:
        assert image.dtype == taps.dtype
        leading = {
            convolve: (image.shape[0], taps.shape[0]),
            convolve_transposed: (image.shape[0], taps.shape[1] * window.groups),
            weight_gradient: (taps.shape[1], image.shape[1] // window.groups),
        }[self]
        return Signature(image.dtype, make_spec(runtime, image.dtype, (*leading, *size)))


convolve = Convolution("_convolve", PRODUCT_DTYPES)
convolve_transposed = Convolution("_convolve_transposed", PRODUCT_DTYPES)
weight_gradient = Convolution("_convolution_weight_gradient", PRODUCT_DTYPES)


class Layout(NamedTuple):
    """Some of a tensor's elements. Strides and the start count elements."""

    shape: Shape
    strides: Strides
    start: int = 0


class Correlation(NamedTuple):
    """`out[g, o, a, b, n, i, j]` is the sum over `c, u, v` of

        taps[g, o, a, b, c, u, v] * image[g, n, c, origin + i * step + u * spacing, likewise j, v]

    with zeros outside the image. (o, a, b) is a channel, (n, i, j) a pixel and (c, u, v) a term.
    """

    out: Layout
    image: Layout
    taps: Layout
    origin: Pair
    step: Pair
    spacing: Pair

    @property
    def channels(self) -> int:
        return math.prod(self.out.shape[1:4])

    @property
    def pixels(self) -> int:
        return math.prod(self.out.shape[4:])

    @property
    def terms(self) -> int:
        return math.prod(self.taps.shape[4:])


def _grouped(x: Spec, groups: int, axis: int, *, swaps: bool = False) -> Layout:
    """With `axis` cut into groups, which come first; `swaps` exchanges the next two axes."""
    shape, strides = list(x.shape), list(x.strides_for(x.shape))
    shape[axis] //= groups
    order = (1, 0, 2, 3) if swaps else range(4)
    return Layout(
        (groups, *(shape[each] for each in order)),
        (shape[axis] * strides[axis] if groups > 1 else 0, *(strides[each] for each in order)),
    )


def factors_of(call: Call) -> tuple[Layout, Layout]:
    """The first operand as the image `[g, n, c, y, x]`, and the second as `[g, o, c, u, v]`."""
    (image, taps, _), groups = call.operands, call.params["window"].groups
    is_gradient = call.op is weight_gradient
    return (
        _grouped(image, groups, 1, swaps=is_gradient),
        _grouped(taps, groups, int(is_gradient), swaps=call.op is not convolve),
    )


class _Run(NamedTuple):
    """Along one axis: the outputs and taps of neighbouring phases that read the same inputs."""

    first: int  # output
    outputs: int  # of each phase
    first_tap: int
    taps: int
    origin: int
    phases: int = 1


def _runs(size: int, taps: int, stride: int, padding: int, dilation: int) -> Iterator[_Run]:
    """A transposed convolution is a plain one for each phase: the outputs a stride apart."""
    period = stride // math.gcd(stride, dilation)
    first_taps = {tap * dilation % stride: tap for tap in range(min(period, taps))}
    run = None
    for phase in range(min(stride, size)):
        own = _Run(phase, ceil_div(size - phase, stride), 0, 0, 0)
        if (tap := first_taps.get((phase + padding) % stride)) is not None:
            origin = (phase + padding - tap * dilation) // stride
            own = own._replace(first_tap=tap, taps=ceil_div(taps - tap, period), origin=origin)
        if (
            run
            and (run.outputs, run.taps, run.origin) == (own.outputs, own.taps, own.origin)
            and (not own.taps or own.first_tap == run.first_tap + run.phases)
        ):
            run = run._replace(phases=run.phases + 1)
            continue
        if run:
            yield run
        run = own
    if run:
        yield run


def _by_phases(whole: Layout, steps: Pair, *axes: tuple[int, int, int]) -> Layout:
    """From `[g, o, n, i, j]` to `[g, o, a, b, n, i, j]`; an axis is (first, phases, count)."""
    (g, o, n, *_), (by_g, by_o, by_n, *strides) = whole.shape, whole.strides
    firsts, phases, counts = zip(*axes, strict=True)
    apart = (stride * step for stride, step in zip(strides, steps, strict=True))
    return Layout(
        (g, o, *phases, n, *counts),
        (by_g, by_o, *strides, by_n, *apart),
        sum(first * stride for first, stride in zip(firsts, strides, strict=True)),
    )


def correlations(call: Call, image: Layout, taps: Layout) -> list[Correlation]:
    """Between them, they fill the result once. The layouts are `factors_of`'s, or of copies."""
    stride, padding, dilation, groups = call.params["window"]
    is_gradient = call.op is weight_gradient
    out = _grouped(call.result, groups, int(not is_gradient), swaps=not is_gradient)
    if call.op is not convolve_transposed:
        out, taps = (_by_phases(x, (1, 1), *((0, 1, n) for n in x.shape[3:])) for x in (out, taps))
        step, spacing = (dilation, stride) if is_gradient else (stride, dilation)
        return [Correlation(out, image, taps, (-padding[0], -padding[1]), step, spacing)]
    common = math.gcd(stride[0], dilation[0]), math.gcd(stride[1], dilation[1])
    period = stride[0] // common[0], stride[1] // common[1]
    return [
        Correlation(
            _by_phases(out, stride, *((run.first, run.phases, run.outputs) for run in runs)),
            image,
            _by_phases(taps, period, *((run.first_tap, run.phases, run.taps) for run in runs)),
            (runs[0].origin, runs[1].origin),
            (1, 1),
            (-dilation[0] // common[0], -dilation[1] // common[1]),
        )
        for runs in itertools.product(
            *map(_runs, out.shape[3:], taps.shape[3:], stride, padding, dilation)
        )
    ]
