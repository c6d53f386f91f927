"""Reading and writing tensors and checkpoints."""

from numrpy.io.loading import load
from numrpy.io.saving import save

__all__ = ["load", "save"]
