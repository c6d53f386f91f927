"""Every form of the row kernel, and products with an activation."""

import numrpy as nr


def workload_rows():
    x, vector = nr.empty((4096, 4096), nr.bfloat16), nr.empty(4096, nr.bfloat16)
    nr.nn.add_layer_norm(x, x, vector, vector)
    nr.nn.softmax(nr.empty((2**16, 50257), nr.float32))
    running = nr.empty(4096, nr.float64)
    nr.nn.batch_norm(nr.empty((4096, 4096), nr.float64), running, running, training=True)
    nr.nn.rope(x, nr.empty(4096, nr.int64))


def workload_dense_layers():
    x = nr.empty((1024, 1024), nr.bfloat16)
    nr.nn.matmul_bias(
        x[:16, :16].astype(nr.float64), x[:16], x[0], activation="relu", residual=x[0]
    )
    if x.runtime.generation == 90:  # elsewhere it is cuBLAS
        nr.nn.matmul_bias(x, x, x[0], activation="silu", residual=x)
