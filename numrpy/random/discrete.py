"""A generator's discrete distributions."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DTypeLike
from numrpy.errors import InvalidValueError
from numrpy.random.request import (
    NON_NEGATIVE,
    PROBABILITY,
    Drawing,
    Request,
    Rule,
    Size,
    between,
    shape_of,
    within,
)

__all__: list[str] = []

_SOME_CHANCE = within("in (0, 1]", lambda p: (p > 0) & (p <= 1))


def _countable(call: Request) -> Rule:
    """For a Poisson mean, ten standard deviations of which must fit the integers."""
    top = call.most - 10 * math.sqrt(call.most)
    return within(f"from 0 to {top:.6g}", lambda x: (x >= 0) & (x <= top))


def _wrapped(call: Request, x: Any) -> Any:
    """Integers modulo the range of the device's widest, where sums and differences are exact."""
    unsigned = call.runtime.defaults.unsigned
    if isinstance(x, int):
        return x % 2 ** (8 * unsigned.itemsize)
    return x.astype(unsigned)


def _integers(call: Request, low: Any, high: Any, endpoint: bool) -> Tensor:
    limits = np.iinfo(dt.uint8 if call.dtype == dt.bool_ else call.dtype)
    top = 1 if call.dtype == dt.bool_ else int(limits.max)
    low, high, gap = call.take("low", low, "biu"), call.take("high", high, "biu"), int(not endpoint)
    call.broadcast(shape_of(low))
    call.broadcast(shape_of(high))
    is_checked = 0 not in (call.size or ())  # NumPy lets any bounds give nothing
    if is_checked:
        call.check("low", low, between(int(limits.min), top))
        call.check("high", high, between(int(limits.min) + gap, top + gap))
    unsigned = call.runtime.defaults.unsigned
    # Counted from the dtype's least value, the bounds are in order as unsigned integers.
    first, last = (
        _wrapped(call, _wrapped(call, x) + _wrapped(call, offset - int(limits.min)))
        for x, offset in ((low, 0), (high, -gap))
    )
    if is_checked:
        call.refuse_if(
            call.combine(operator.gt, first, last, dtype=unsigned),
            f"low must be {'below' if gap else 'at most'} high",
            (low, high),
        )
    span = _wrapped(call, call.combine(operator.sub, last, first, dtype=unsigned))
    if type(low) is int and type(span) is int:
        return call.source._draw(
            "integers", call.shape(), call.dtype, True, _wrapped(call, low), span
        )
    return call.sample("integers", _wrapped(call, low), span)


class Discrete(Drawing):
    def integers(
        self,
        low: TensorLike,
        high: TensorLike | None = None,
        size: Size = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
    ) -> Tensor:
        """Uniform from `low` up to `high`, or from 0 up to `low`. The dtype changes no number.

        >>> nr.random.default_rng(0).integers(1, 6, size=5, endpoint=True).tolist()
        [1, 2, 3, 1, 6]
        """
        call = Request("integers", self._source, size).of_counts(dtype, "biu")
        start, stop = (0, low) if high is None else (low, high)
        return _integers(call, start, stop, bool(endpoint))

    def bytes(self, length: int) -> bytes:
        """Random bytes on the host: NumPy's."""
        if (count := layout.as_int("bytes", "length", length)) < 0:
            raise InvalidValueError(f"bytes: length is {count}; it must be at least 0")
        size = max(layout.ceil_div(count, 4), 1)  # NumPy draws even for no bytes
        halves = self._source._draw("bits", (size,), dt.uint32, False)
        return halves.numpy().astype("<u4", copy=False).tobytes()[:count]

    def bernoulli(
        self, p: TensorLike = 0.5, size: Size = None, *, dtype: DTypeLike | None = None
    ) -> Tensor:
        """1 with probability `p`, and otherwise 0: integers, unless `dtype` says otherwise."""
        call = Request("bernoulli", self._source, size).of_counts(dtype, "biuf")
        return call.sample("bernoulli", call.parameter("p", p, PROBABILITY))

    def binomial(self, n: TensorLike, p: TensorLike, size: Size = None) -> Tensor:
        """The successes in `n` trials, each with probability `p`."""
        call = self._counts("binomial", size)
        return call.sample("binomial", call.count("n", n), call.parameter("p", p, PROBABILITY))

    def poisson(self, lam: TensorLike = 1.0, size: Size = None) -> Tensor:
        """Poisson, with mean `lam`."""
        call = self._counts("poisson", size)
        return call.sample("poisson", call.parameter("lam", lam, _countable(call)))

    def geometric(self, p: TensorLike, size: Size = None) -> Tensor:
        """The trials up to and including the first success."""
        call = self._counts("geometric", size)
        return call.sample("geometric", call.parameter("p", p, _SOME_CHANCE))

    def negative_binomial(self, n: TensorLike, p: TensorLike, size: Size = None) -> Tensor:
        """The failures before the `n`-th success."""
        call = self._counts("negative_binomial", size)
        n = call.parameter("n", n, within("above 0", lambda x: x > 0))
        p = call.parameter("p", p, _SOME_CHANCE)
        # The absolute values only matter where a check above will refuse the call.
        reach = call.combine(lambda n, p: (1 - p) / p * (n + 10 * abs(n) ** 0.5), n, p)
        call.check("(1 - p) / p * (n + 10 * sqrt(n))", reach, _countable(call))
        return call.sample("negative_binomial", n, p)

    def hypergeometric(
        self, ngood: TensorLike, nbad: TensorLike, nsample: TensorLike, size: Size = None
    ) -> Tensor:
        """The good items among `nsample`, taken without replacement."""
        call, rule = self._counts("hypergeometric", size), between(0, 10**9 - 1)
        counts = call.count("ngood", ngood, rule), call.count("nbad", nbad, rule)
        nsample = call.count("nsample", nsample)
        wide = [x.astype(dt.int64) if isinstance(x, np.ndarray) else x for x in (*counts, nsample)]
        left = call.combine(lambda good, bad, taken: good + bad - taken, *wide, dtype=call.dtype)
        call.check("ngood + nbad - nsample", left, NON_NEGATIVE)
        return call.sample("hypergeometric", *counts, nsample)

    def zipf(self, a: TensorLike, size: Size = None) -> Tensor:
        """Probabilities that fall as `k ** -a`, from 1 to the largest integer."""
        call = self._counts("zipf", size)
        return call.sample("zipf", call.parameter("a", a, within("above 1", lambda x: x > 1)))

    def logseries(self, p: TensorLike, size: Size = None) -> Tensor:
        """Probabilities that fall as `p ** k / k`, from 1."""
        call = self._counts("logseries", size)
        rule = within("in [0, 1)", lambda x: (x >= 0) & (x < 1))
        return call.sample("logseries", call.parameter("p", p, rule))
