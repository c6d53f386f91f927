"""Functions of quantized tensors, which the table's samples cannot express."""

from tests.conformance.cases.table import tested_apart

tested_apart(
    "conformance/test_quantize.py", "quant.quantize quant.from_nf4 quant.from_mxfp4 quant.from_fp8"
)
tested_apart("conformance/test_quant_linear.py", "quant.linear")
