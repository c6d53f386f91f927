"""Neural-network maths."""

from numrpy.nn.lookup import embedding

__all__ = ["embedding"]
