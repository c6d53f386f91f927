"""A generator's continuous distributions."""

from __future__ import annotations

import math
import operator
from typing import Any

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ScalarOverflowError, ShapeError
from numrpy.ops.elementary import exp
from numrpy.random.request import (
    NON_NEGATIVE,
    POSITIVE,
    Drawing,
    Float,
    Request,
    Size,
    within,
)

__all__: list[str] = []


class Continuous(Drawing):
    def _into(self, op: str, size: Size, dtype: Float, out: Tensor | None) -> Request:
        if out is None:
            return self._reals(op, size, dtype)
        if not isinstance(out, Tensor):
            raise InvalidTypeError(f"{op}: out must be a Tensor, not {type(out).__name__}")
        call = self._reals(
            op, out.shape if size is None else size, out.dtype if dtype is None else dtype
        )
        call.take("out", out)
        if call.size != out.shape:
            raise ShapeError(f"{op}: size {call.size} is not out's shape {out.shape}; omit it")
        if call.dtype != out.dtype:
            raise InvalidTypeError(f"{op}: dtype {call.dtype} is not out's {out.dtype}; omit it")
        if out._spec.readonly:
            raise InvalidValueError(f"{op}: out is read-only; draw into a copy()")
        return call

    def _shifted(self, op: str, loc: Any, scale: Any, size: Size, dtype: Float) -> Tensor:
        call = self._reals(op, size, dtype)
        loc, scale = call.parameter("loc", loc), call.parameter("scale", scale, NON_NEGATIVE)
        return call.shifted(op, loc, scale)

    def _of_positives(self, op: str, size: Size, dtype: Float, **parameters: Any) -> Tensor:
        call = self._reals(op, size, dtype)
        return call.sample(op, *(call.parameter(n, x, POSITIVE) for n, x in parameters.items()))

    def random(self, size: Size = None, dtype: Float = None, out: Tensor | None = None) -> Tensor:
        """Uniform in [0, 1): in `float32` and `float64`, exactly NumPy's numbers.

        >>> nr.random.default_rng(0).random(2)
        Tensor([0.01406704, 0.25776725], dtype=float64, device='cpu')
        """
        return self._into("random", size, dtype, out).shifted("random", 0.0, 1.0, out)

    def uniform(
        self,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        size: Size = None,
        *,
        dtype: Float = None,
    ) -> Tensor:
        """`low + (high - low) * random()`. Rounding can give `high`, as in NumPy."""
        call = self._reals("uniform", size, dtype)
        start = call.parameter("low", low)
        width = call.combine(operator.sub, call.parameter("high", high), start)
        top = math.inf if call.real.itemsize == 8 else 2.0**128
        finite = within(f"finite in {call.real}", lambda x: abs(x) < top)
        call.check("high - low", width, finite._replace(error=ScalarOverflowError))
        call.check("high - low", width, NON_NEGATIVE)
        return call.shifted("uniform", start, width)

    def standard_normal(
        self, size: Size = None, dtype: Float = None, out: Tensor | None = None
    ) -> Tensor:
        """Normal, with mean 0 and variance 1."""
        return self._into("standard_normal", size, dtype, out).shifted("normal", 0.0, 1.0, out)

    def standard_exponential(
        self, size: Size = None, dtype: Float = None, method: str = "zig", out: Tensor | None = None
    ) -> Tensor:
        """Exponential, with mean 1. It inverts the distribution, whichever `method` is named."""
        if method not in ("zig", "inv"):
            raise InvalidValueError(
                f"standard_exponential: method {method!r} is not 'zig' or 'inv'"
            )
        call = self._into("standard_exponential", size, dtype, out)
        return call.shifted("exponential", 0.0, 1.0, out)

    def standard_cauchy(self, size: Size = None, *, dtype: Float = None) -> Tensor:
        """Cauchy, with median 0 and quartiles at -1 and 1."""
        return self._reals("standard_cauchy", size, dtype).shifted("cauchy", 0.0, 1.0)

    def normal(
        self,
        loc: TensorLike = 0.0,
        scale: TensorLike = 1.0,
        size: Size = None,
        *,
        dtype: Float = None,
    ) -> Tensor:
        """Normal, with mean `loc` and standard deviation `scale`."""
        return self._shifted("normal", loc, scale, size, dtype)

    def laplace(
        self,
        loc: TensorLike = 0.0,
        scale: TensorLike = 1.0,
        size: Size = None,
        *,
        dtype: Float = None,
    ) -> Tensor:
        """A density that falls as `exp(-abs(x - loc) / scale)`."""
        return self._shifted("laplace", loc, scale, size, dtype)

    def logistic(
        self,
        loc: TensorLike = 0.0,
        scale: TensorLike = 1.0,
        size: Size = None,
        *,
        dtype: Float = None,
    ) -> Tensor:
        """Logistic, with mean `loc`."""
        return self._shifted("logistic", loc, scale, size, dtype)

    def gumbel(
        self,
        loc: TensorLike = 0.0,
        scale: TensorLike = 1.0,
        size: Size = None,
        *,
        dtype: Float = None,
    ) -> Tensor:
        """The limiting distribution of maxima, with mode `loc`."""
        return self._shifted("gumbel", loc, scale, size, dtype)

    def lognormal(
        self,
        mean: TensorLike = 0.0,
        sigma: TensorLike = 1.0,
        size: Size = None,
        *,
        dtype: Float = None,
    ) -> Tensor:
        """`exp(normal(mean, sigma))`."""
        call = self._reals("lognormal", size, dtype)
        loc, scale = call.parameter("mean", mean), call.parameter("sigma", sigma, NON_NEGATIVE)
        result, call.dtype = call.dtype, call.real
        return exp(call.shifted("normal", loc, scale)).astype(result, copy=False)

    def exponential(
        self, scale: TensorLike = 1.0, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """Exponential, with mean `scale`."""
        return self._shifted("exponential", 0.0, scale, size, dtype)

    def rayleigh(
        self, scale: TensorLike = 1.0, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """The length of a pair of normals, each with standard deviation `scale`."""
        return self._shifted("rayleigh", 0.0, scale, size, dtype)

    def standard_gamma(
        self, shape: TensorLike, size: Size = None, dtype: Float = None, out: Tensor | None = None
    ) -> Tensor:
        """Gamma, with scale 1."""
        call = self._into("standard_gamma", size, dtype, out)
        drawn = call.sample("gamma", call.parameter("shape", shape, NON_NEGATIVE))
        if out is None:
            return drawn
        out[...] = drawn
        return out

    def gamma(
        self, shape: TensorLike, scale: TensorLike = 1.0, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """Gamma, with mean `shape * scale`."""
        call = self._reals("gamma", size, dtype)
        shape = call.parameter("shape", shape, NON_NEGATIVE)
        scale = call.parameter("scale", scale, NON_NEGATIVE)
        return call.finish(call.sample("gamma", shape, dtype=call.real), scale=scale)

    def chisquare(self, df: TensorLike, size: Size = None, *, dtype: Float = None) -> Tensor:
        """Chi-squared, with `df` degrees of freedom."""
        call = self._reals("chisquare", size, dtype)
        shape = call.parameter("df", df, POSITIVE) * 0.5
        return call.finish(call.sample("gamma", shape, dtype=call.real), scale=2.0)

    def beta(
        self, a: TensorLike, b: TensorLike, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """Beta, with mean `a / (a + b)`."""
        return self._of_positives("beta", size, dtype, a=a, b=b)

    def f(
        self, dfnum: TensorLike, dfden: TensorLike, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """The ratio of two chi-squared draws, each over its degrees of freedom."""
        return self._of_positives("f", size, dtype, dfnum=dfnum, dfden=dfden)

    def standard_t(self, df: TensorLike, size: Size = None, *, dtype: Float = None) -> Tensor:
        """Student's t, with `df` degrees of freedom."""
        return self._of_positives("standard_t", size, dtype, df=df)

    def pareto(self, a: TensorLike, size: Size = None, *, dtype: Float = None) -> Tensor:
        """Pareto II (Lomax), which starts at 0, with shape `a`."""
        return self._of_positives("pareto", size, dtype, a=a)

    def power(self, a: TensorLike, size: Size = None, *, dtype: Float = None) -> Tensor:
        """The density `a * x ** (a - 1)` on [0, 1]."""
        return self._of_positives("power", size, dtype, a=a)

    def wald(
        self, mean: TensorLike, scale: TensorLike, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """Inverse Gaussian."""
        return self._of_positives("wald", size, dtype, mean=mean, scale=scale)

    def weibull(self, a: TensorLike, size: Size = None, *, dtype: Float = None) -> Tensor:
        """Weibull, with shape `a` and scale 1."""
        call = self._reals("weibull", size, dtype)
        return call.sample("weibull", call.parameter("a", a, NON_NEGATIVE))

    def noncentral_chisquare(
        self, df: TensorLike, nonc: TensorLike, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """Chi-squared, of normals whose squared means add up to `nonc`."""
        call = self._reals("noncentral_chisquare", size, dtype)
        values = call.parameter("df", df, POSITIVE), call.parameter("nonc", nonc, NON_NEGATIVE)
        return call.sample("noncentral_chisquare", *values)

    def noncentral_f(
        self,
        dfnum: TensorLike,
        dfden: TensorLike,
        nonc: TensorLike,
        size: Size = None,
        *,
        dtype: Float = None,
    ) -> Tensor:
        """F, with a noncentral chi-squared above the line."""
        call = self._reals("noncentral_f", size, dtype)
        values = call.parameter("dfnum", dfnum, POSITIVE), call.parameter("dfden", dfden, POSITIVE)
        return call.sample("noncentral_f", *values, call.parameter("nonc", nonc, NON_NEGATIVE))

    def triangular(
        self,
        left: TensorLike,
        mode: TensorLike,
        right: TensorLike,
        size: Size = None,
        *,
        dtype: Float = None,
    ) -> Tensor:
        """A density that rises from `left` to `mode` and falls to `right`."""
        call = self._reals("triangular", size, dtype)
        named = {"left": left, "mode": mode, "right": right}
        points = {name: call.parameter(name, value) for name, value in named.items()}
        for first, second, rule in (
            ("left", "mode", NON_NEGATIVE),
            ("mode", "right", NON_NEGATIVE),
            ("left", "right", POSITIVE),
        ):
            gap = call.combine(operator.sub, points[second], points[first])
            call.check(f"{second} - {first}", gap, rule)
        return call.sample("triangular", *points.values())

    def vonmises(
        self, mu: TensorLike, kappa: TensorLike, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """Angles in [-pi, pi] about `mu`, with concentration `kappa`."""
        call = self._reals("vonmises", size, dtype)
        values = call.parameter("mu", mu), call.parameter("kappa", kappa, NON_NEGATIVE)
        return call.sample("vonmises", *values)
