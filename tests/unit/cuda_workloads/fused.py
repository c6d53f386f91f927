import numrpy as nr


def workload_fused():
    x = nr.ones((64, 96), dtype=nr.bfloat16)
    nr.fuse(lambda x, y: nr.tanh(x * x + 1) * nr.exp(-y) / (x + 3))(x, x[0])
    nr.fuse(lambda x, y: nr.var(x * y + 0.5, axis=0))(x, x[0])
