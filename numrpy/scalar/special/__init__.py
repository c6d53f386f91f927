"""Special functions in the scalar IR, for `f32` and `f64`, with SciPy's names and edge values.

Numbers such as DLMF 5.5.3 are equations of the NIST Digital Library of Mathematical Functions.
"""

from numrpy.scalar.special.error import erf, erfc, erfcx, log_ndtr, ndtr, ndtri
from numrpy.scalar.special.gamma import gammaln

__all__ = ["erf", "erfc", "erfcx", "gammaln", "log_ndtr", "ndtr", "ndtri"]
