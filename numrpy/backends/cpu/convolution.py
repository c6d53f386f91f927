"""Convolutions on the CPU: BLAS over blocks of unfolded windows that stay in cache."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from numrpy import dtypes as dt
from numrpy.backends.cpu.matmul import widened
from numrpy.backends.cpu.native_cast import cast_into
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.nn.correlation import Correlation, correlations, factors_of
from numrpy.ops.views import view

__all__: list[str] = []

_BLOCK = 1 << 19  # unfolded elements at a time
_MAX_TERMS = 1 << 13
_LEAST_PIXELS = 512  # below which BLAS is bound by reading the taps


def _blocks(shape: Sequence[int], limit: int) -> Iterator[tuple[slice, ...]]:
    """Cut `shape` into blocks of at most `limit` elements, keeping its last axes whole."""
    cuts: list[list[slice]] = []
    for size in reversed(shape):
        step = max(min(size, limit), 1)
        cuts.insert(0, [slice(at, min(at + step, size)) for at in range(0, size, step)])
        limit //= step
    return itertools.product(*cuts)


def _windows(piece: Correlation, image: Array, outputs: list[slice], taps: list[slice]) -> Array:
    """A view `[g, c, u, v, n, i, j]` of a padded copy of what these outputs and taps read."""
    source: list[Any] = [...]
    target: list[Any] = [...]
    extents, firsts = [], []
    for axis, (i, u) in enumerate(zip(outputs, taps, strict=True)):
        first = piece.origin[axis] + i.start * piece.step[axis] + u.start * piece.spacing[axis]
        across = (u.stop - u.start - 1) * piece.spacing[axis]
        low = first + min(across, 0)
        high = first + max(across, 0) + (i.stop - i.start - 1) * piece.step[axis] + 1
        start = max(low, 0)
        stop = max(min(high, image.shape[3 + axis]), start)
        source.append(slice(start, stop))
        target.append(slice(start - low, stop - low))
        extents.append(high - low)
        firsts.append(first - low)
    padded = np.zeros((*image.shape[:3], *extents), dt.working_dtype(image.dtype))
    padded[tuple(target)] = widened(image[tuple(source)])
    (g, n, c), (by_g, by_n, by_c, *by_pixel) = image.shape[:3], padded.strides
    return as_strided(
        padded[..., firsts[0] :, firsts[1] :],
        (g, c, *(u.stop - u.start for u in taps), n, *(i.stop - i.start for i in outputs)),
        (
            by_g,
            by_c,
            *np.multiply(by_pixel, piece.spacing),
            by_n,
            *np.multiply(by_pixel, piece.step),
        ),
    )


def _unfolded(windows: Array) -> Array:
    """`[g, term, pixel]`, copied along whichever of `v` and `j` is longer."""
    groups, terms = len(windows), math.prod(windows.shape[1:4])
    if windows.shape[6] >= windows.shape[3]:
        return np.ascontiguousarray(windows).reshape(groups, terms, -1)
    return (
        np.ascontiguousarray(windows.transpose(0, 4, 5, 6, 1, 2, 3)).reshape(groups, -1, terms).mT
    )


def _correlate(
    piece: Correlation, out: Array, image: Array, taps: Array, bias: Array | None
) -> None:
    taps = np.ascontiguousarray(widened(taps))
    groups = len(out)
    limit = max(_BLOCK // max(min(piece.terms, _MAX_TERMS), piece.channels), _LEAST_PIXELS)
    for g, n, i, j in _blocks((groups, *out.shape[4:]), limit):
        target, total = out[g, ..., n, i, j], None
        for c, u, v in _blocks(taps.shape[4:], _MAX_TERMS):
            left = taps[g, ..., c, u, v].reshape(len(target), piece.channels, -1)
            product = left @ _unfolded(_windows(piece, image[g, n, c], [i, j], [u, v]))
            total = product if total is None else np.add(total, product, out=total)
        total = np.zeros(target.shape, taps.dtype) if total is None else total.reshape(target.shape)
        if bias is not None:
            total += bias.astype(taps.dtype).reshape(groups, -1, 1, 1, 1, 1, 1)[g]
        cast_into(total, target)


@planner("convolution", "cpu")
def plan_convolution(call: Call) -> Launch:
    pieces, run = correlations(call, *factors_of(call)), launcher(call, _correlate)

    def launch(out: Tensor, image: Tensor, taps: Tensor, bias: Tensor | None) -> None:
        for piece in pieces:
            run(
                piece,
                view(out, *piece.out),
                view(image, *piece.image),
                view(taps, *piece.taps),
                bias,
            )

    return launch
