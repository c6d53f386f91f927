"""`can_cast` answers for a tensor's device, and for a dtype on any device."""

import numrpy as nr
from tests.support.process import run_python


def test_a_complex_tensor_never_casts_to_a_real_dtype(device):
    x = nr.ones(1, dtype=nr.complex64)
    assert nr.can_cast(x, nr.complex64) and not nr.can_cast(x, nr.float64)


def test_a_tensor_cannot_cast_to_a_dtype_that_its_device_lacks(webgpu):
    code = """
import numrpy as nr
x = nr.ones(1, dtype=nr.int16)
print(nr.can_cast(x, nr.int32), nr.can_cast(x, nr.int64), nr.can_cast(x.dtype, nr.int64))
"""
    output = run_python(code, NUMRPY_DEVICE=str(webgpu), NUMRPY_WEBGPU_FEATURES="none")
    assert output.split() == ["True", "False", "True"]
