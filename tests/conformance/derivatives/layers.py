"""Layers, whose cases are all either empty or too large for differences."""

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample
from tests.conformance.derivatives.table import at, several

_SEEN = np.array([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 0, 1]], bool)

at(
    "nn.softmax nn.log_softmax",
    several(lambda x: [Sample(x(3, 4), 0), Sample(x(2, 1, 4), bias=x(3, 4))]),
)
at("nn.rms_norm", several(lambda x: [Sample(x(2, 3, 4), x(4)), Sample(x(3, 3))]))
at("nn.layer_norm", several(lambda x: [Sample(x(2, 3, 4), x(4), x(4)), Sample(x(3, 3))]))
at("nn.add_rms_norm", several(lambda x: [Sample(x(4), x(3, 4), x(4))]))
at("nn.add_layer_norm", several(lambda x: [Sample(x(3, 4), x(3, 1), x(4), x(4))]))
at("nn.group_norm", several(lambda x: [Sample(x(2, 4, 3), 2, x(4), x(4))]))
at("nn.instance_norm", several(lambda x: [Sample(x(2, 3, 4), weight=x(3), bias=x(3))]))


def _batch_norms(x, mean, variance, weight, bias):
    return [
        nr.nn.batch_norm(x, mean, variance, weight, bias),
        nr.nn.batch_norm(x, None, None, weight, training=True),
    ]


at(
    "nn.batch_norm",
    several(
        lambda x: [Sample(x(*shape), *(x(3) for _ in range(4))) for shape in [(4, 3), (2, 3, 2)]]
    ),
    function=_batch_norms,
)
at(
    "nn.scaled_dot_product_attention",
    several(
        lambda x: [
            Sample(x(2, 3, 5), x(4, 5), x(2, 4, 2), x(3, 4), scale=2.0),
            Sample(x(4, 3, 2), x(2, 4, 2), x(2, 4, 3), x(4), is_causal=True, enable_gqa=True),
            Sample(x(3, 2), x(4, 2), x(4, 2), _SEEN),
        ]
    ),
)
at(
    "nn.matmul_bias",
    several(
        lambda x: [
            Sample(x(2, 3, 4) - 0.5, x(4, 5), x(5) - 0.5, activation=name, residual=x(3, 1))
            for name in (None, "relu", "gelu_tanh")
        ]
    ),
)
