"""Quantizing, dequantizing and the general quantized product."""

import numrpy as nr
from numrpy.quant.rows import dequantize_rows


def workload_dequantize():
    for format, options in [("nf4", {"double_quant": True}), ("mxfp4", {}), ("fp8_e5m2", {})]:
        q = nr.quant.quantize(nr.empty((64, 96), nr.bfloat16), format, **options)
        q.dequantize(nr.bfloat16)
        dequantize_rows(q, nr.empty(3, nr.int64))


def workload_ragged_quantized_products():
    w = nr.empty((5, 37), nr.float32)
    x = nr.empty((3, 37), nr.float16)
    nr.quant.linear(x, nr.quant.quantize(w, "nf4"), nr.empty(5, nr.float32))
    activations = nr.quant.quantize(x, "fp8_e4m3", block=(1, 128))
    nr.quant.linear(activations, nr.quant.quantize(w, "fp8_e4m3", block=(2, 3)))
    nr.quant.linear(nr.empty((9, 37), nr.float32), nr.quant.quantize(w, "nf4"))
