"""Distances between points, with the names and arguments of `scipy.spatial.distance`."""

from numrpy.spatial.condensed import squareform
from numrpy.spatial.distances import cdist, pdist

__all__ = ["cdist", "pdist", "squareform"]
