"""The backward passes of the FP8 and quantized products, and those that are fused or blocked."""

import ml_dtypes
import numpy as np
import pytest

import numrpy as nr
from tests.support.derivatives import check_derivatives

E4M3, E5M2 = nr.float8_e4m3fn, nr.float8_e5m2


def rounded(x, dtype, scale=None):
    x = np.float32(x)
    scale = np.abs(x).max() / np.float32(ml_dtypes.finfo(dtype).max) if scale is None else scale
    return (x / scale).astype(dtype).astype(np.float64) * scale


def assert_near(got, expected, tolerance=5e-4):
    assert (
        np.abs(got.numpy().astype(np.float64) - expected).max()
        <= tolerance * np.abs(expected).max()
    )


def test_fp8_training_multiplies_e5m2_gradients_by_e4m3_operands(device, rng):
    a, b, bias, g = (
        rng.standard_normal(s, np.float32) for s in [(2, 33, 48), (48, 20), 20, (2, 33, 20)]
    )
    y, pullback = nr.autograd.vjp(lambda a, b, bias: nr.matmul_fp8(a, b, bias=bias), a, b, bias)
    by_a, by_b, by_bias = pullback(g)
    a8, b8, g8 = rounded(a, E4M3), rounded(b, E4M3), rounded(g, E5M2)
    assert y.tolist() == nr.matmul_fp8(a, b, bias=bias).tolist()
    assert_near(by_a, g8 @ b8.T)
    assert_near(by_b, (a8.mT @ g8).sum(0))
    assert_near(by_bias, g.sum((0, 1)))
    change = nr.autograd.jvp(lambda a: nr.matmul_fp8(a, b), (a,), (a,))[1]
    assert_near(change, rounded(a, E5M2) @ b8)


@pytest.mark.hardware
def test_fp8_scales_by_row_and_column(device, rng):
    a, b, g = (rng.standard_normal(shape, np.float32) for shape in [(9, 32), (32, 7), (9, 7)])
    scale_a, scale_b = (np.float32(0.01 + rng.random(shape) / 50) for shape in [(9, 1), (1, 7)])
    codes = (b / scale_b).astype(E4M3)

    def product(a, scale_a, scale_b):
        return nr.matmul_fp8(a, codes, scale_a=scale_a, scale_b=scale_b)

    by_a, by_scale_a, by_scale_b = nr.autograd.vjp(product, a, scale_a, scale_b)[1](g)
    assert_near(by_a, rounded(g * scale_b, E5M2) @ np.float64(codes).T)
    assert not by_scale_a.numpy().any()
    assert_near(
        by_scale_b, (g * (rounded(a, E4M3, scale_a) @ np.float64(codes))).sum(0, keepdims=True)
    )


@pytest.mark.parametrize(
    "format",
    [
        "nf4",
        pytest.param("mxfp4", marks=pytest.mark.hardware),
        pytest.param("fp8_e4m3", marks=pytest.mark.hardware),
    ],
)
def test_quantized_linear_by_its_input_and_bias(device, rng, format):
    q = nr.quant.quantize(rng.standard_normal((24, 64), np.float32), format)
    x, bias, g = (rng.standard_normal(shape, np.float32) for shape in [(2, 3, 64), 24, (2, 3, 24)])
    weight = np.float64(q.dequantize().numpy())
    by_x, by_bias = nr.autograd.vjp(lambda x, bias: nr.quant.linear(x, q, bias), x, bias)[1](g)
    assert_near(by_x, g @ weight, 1e-5)
    assert_near(by_bias, g.sum((0, 1)), 1e-5)
    assert_near(nr.autograd.jvp(lambda x: nr.quant.linear(x, q), (x,), (x,))[1], x @ weight.T, 1e-5)
    assert_near(nr.autograd.vmap(lambda x: nr.quant.linear(x, q))(x), x @ weight.T, 1e-5)


FUSED = {
    "softmax": nr.nn.softmax,
    "rms_norm": nr.nn.rms_norm,
    "layer_norm": nr.nn.layer_norm,
    "silu_mul": lambda x: nr.nn.silu_mul(x, x.detach()),
}


@pytest.mark.parametrize("name", FUSED)
def test_a_fused_backward_pass_is_one_kernel_and_rounds_once(device, rng, name):
    x, g = (rng.standard_normal((70, 1000)).astype(nr.bfloat16) for _ in range(2))
    _, pullback = nr.autograd.vjp(FUSED[name], nr.asarray(x))
    seed, before = nr.asarray(g), nr.memory_stats(device)["launches"]
    (found,) = pullback(seed)
    assert nr.memory_stats(device)["launches"] - before == 1
    with nr.device("cpu"):
        (exact,) = nr.autograd.vjp(FUSED[name], np.float64(x))[1](np.float64(g))
    assert_near(found, exact.numpy(), 2**-7)


@pytest.mark.parametrize("mask_shape", [(5, 6), (6,)])
def test_attention_goes_back_a_block_of_queries_at_a_time(rng, monkeypatch, mask_shape):
    monkeypatch.setattr(nr.autograd.rules.layers, "BLOCK_SCORES", 50)

    def attend(*operands):
        return [nr.nn.scaled_dot_product_attention(*operands, is_causal=True, enable_gqa=True)]

    shapes = [(4, 5, 3), (2, 6, 3), (2, 6, 2), mask_shape]
    check_derivatives(rng, attend, [nr.asarray(rng.random(shape)) for shape in shapes])
