"""A generator's choices and permutations."""

from __future__ import annotations

import math
from collections.abc import MutableSequence
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError
from numrpy.layout import Shape
from numrpy.ops.creation import arange, empty
from numrpy.ops.elementary import log
from numrpy.ops.gather import take, take_along_axis
from numrpy.ops.joining import stack
from numrpy.ops.scans import cumsum
from numrpy.ops.searching import searchsorted
from numrpy.ops.sorting import argsort, topk
from numrpy.ops.views import broadcast_to, moveaxis
from numrpy.random.request import (
    WEIGHT,
    Drawing,
    Request,
    Rule,
    Size,
    beside,
    rounding_of,
    shape_of,
    within,
)

__all__: list[str] = []

_FEW = 1 << 12  # items, which are shuffled whole even to pick one


def orders(call: Request, shape: Shape) -> Tensor:
    """Permutations along the last axis: the order of a random 64-bit key for each place."""
    seeds = call.seeds(shape)
    if call.runtime.supports(dt.uint64):
        return argsort(seeds.view(dt.uint64), axis=-1)
    halves = seeds[..., None].view(dt.uint32)
    by_low = argsort(halves[..., 0], axis=-1)
    return take_along_axis(by_low, argsort(take_along_axis(halves[..., 1], by_low), axis=-1))


def _below(call: Request, bound: int, shape: Shape) -> Tensor:
    return call.source._draw("integers", shape, call.dtype, True, 0, bound - 1)


def _distinct(call: Request, population: int, count: int) -> Tensor:
    if population <= max(4 * count, _FEW):
        return orders(call, (population,))[:count].copy()
    # The first distinct values of a longer draw. It is too short with a probability below 1e-30.
    length = count + 2 * layout.ceil_div(count**2, population) + 64
    drawn = _below(call, population, (length,))
    order = argsort(drawn)
    ranked, is_repeat = take(drawn, order), empty(length, dtype=dt.bool_, device=drawn.device)
    is_repeat[order[:1]] = False
    is_repeat[order[1:]] = ranked[1:] == ranked[:-1]
    return take(drawn, argsort(is_repeat)[:count])


def _keyed(x: Tensor) -> Tensor:
    """Rows as one vector of complex numbers, which sort by row and then by value."""
    bits = dt.bits_dtype(x.dtype)
    rows = arange(len(x), dtype=bits, device=x.device) + (1 << 8 * bits.itemsize - 2)
    pairs = stack([broadcast_to(rows.view(x.dtype)[:, None], x.shape), x], axis=-1)
    return pairs.view(dt.complex_dtype(x.dtype)).ravel()


def _with_replacement(call: Request, weights: Tensor, count: int) -> Tensor:
    """From rows of weights, by inverting their sums."""
    rows, length = weights.shape
    sums, targets = cumsum(weights, axis=-1), call.standard("uniform", (rows, count))
    sums = sums / sums[:, -1:]
    flatten = Tensor.ravel if rows == 1 else _keyed
    found = searchsorted(flatten(sums), flatten(targets), side="right")
    # A parallel sum can differ by a rounding across a weight of 0. Give that sliver to the last
    # item that has a weight.
    ranks = cumsum((weights > 0).ravel())
    found = found.clip(max=rows * length - 1)  # invalid weights, where they cannot be checked
    if count < length:
        found = searchsorted(ranks, take(ranks, found))
    else:
        found = take(searchsorted(ranks, ranks), found)
    return (found if rows == 1 else found % length).reshape(rows, count)


def _weighted(call: Request, name: str, p: Any, count: int, replace: bool) -> Tensor:
    """`count` indices for each row of `p`, which are checked weights."""
    enough = 1 if replace else count
    rule = Rule(f"at least {enough}", lambda found: found < enough)
    call.check(f"the number of nonzero entries of {name}", (p > 0).sum(axis=-1), rule)
    call.shape()
    weights, batch = call.tensor(p), p.shape[:-1]
    if not math.prod(batch) * count:
        return empty((*batch, count), dtype=call.dtype, device=weights.device)
    if replace:
        rows = (weights / weights.max(axis=-1, keepdims=True)).reshape(-1, p.shape[-1])
        return _with_replacement(call, rows, count).reshape(*batch, count)
    # Each item arrives after an exponential time at its own rate, and the first ones are chosen.
    earliness = log(weights) + call.standard("gumbel", p.shape)
    return (
        earliness.argmax(axis=-1, keepdims=True) if count == 1 else topk(earliness, count).indices
    )


def _items(call: Request, x: Any) -> Tensor:
    items = beside(call.op, call.source, x)
    if not items.ndim:
        raise ShapeError(f"{call.op}: a single {items.dtype} has no items; pass a sequence of them")
    return items


def _population(call: Request, x: Any) -> int | None:
    """`x` if it is one integer, which stands for `arange(x)`."""
    if isinstance(x, int) or (getattr(x, "ndim", None) == 0 and x.dtype in dt.INTEGERS):
        number = x if isinstance(x, int) else x.item()
        if not 0 <= number <= call.most:
            raise InvalidValueError(
                f"{call.op}: cannot number {number} items; use 0 to {call.most}"
            )
        return int(number)
    return None


class Choosing(Drawing):
    def choice(
        self,
        a: TensorLike,
        size: Size = None,
        replace: bool = True,
        p: TensorLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Tensor:
        """Items of `a` along `axis`, or of `arange(a)`, with probabilities `p`.

        They are always in random order, whatever `shuffle` says.

        >>> nr.random.default_rng(0).choice([10, 20, 30], size=4, p=[0.1, 0.0, 0.9]).tolist()
        [10, 30, 30, 10]
        """
        call, items = self._counts("choice", None), None
        shape = () if size is None else layout.as_shape("choice", size)
        if (population := _population(call, a)) is None:
            items = _items(call, a)
            axis = layout.normalize_axis("choice", axis, items.ndim)
            population = items.shape[axis]
        count = math.prod(shape)
        if count > population and not (replace and population):
            raise InvalidValueError(
                f"choice: cannot take {count} of {population} items"
                f"{'' if replace else ' without replacement'}; take fewer"
            )
        if p is not None:
            chances, slack = call.parameter("p", p, WEIGHT, batch=slice(0)), rounding_of(p) ** 0.5
            if shape_of(chances) != (population,):
                raise ShapeError(
                    f"choice: p has shape {shape_of(chances)}; "
                    f"give one for each of {population} items"
                )
            call.check("the sum of p", chances.sum(), within("1", lambda x: abs(x - 1) <= slack))
            chosen = _weighted(call, "p", chances, count, bool(replace))
        elif replace:
            chosen = _below(call, max(population, 1), shape)
        else:
            chosen = _distinct(call, population, count)
        chosen = chosen.reshape(shape)
        return chosen if items is None else take(items, chosen, axis)

    def categorical(
        self, probs: TensorLike, num_samples: int = 1, replacement: bool = False
    ) -> Tensor:
        """Indices `[..., num_samples]` into the weights `probs[..., K]`, as `torch.multinomial`.

        >>> nr.random.default_rng(0).categorical([[0, 5, 0], [1, 0, 0]]).tolist()
        [[1], [0]]
        """
        call = self._counts("categorical", None)
        if (count := layout.as_int("categorical", "num_samples", num_samples)) < 0:
            raise InvalidValueError(f"categorical: num_samples is {count}; it must be at least 0")
        weights = call.vectors("probs", probs, WEIGHT)
        return _weighted(call, "probs", weights, count, bool(replacement))

    def permutation(self, x: TensorLike, axis: int = 0) -> Tensor:
        """A copy of `x` with its slices along `axis` in random order, or a shuffled `arange(x)`."""
        call = self._counts("permutation", None)
        if (population := _population(call, x)) is not None:
            return orders(call, (population,))
        items = _items(call, x)
        axis = layout.normalize_axis("permutation", axis, items.ndim)
        return take(items, orders(call, (items.shape[axis],)), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """`permutation` in place, of a tensor, a NumPy array or a list."""
        call = self._counts("shuffle", None)
        if isinstance(x, Tensor | np.ndarray):
            axis = layout.normalize_axis("shuffle", axis, x.ndim)
            if not (x.flags.writeable if isinstance(x, np.ndarray) else not x._spec.readonly):
                raise InvalidValueError("shuffle: the array is read-only; use permutation")
            if isinstance(x, Tensor):
                x[...] = take(_items(call, x), orders(call, (x.shape[axis],)), axis)
            else:
                x[...] = x.take(orders(call, (x.shape[axis],)).numpy(), axis)
        elif isinstance(x, MutableSequence):
            layout.normalize_axis("shuffle", axis, 1)
            for place, item in enumerate([x[i] for i in orders(call, (len(x),)).tolist()]):
                x[place] = item
        else:
            raise InvalidTypeError(f"shuffle: a {type(x).__name__} cannot change; use permutation")

    def permuted(
        self, x: TensorLike, *, axis: int | None = None, out: Tensor | None = None
    ) -> Tensor:
        """A copy of `x` with each line along `axis` in its own order, or with all of it mixed."""
        call = self._counts("permuted", None)
        items = beside("permuted", self._source, x)
        if out is not None and not isinstance(out, Tensor):
            raise InvalidTypeError(f"permuted: out must be a Tensor, not {type(out).__name__}")
        if out is not None and beside("permuted", self._source, out).shape != items.shape:
            raise ShapeError(f"permuted: out has shape {out.shape}; give it x's, {items.shape}")
        if axis is None:
            mixed = take(items.ravel(), orders(call, (items.size,))).reshape(items.shape)
        else:
            axis = layout.normalize_axis("permuted", axis, items.ndim)
            order = orders(call, moveaxis(items, axis, -1).shape)
            mixed = take_along_axis(items, moveaxis(order, -1, axis), axis)
        if out is None:
            return mixed
        out[...] = mixed
        return out
