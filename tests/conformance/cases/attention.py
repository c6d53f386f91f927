"""Attention, against its definition."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support.attention import by_definition
from tests.support.values import moderate


def samples(rng, dtype):
    def operands(*shapes):
        return [moderate(rng, shape, dtype) for shape in shapes]

    yield Sample(
        *operands((2, 4, 37, 24), (2, 2, 71, 24), (2, 2, 71, 40)), is_causal=True, enable_gqa=True
    )
    yield Sample(
        *operands((2, 6, 1, 24), (2, 2, 150, 24), (2, 2, 150, 24)),
        attn_mask=np.arange(150) < np.reshape([70, 0], (2, 1, 1, 1)),
        enable_gqa=True,
        scale=0.4,
    )
    yield Sample(*operands((0, 3, 8), (5, 8), (5, 8)))
    yield Sample(*operands((20, 8), (0, 8), (0, 8)))


def oracle(*args, **kwargs):
    return by_definition(*args, **kwargs)


case(
    "nn.scaled_dot_product_attention",
    samples,
    oracle,
    (nr.bfloat16, nr.float16, nr.float32, nr.float64),
)
