"""`nr.sliding_window_view`, where NumPy keeps it."""

from numrpy.ops.rearranging import sliding_window_view

__all__ = ["sliding_window_view"]
