"""Linear algebra on stacks of matrices, which stay on their device."""

from numrpy.linalg import _spectral
from numrpy.linalg._spectral import *  # noqa: F403
from numrpy.linalg.status import LinAlgError

__all__ = ["LinAlgError"]
__all__ += _spectral.__all__
