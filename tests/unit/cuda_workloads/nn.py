"""Row kernels: held in registers, streamed, split and across rows; and with nothing to reduce."""

import numrpy as nr


def workload_rows():
    x, vector = nr.empty((4096, 4096), nr.bfloat16), nr.empty(4096, nr.bfloat16)
    nr.nn.add_layer_norm(x, x, vector, vector)
    nr.nn.softmax(nr.empty((2**16, 50257), nr.float32))
    running = nr.empty(4096, nr.float64)
    nr.nn.batch_norm(nr.empty((4096, 4096), nr.float64), running, running, training=True)
    nr.nn.rope(x, nr.empty(4096, nr.int64))
