"""Attention for one query and for many, on the tensor cores and off them."""

import numrpy as nr
from numrpy.nn.attention import scaled_dot_product_attention


def workload_attention():
    for dtype, queries, has_mask in [
        (nr.bfloat16, 200, False),
        (nr.float32, 200, True),
        (nr.float32, 1, True),
    ]:
        q, k = nr.empty((4, queries, 64), dtype), nr.empty((2, 200, 64), dtype)
        mask = nr.empty(200, nr.bool) if has_mask else None
        scaled_dot_product_attention(q, k, k, mask, enable_gqa=True)
