"""The exports of scatters and repeats."""

from numrpy.ops.putting import masked_fill, put, put_along_axis
from numrpy.ops.repeat import repeat

__all__ = ["masked_fill", "put", "put_along_axis", "repeat"]
