"""The exports of scatters and repeats."""

from numrpy.ops.putting import masked_fill, put, put_along_axis
from numrpy.ops.repeat import repeat
from numrpy.ops.scatter_reduce import scatter_reduce

__all__ = ["masked_fill", "put", "put_along_axis", "repeat", "scatter_reduce"]
