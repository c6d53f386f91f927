"""The op behind each special function: SciPy on the CPU, and the scalar IR on the GPUs."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy.core.runtime import Array
from numrpy.ops.mapping import INEXACT, Elementwise, Typing

__all__: list[str] = []


def scipy_special() -> Any:
    return importlib.import_module("scipy.special")


def define(
    name: str,
    scalar: Callable[..., Any],
    host: Callable[..., Any] | None = None,
    typing: Typing = INEXACT,
) -> Elementwise:
    """An op for real operands. `host`, by default SciPy's namesake, gets `float64` arrays."""

    def in_float64(*operands: Array, **params: Any) -> Any:
        # Some of SciPy's float32 loops lose digits in the tails.
        function = host or getattr(scipy_special(), name)
        return function(*(x.astype(np.float64, copy=False) for x in operands), **params)

    return Elementwise(f"_special.{name}", typing, in_float64, f=scalar)
