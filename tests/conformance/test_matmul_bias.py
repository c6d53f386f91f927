"""`matmul_bias`: its activations, its operands' layouts, and the kernel that each shape gets."""

import numpy as np
import pytest

import numrpy as nr
from numrpy.nn.dense import matmul_bias_op
from tests.support import nn
from tests.support.values import moderate, quietly


def operands(rng, dtype, m, k, n, batch=()):
    """Scaled so that the sums fall where an activation bends."""
    a, b = moderate(rng, (*batch, m, k), dtype), moderate(rng, (*batch, k, n), nr.float64) / k**0.5
    return a, b.astype(dtype), moderate(rng, n, dtype), moderate(rng, (*batch, m, n), dtype)


@pytest.mark.parametrize("activation", [None, "sigmoid", "tanh", "gelu", "gelu_tanh"])
@pytest.mark.parametrize("m", [3, pytest.param(70, marks=pytest.mark.hardware)])
def test_each_activation(device, rng, activation, m):
    a, b, bias, _ = operands(rng, nr.float32, m, 30, 21)
    expected = nn.matmul_bias(a, b, bias, activation)
    expected.check(nr.nn.matmul_bias(a, b, bias, activation=activation))


@pytest.mark.hardware
@pytest.mark.parametrize("transposed", ["", "a", "b", "ab"])
@pytest.mark.parametrize(
    ("sizes", "dtype"),
    [
        ((1, 520, 264), nr.bfloat16),
        ((24, 4104, 72), nr.float16),
        ((8, 72, 14336), nr.bfloat16),
        ((200, 136, 24), nr.bfloat16),
        ((1024, 200, 1032), nr.float16),
        ((2048, 72, 2040), nr.bfloat16),
        ((136, 64, 136, (3, 2)), nr.bfloat16),
        ((130, 77, 131), nr.bfloat16),
        ((1500, 20, 1500), nr.float32),
    ],
    ids=str,
)
def test_tiles_and_layouts(gpu, rng, sizes, dtype, transposed):
    a, b, bias, residual = operands(rng, dtype, *sizes)
    left, right = (
        nr.asarray(x.mT.copy()).mT if name in transposed else nr.asarray(x)
        for name, x in (("a", a), ("b", b))
    )
    result = nr.nn.matmul_bias(left, right, bias, activation="silu", residual=residual)
    rows = np.s_[..., :: max(sizes[0] // 150, 1) | 1, :]
    quietly(nn.matmul_bias, a[rows], b, bias, "silu", residual[rows]).check(result[rows])


def test_it_is_one_launch(gpu, rng):
    a, b, bias, residual = map(nr.asarray, operands(rng, nr.bfloat16, 38, 24, 40))
    before = nr.memory_stats(gpu)["launches"]
    nr.nn.matmul_bias(a, b, bias, activation="silu", residual=residual)
    assert nr.memory_stats(gpu)["launches"] == before + 1


def test_the_sum_is_not_rounded_before_the_bias(device):
    a, b = nr.asarray([[256, 1]], dtype=nr.bfloat16), nr.ones((2, 8), dtype=nr.bfloat16)
    assert nr.nn.matmul_bias(a, b, -256.0).tolist() == [[1] * 8]


def test_a_vector_on_the_right_and_a_wider_residual(device, rng):
    a, b, _, _ = operands(rng, nr.bfloat16, 5, 8, 1, (2,))
    bias, residual = moderate(rng, 5, nr.bfloat16), moderate(rng, (2, 1), nr.float32)
    expected = nn.matmul_bias(a, b[0, :, 0], bias, "relu", residual)
    expected.check(nr.nn.matmul_bias(a, b[0, :, 0], bias, activation="relu", residual=residual))


def test_its_decomposition(rng):
    a, b, bias, residual = arrays = operands(rng, nr.float16, 5, 8, 3)
    got = matmul_bias_op.decomposition(
        *map(nr.asarray, arrays), activation="tanh", dtype=nr.float16
    )
    nn.matmul_bias(a, b, bias, "tanh", residual).check(got)


@pytest.mark.parametrize(
    ("kwargs", "error", "message"),
    [
        ({"bias": np.ones(2)}, nr.ShapeError, r"bias has shape \(2,\)"),
        ({"residual": np.ones((5, 2, 3))}, nr.ShapeError, "residual has shape"),
        ({"residual": 1j}, nr.UnsupportedDTypeError, "complex128"),
        ({"activation": "swish"}, ValueError, "choose among relu"),
        ({"activation": ["relu"]}, ValueError, "no activation"),
    ],
)
def test_bad_input_is_explained(kwargs, error, message):
    with pytest.raises(error, match=f"nn.matmul_bias: .*{message}"):
        nr.nn.matmul_bias(np.ones((2, 4)), np.ones((4, 3)), **kwargs)
