"""The exports of scans, sorts, searches, sets and order statistics."""

from numrpy.ops.nonzero import argwhere, flatnonzero, nonzero
from numrpy.ops.scans import cumprod, cumsum, cumulative_prod, cumulative_sum

__all__ = [
    "argwhere",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "flatnonzero",
    "nonzero",
]
