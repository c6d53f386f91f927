"""QR of a stack of small matrices in one launch, for which CUDA's libraries have no routine."""

import math
from typing import Any

from numrpy.backends.gpu import portable
from numrpy.backends.gpu.kernel import THREADS
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div
from numrpy.linalg.arguments import fresh
from numrpy.ops.casting import copy
from numrpy.scalar.floats import isfinite

__all__: list[str] = []

_PORTS = dict.fromkeys(("a", "tau", "q", "r"), "Number")
_MOST_ELEMENTS = 1 << 31  # kernels count in 32 bits


def fits(a: Tensor, mode: str, most_steps: int) -> bool:
    """Whether a thread can take a column, and pass over no more than `most_steps` rows in all."""
    *batch, m, n = a.shape
    team = max(n, m if mode == "complete" else 0)
    is_counted = math.prod(batch) * m * team < _MOST_ELEMENTS
    return team <= THREADS and m * min(m, n) <= most_steps and is_counted


def small_qr(a: Tensor, mode: str) -> Any:
    *batch, m, n = a.shape
    count, inner = math.prod(batch), m if mode == "complete" else min(m, n)
    height, basis = 0 if mode == "raw" else inner, 0 if mode in ("r", "raw") else inner
    shapes = [(min(m, n),), (m, basis), (height, n)]
    packed, (tau, q, r) = copy(a), (a.runtime.empty(fresh(a, (*batch, *s))) for s in shapes)
    team = max(n, basis)
    fields = {"count": count, "m": m, "n": n, "height": height, "basis": basis, "team": team}
    groups = ceil_div(count, THREADS // team)
    launch = portable.prepare(
        a.runtime, "qr_small", a.dtype, _PORTS, groups, THREADS, fields, {"is_finite": isfinite}
    )
    launch(packed, tau, q, r)
    return (packed.mT, tau) if mode == "raw" else r if mode == "r" else (q, r)
