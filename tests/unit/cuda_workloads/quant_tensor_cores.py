"""`quant.linear` in the shapes that reach the tensor cores."""

import numrpy as nr


def workload_fused_linear():
    w = nr.empty((512, 256), nr.float32)
    for format, options, rows, dtype in [
        ("nf4", {"double_quant": True}, 1, nr.bfloat16),
        ("mxfp4", {}, 64, nr.float16),
        ("fp8_e4m3", {"block": "row"}, 16, nr.bfloat16),
        ("mxfp4", {}, 100, nr.bfloat16),
    ]:
        q = nr.quant.quantize(w, format, **options)
        nr.quant.linear(nr.empty((rows, 256), dtype), q, bias=nr.empty(512, dtype))


def workload_blockwise_linear():
    q = nr.quant.quantize(nr.empty((4096, 256), nr.float32), "fp8_e4m3", block=(128, 128))
    for rows in (1, 4096):
        x = nr.quant.quantize(nr.empty((rows, 256), nr.float32), "fp8_e4m3", block=(1, 128))
        nr.quant.linear(x, q)
