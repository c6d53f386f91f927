"""Calling NumPy without its floating-point warnings, which no other device could give."""

from collections.abc import Callable
from contextvars import Context

import numpy as np

__all__: list[str] = []

_SILENCED = Context()
_SILENCED.run(np.seterr, all="ignore")

# `quiet().run(f, ...)` costs a twentieth of `np.errstate`. Each call takes a copy because two
# threads cannot enter one context.
quiet: Callable[[], Context] = _SILENCED.copy
