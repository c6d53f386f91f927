"""Neural-network functions by their definitions, in extended precision, with their error bounds."""

import mpmath
import numpy as np
import scipy.special

import numrpy as nr
from tests.support.compare import Expected
from tests.support.values import precise


def epsilon(dtype):
    """Of the dtype that `dtype` is computed in."""
    return 2.0**-52 if dtype == nr.float64 else 2.0**-23


def within(value, dtype, errors, signed_zeros=False):
    """One rounding to `dtype`, after `errors` epsilons of the working dtype."""
    slack = np.nan_to_num(errors * epsilon(dtype), posinf=0)
    return Expected(value, dtype, 0.5, slack, signed_zeros)


def softmax(x, axis=-1, bias=None, log=False):
    dtype = x.dtype if bias is None else nr.result_type(x.dtype, bias.dtype)
    total = precise(x) + (0 if bias is None else precise(bias))
    shifted = total - total.max(axis, keepdims=True, initial=-np.inf)
    value = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    errors = 8 + np.abs(shifted)
    if bias is not None:  # the sum is rounded too
        errors += np.nan_to_num(np.abs(total), posinf=0).max(axis, keepdims=True, initial=0)
    if log:
        return within(value, dtype, errors)
    tiny = 2.0**-126 if dtype != nr.float64 else 2.0**-1022
    return within(np.exp(value), dtype, errors * np.exp(value) + 2 * tiny)


def normalized(x, axes, weight=None, bias=None, eps=1e-5, centred=True, statistics=None):
    """`weight`, `bias` and the given mean and variance broadcast against `x`."""
    values, count = precise(x), max(np.prod([x.shape[axis] for axis in axes]), 1)
    if statistics:
        mean, variance = map(precise, statistics)
    else:
        first = values[tuple(slice(1 if a in axes else None) for a in range(x.ndim))]
        values = values - first if centred else values  # exactly, so that an offset costs nothing
        mean = values.sum(axes, keepdims=True) / count if centred else 0
        variance = ((values - mean) ** 2).sum(axes, keepdims=True) / count
    standard = (values - mean) / np.sqrt(variance + eps)
    weight, bias = precise(1 if weight is None else weight), precise(0 if bias is None else bias)
    errors = 6 * (np.abs(standard) + centred) * np.abs(weight) + np.abs(bias)
    return within(standard * weight + bias, x.dtype, errors)


def _long(number):
    head = float(number)
    return np.longdouble(head) + np.longdouble(float(number - head))


def by_mpmath(function, *arrays):
    with mpmath.workprec(200):
        each = np.frompyfunc(lambda *xs: _long(function(*map(mpmath.mpf, xs))), len(arrays), 1)
        return np.asarray(each(*(np.asarray(x).astype(object) for x in arrays)), np.longdouble)


def rope(x, positions, base=10000.0, interleaved=False):
    half = x.shape[-1] // 2
    positions = np.asarray(positions)[..., None]
    if positions.dtype.kind not in "iu":
        positions = positions.astype(np.float64)
    cosine, sine = (
        by_mpmath(lambda p, i, f=f: f(p * mpmath.mpf(base) ** (-i / half)), positions, range(half))
        for f in (mpmath.cos, mpmath.sin)
    )
    keys = (np.s_[..., ::2], np.s_[..., 1::2])
    first, second = keys if interleaved else (np.s_[..., :half], np.s_[..., half:])
    a, b = precise(x)[first], precise(x)[second]
    value, size = np.empty((2, *x.shape), np.longdouble)
    value[first], value[second] = a * cosine - b * sine, b * cosine + a * sine
    size[first] = size[second] = np.hypot(a, b)
    return within(value, x.dtype, 4 * size)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x, approximate="none"):
    near = np.clip(np.nan_to_num(x), -50, 50)
    if approximate == "tanh":
        scale = np.sqrt(2 / np.arctan(np.longdouble(1)))
        factor = sigmoid(scale * (near + np.longdouble("0.044715") * near**3))
    else:
        factor = by_mpmath(mpmath.ncdf, near.astype(np.float64))
    return np.maximum(x, -50) * factor


ACTIVATIONS = {
    "relu": lambda x: np.where(x <= 0, 0, x),
    "leaky_relu": lambda x, negative_slope=0.01: np.where(x > 0, x, x * negative_slope),
    "elu": lambda x, alpha=1.0: np.where(x > 0, x, alpha * np.expm1(x)),
    "softplus": lambda x, beta=1.0, threshold=20.0: np.where(
        x * beta > threshold, x, np.logaddexp(x * beta, 0) / beta
    ),
    "sigmoid": sigmoid,
    "silu": lambda x: np.maximum(x, -2000) * sigmoid(x),
    "gelu": gelu,
}


def matmul_bias(a, b, bias=None, activation=None, residual=None):
    dtype = a.dtype if residual is None else nr.result_type(a.dtype, residual.dtype)
    wide = precise if dtype == nr.float64 else lambda x: np.asarray(x).astype(np.float64)
    a, b, bias, residual = (wide(0.0 if x is None else x) for x in (a, b, bias, residual))
    curves = {
        **ACTIVATIONS,
        None: lambda x: x,
        "tanh": np.tanh,
        "gelu": lambda x: x * scipy.special.ndtr(x.astype(np.float64)),
        "gelu_tanh": lambda x: gelu(x, "tanh"),
    }
    value = curves[activation](a @ b + bias)
    sizes = np.abs(a) @ np.abs(b) + np.abs(bias) + np.abs(value) + np.abs(residual)
    return within(value + residual, dtype, 8 * sizes)
