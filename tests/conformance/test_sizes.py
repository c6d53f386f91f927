"""Sizes at which grids, loops and accumulators run out, and reductions of every geometry."""

import hypothesis.extra.numpy as hnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numrpy as nr
from numrpy.backends.gpu.block_algebra import swap_rows
from numrpy.backends.gpu.stacks import Stack
from numrpy.backends.gpu.steps import Block
from tests.conformance.cases.products import matmul_oracle
from tests.support import values
from tests.support.compare import assert_same_bits


def test_more_groups_than_a_grid_axis_holds(device):
    assert (nr.arange(2**24 + 3, dtype=nr.int32) + 1)[-1].item() == 16777219
    assert (nr.ones((70000, 1, 2)) @ nr.ones((70000, 2, 1))).sum().item() == 140000
    x = nr.zeros(2**24 + 3, dtype=nr.uint8)
    x[1:] = 1
    assert x.sum().item() == 2**24 + 2


@pytest.mark.parametrize("dtype", [nr.bfloat16, nr.float16, nr.float8_e4m3fn], ids=str)
def test_narrow_floats_accumulate_in_float32(device, dtype):
    x = nr.ones((1000, 8), dtype=dtype)
    assert x.sum(axis=0).tolist() == [1000] * 8 and x[:, 0].sum().item() == 1000
    assert (x.T @ x).tolist() == [[1000] * 8] * 8
    assert nr.ones(70000, dtype=dtype).mean().item() == 1


@pytest.mark.parametrize("axis", [0, 1, None])
def test_long_float32_sums_do_not_drift(device, axis):
    x = nr.full((2, 2**23) if axis else (2**23, 2), 0.1, dtype=nr.float32)
    np.testing.assert_allclose(x.mean(axis=axis).numpy(), np.float32(0.1), rtol=1e-5)


def test_long_products_of_positive_terms(device, rng):
    k = 2**14
    a, b = rng.random((8, k), np.float32), rng.random((k, 512), np.float32)
    exact, bound = a.astype(np.float64) @ b, k**0.5 * np.finfo(np.float32).eps
    for got in (nr.matmul(a, b), nr.nn.conv1d(b[None], a[..., None])[0]):
        np.testing.assert_allclose(got.numpy(), exact, rtol=bound)


def test_a_reduction_longer_than_any_loop_limit(device):
    x = nr.broadcast_to(nr.ones(1, dtype=nr.int8), (3, 2**25))
    assert x.sum(axis=1).tolist() == [2**25] * 3


def test_variance_far_from_zero(device, rng):
    x = (rng.standard_normal((3, 100_001)) + 1e4).astype(np.float32)
    x[1, 0] = 0
    np.testing.assert_allclose(
        nr.var(x, axis=1, ddof=1).numpy(), x.astype(float).var(1, ddof=1), rtol=1e-4
    )
    assert nr.var(nr.full(1001, 1e30, dtype=nr.float32)[:1]).item() == 0


def test_the_first_extreme_wins_across_passes(device):
    x = nr.zeros(300_007, dtype=nr.float32)
    x[123_456::1001] = 1
    assert (x.argmax().item(), x.argmin().item()) == (123_456, 0)
    x[-1] = x[-5000] = np.nan
    assert x.argmax().item() == x.argmin().item() == 295_007


@given(st.data(), hnp.array_shapes(max_dims=4, min_side=1, max_side=12))
def test_reductions_over_any_axes_and_strides(device, data, shape):
    x = values.moderate(np.random.default_rng(0), shape, nr.int16)
    tensor = values.LAYOUTS[data.draw(st.sampled_from(list(values.LAYOUTS)))](x)
    axes = data.draw(hnp.valid_tuple_axes(len(shape)))
    assert_same_bits(tensor.sum(axes), x.sum(axes))
    axis = data.draw(st.none() | st.integers(0, len(shape) - 1))
    assert_same_bits(tensor.argmin(axis), x.argmin(axis))


@pytest.mark.parametrize("dtype", values.ONE_OF_EACH_SIZE, ids=str)
@pytest.mark.parametrize("shape", [(5000, 7), (7, 5000), (300, 1024), (1024, 301)], ids=str)
def test_reductions_of_matrices(device, rng, dtype, shape):
    x = values.moderate(rng, shape, dtype)
    padded = nr.asarray(np.pad(x, ((0, 0), (0, -shape[1] % 16 + 16))))[:, : shape[1]]
    for axis in (0, 1, None):
        for tensor in (nr.asarray(x), padded):
            assert_same_bits(tensor.max(axis), values.precise(x).max(axis).astype(dtype))


def test_reducing_in_a_chosen_dtype(device):
    x = nr.asarray([100.7, 100.7, np.nan])
    assert x.sum(dtype=nr.int8).item() == -56
    assert nr.ones(3, dtype=nr.int8).prod(dtype=nr.float16).dtype == nr.float16


@pytest.mark.parametrize("dtype", [nr.int32, nr.bfloat16, nr.float32], ids=str)
@pytest.mark.parametrize("size", [(260, 70, 300), (1500, 40, 1412), (9, 70_000, 20)], ids=str)
@pytest.mark.parametrize("transposed", [False, True])
def test_large_products(device, rng, dtype, size, transposed):
    m, k, n = size
    a, b = values.moderate(rng, (m, k), dtype), values.moderate(rng, (k, n), dtype)
    place = values.LAYOUTS["transposed" if transposed else "contiguous"]
    got, expected = place(a) @ place(b), matmul_oracle(a, b)
    assert_same_bits(got, expected) if dtype == nr.int32 else expected.check(got)


def test_nan_and_infinity_pass_through_a_product(device):
    a, b = nr.ones((20, 21), dtype=nr.float32), nr.ones((21, 22), dtype=nr.float32)
    a[3, 20], a[4, 0], b[0, 5] = np.nan, np.inf, 0
    np.testing.assert_array_equal((a @ b).numpy(), values.quietly(np.matmul, a.numpy(), b.numpy()))


@pytest.mark.parametrize(
    "work",
    [
        lambda ones, n: ones(70, n) @ ones(n, 70),
        lambda ones, n: nr.nn.matmul_bias(ones(70, n), ones(n, 70), ones(70)),
        lambda ones, n: nr.spatial.cdist(ones(2, n), ones(3, n)),
        lambda ones, n: nr.nn.conv1d(ones(1, 2**16, 2**16), ones(1, 2**16, 2**16), stride=2),
        lambda ones, n: nr.nn.conv1d(ones(1, n, 1), ones(8, n, 1)),
        lambda ones, n: nr.nn.conv_transpose1d(ones(1, n, 1), ones(n, 1, 1)),
        lambda ones, n: nr.nn.scaled_dot_product_attention(ones(1, 8), ones(n, 8), ones(n, 8)),
    ],
)
def test_a_sum_whose_count_would_wrap_is_refused(webgpu, work):
    def ones(*shape):
        return nr.broadcast_to(nr.ones((), dtype=nr.float32), shape)

    with pytest.raises(nr.ShapeError, match="past WebGPU's limit"):
        work(ones, 2**32 + 8)


@pytest.mark.parametrize("make", [Stack.empty, Stack.zeros])
def test_a_workspace_whose_index_would_wrap_is_refused(gpu, make):
    """Padding takes these to 32 x 32, though the input is within its own limit."""
    stack = Stack("svd", nr.broadcast_to(nr.ones((), dtype=nr.float32), (4_300_000, 17, 5)))
    with pytest.raises(nr.ShapeError, match=r"svd: 4,300,000 matrices .* split the batch"):
        make(stack, (stack.count, 32, 32))


def test_an_exchange_of_rows_whose_index_would_wrap_is_refused(gpu):
    block = Block.of(nr.broadcast_to(nr.zeros((), dtype=nr.int32), (2**16 + 8, 2, 2**16)))
    with pytest.raises(nr.ShapeError, match=r"65,544 matrices .* split the batch"):
        swap_rows(block, block, range(2))
