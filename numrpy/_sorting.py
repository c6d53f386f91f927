"""The exports of scans, sorts, searches, sets and order statistics."""

from numrpy.ops.histogram import histogram
from numrpy.ops.nonzero import argwhere, flatnonzero, nonzero
from numrpy.ops.quantiles import median, percentile, quantile
from numrpy.ops.scans import cumprod, cumsum, cumulative_prod, cumulative_sum
from numrpy.ops.searching import isin, searchsorted
from numrpy.ops.sets import unique, unique_all, unique_counts, unique_inverse, unique_values
from numrpy.ops.sorting import argsort, sort, sort_with_indices, topk

__all__ = [
    "argsort",
    "argwhere",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "flatnonzero",
    "histogram",
    "isin",
    "median",
    "nonzero",
    "percentile",
    "quantile",
    "searchsorted",
    "sort",
    "sort_with_indices",
    "topk",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]
