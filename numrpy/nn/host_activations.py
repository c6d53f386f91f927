"""The activations in NumPy, for `float32` and `float64`: `scalar/activations.py` for the CPU."""

import importlib
import math
from typing import Any

import numpy as np

from numrpy.core.runtime import Array
from numrpy.scalar.activations import FAR, GELU_CUBIC, GELU_LINEAR, SATURATED, SHIFT

__all__: list[str] = []


def _times_sigmoid(factor: Any, z: Array) -> Any:
    result = factor / (1 + np.exp(-z))
    if np.minimum.reduce(z, None, initial=0) >= -FAR:
        return result
    far = np.maximum(factor, -SATURATED) * np.exp(z + SHIFT) * math.exp(-SHIFT)
    return np.where(z < -FAR, far, result)


def relu(x: Array) -> Any:
    return np.maximum(x, 0)


def leaky_relu(x: Array, slope: Array) -> Any:
    return np.where(x > 0, x, x * slope)


def elu(x: Array, alpha: Array) -> Any:
    return np.where(x > 0, x, np.expm1(x) * alpha)


def softplus(x: Array, beta: Array, threshold: Array) -> Any:
    z = x * beta if beta == 1 else x.astype(np.float64) * beta
    smooth = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
    return np.where(z > threshold, x, smooth / beta)


def sigmoid(x: Array) -> Any:
    return _times_sigmoid(x.dtype.type(1), x)


def silu(x: Array) -> Any:
    return _times_sigmoid(x, x)


def gelu(x: Array) -> Any:
    ndtr = importlib.import_module("scipy.special").ndtr
    return np.maximum(x, -SATURATED) * ndtr(x.astype(np.float64, copy=False))


def gelu_tanh(x: Array) -> Any:
    x = x.astype(np.float64, copy=False)  # or the exponent's rounding would show in the tail
    return _times_sigmoid(x, x * (x * x * float(GELU_CUBIC) + float(GELU_LINEAR)))
