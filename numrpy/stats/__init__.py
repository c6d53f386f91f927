"""Descriptive statistics, with the names and arguments of `scipy.stats`."""

from numrpy.stats.descriptive import kurtosis, mode, skew

__all__ = ["kurtosis", "mode", "skew"]
