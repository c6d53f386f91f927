"""A convolution on the tensor cores, one off them, and a depthwise one."""

import numrpy as nr
from numrpy.nn.convolution import conv2d


def workload_convolution():
    for dtype, groups in [(nr.bfloat16, 1), (nr.float32, 1), (nr.float16, 16)]:
        x, w = nr.empty((2, 16, 8, 8), dtype), nr.empty((16, 16 // groups, 3, 3), dtype)
        conv2d(x, w, nr.empty(16, dtype), padding=1, groups=groups)
