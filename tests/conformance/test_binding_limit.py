"""WebGPU tensors that are larger than one binding. Most tests lower the limit, to stay small."""

import numpy as np
import pytest

import numrpy as nr
from numrpy.core.dispatch import clear_plans
from tests.conformance import test_random_programs as programs
from tests.support.compare import assert_same_bits

LIMIT = 4096
SHAPE = (75, 44)  # of float32: more than three bindings

VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "backwards": lambda x: x[::-1, 1:],
    "column": lambda x: x[:, 3],
}


@pytest.fixture
def small_bindings(webgpu, monkeypatch):
    runtime = nr.empty(0).runtime
    monkeypatch.setattr(runtime, "max_binding_bytes", LIMIT)
    monkeypatch.setattr(runtime, "_needs_windows", True)
    clear_plans()
    yield
    clear_plans()


@pytest.fixture
def x(small_bindings, rng):
    """Whole numbers, so that sums are exact in any order."""
    return rng.integers(-9, 10, SHAPE).astype(np.float32)


def test_an_embedding_table_at_the_real_limit(webgpu):
    table = nr.ones((50257, 768), dtype=nr.float32)
    assert table[-1].sum().item() == 768
    table[-1] = 2
    assert nr.nn.embedding([50256, 0], table).sum(axis=1).tolist() == [1536, 768]
    assert table[:, 0].sum().item() == 50258
    table += 1
    assert (table[:, :8] @ table[-8:, :8])[[0, -1], -1].tolist() == [34, 51]


@pytest.mark.hardware
def test_past_two_gibibytes(webgpu):
    size = min(2**29 + 2**20, nr.empty(0).runtime.max_tensor_bytes // 4)
    ramp = nr.arange(size, dtype=nr.int32)
    ramp += 1
    assert (ramp.max().item(), ramp.argmax().item()) == (size, size - 1)
    assert ramp[nr.asarray([-1, 5], dtype=nr.int32)].tolist() == [size, 6]


@pytest.mark.hardware
def test_writing_past_2_to_the_31_places(webgpu):
    """Or as near as the adapter's buffers reach."""
    rows = min(2**15 + 3, nr.empty(0).runtime.max_tensor_bytes >> 16)
    x = nr.zeros((rows, 2**16), nr.uint8)
    x[[-1, 0, -1], [-2, 5, -2]] = nr.asarray([1, 2, 3], nr.uint8)
    assert (x[[0, -1], [5, -2]].tolist(), x.sum().item()) == ([2, 3], 5)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_elementwise(x, view):
    tensor = nr.asarray(x)
    part, expected = view(tensor), view(x)
    assert_same_bits(part * part[-1], expected * expected[-1])
    assert_same_bits(part.astype(nr.int8), expected.astype(np.int8))
    part += 1
    expected += 1
    assert_same_bits(tensor, x)


def test_an_overlapping_write(x):
    tensor = nr.asarray(x)
    tensor[1:], x[1:] = tensor[:-1], x[:-1]
    assert_same_bits(tensor, x)


def test_creation(x):
    assert_same_bits(nr.full(9001, 7, dtype=nr.uint8), np.full(9001, 7, np.uint8))
    assert_same_bits(nr.arange(5, 9000, 3, dtype=nr.int32), np.arange(5, 9000, 3, np.int32))
    assert_same_bits(nr.concat([nr.asarray(x), nr.ones((1, 44), dtype=nr.float32)])[:-1], x)


def test_random_numbers_continue_their_stream(x):
    ours, reference = (nr.random.default_rng(3, device=name) for name in (None, "cpu"))
    for size in (3, (61, 51), 5):
        expected = reference.random(size, dtype=nr.float32).numpy()
        assert_same_bits(ours.random(size, dtype=nr.float32), expected)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_reductions(x, view):
    x[70, 3] = x[71, 2] = 20
    part, expected = view(nr.asarray(x)), view(x)
    for axis in (None, 0, -1):
        assert_same_bits(part.sum(axis), expected.sum(axis))
        assert part.argmax(axis).tolist() == expected.argmax(axis).tolist()


def test_a_reduction_with_a_state_of_several_numbers(x):
    np.testing.assert_allclose(nr.var(x, ddof=1).item(), x.astype(float).var(ddof=1), rtol=1e-5)


def test_a_fused_reduction(x):
    distance = nr.fuse(lambda a, b: ((a - b) * 2).sum())
    assert distance(nr.asarray(x), nr.asarray(x[0])).item() == ((x - x[0]) * 2).sum()


def test_gathers(x, rng):
    tensor = nr.asarray(x)
    rows, columns = (rng.integers(-n, n, 50, dtype=np.int32) for n in SHAPE)
    many = rng.integers(0, x.size, 3000, dtype=np.int32)
    assert_same_bits(tensor[rows], x[rows])
    assert_same_bits(tensor[:, columns], x[:, columns])
    assert_same_bits(tensor[rows, columns], x[rows, columns])
    assert_same_bits(nr.take(tensor, many), np.take(x, many))
    assert_same_bits(nr.nn.embedding(rows % 75, tensor), x[rows])
    lines = many[: 2 * 44].reshape(2, 44) % 75
    assert_same_bits(nr.take_along_axis(tensor, lines, 0), np.take_along_axis(x, lines, 0))
    with pytest.raises(IndexError, match="index 75 is out of bounds for an axis of size 75"):
        tensor[nr.asarray([0, 75], dtype=nr.int32)].numpy()


@pytest.mark.parametrize("view", ["whole", "transposed", "backwards"])
def test_writing_at_indices(x, rng, view):
    """Many indices repeat, and the last value wins."""
    tensor = nr.asarray(x)
    part, expected = VIEWS[view](tensor), VIEWS[view](x)
    rows, columns = (rng.integers(-n, n, (40, 30), dtype=np.int32) for n in expected.shape)
    for key in (
        rows[0],
        rows[0, :1],
        (..., columns[:2]),
        (rows, columns),
        (rows[:, :1], columns[0]),
    ):
        new = rng.random(expected[key].shape, np.float32)
        part[key], expected[key] = new, new
        assert_same_bits(tensor, x)
    with pytest.raises(IndexError, match="index 75 is out of bounds"):
        tensor[nr.asarray([75], dtype=nr.int32)] = 1
        nr.synchronize()
    assert_same_bits(tensor, x)


@pytest.mark.parametrize("axis", [0, 1])
def test_writing_widely_spread_values_into_a_small_tensor(x, axis):
    tensor, expected = nr.zeros((75, 3), nr.float32), np.zeros((75, 3), np.float32)
    for target, source in ((tensor, nr.asarray(x)), (expected, x)):
        if axis:
            target[:, [2, 0, 2]] = source[:, :3]
        else:
            target.T[[2, 0, 2]] = source.T[:3]
    assert_same_bits(tensor, expected)


def test_a_table_of_winners_larger_than_its_bytes(small_bindings, rng):
    places, new = (
        rng.integers(3000, size=900, dtype=np.int32),
        rng.integers(99, size=900, dtype="u1"),
    )
    tensor, expected = nr.zeros(3000, nr.uint8), np.zeros(3000, np.uint8)
    tensor[places], expected[places] = new, new
    assert_same_bits(tensor, expected)


def test_masks(x):
    tensor = nr.asarray(x)
    assert_same_bits(nr.flatnonzero(tensor), np.flatnonzero(x))
    assert_same_bits(tensor.T[tensor.T > -8], x.T[x.T > -8])
    tensor[tensor > 0], x[x > 0] = tensor[tensor > 0] * 2, x[x > 0] * 2
    assert_same_bits(tensor, x)


def test_an_fp8_product(x):
    a = np.tile(x, (2, 1)).astype(nr.float8_e4m3fn)
    scales, bias = x[:, 0].repeat(2)[:, None], x[:, 1]
    got = nr.matmul_fp8(a, a[:75].T, scale_a=scales, scale_b=2, bias=bias)
    assert_same_bits(got, np.tile(x, (2, 1)) @ x.T * scales * 2 + bias + 0)


@pytest.mark.parametrize(
    "product",
    [
        lambda x: x @ x[:44, :8],
        lambda x: x[:8] @ x.T,
        lambda x: x.T @ x,
        lambda x: x.reshape(3, 25, 44) @ x[:44],
        lambda x: x @ x[0],
        lambda x: x[:, 0] @ x,
    ],
)
def test_products(x, product):
    assert_same_bits(product(nr.asarray(x)), product(x) + 0)


def test_a_product_with_a_bias(x):
    assert_same_bits(nr.nn.matmul_bias(x, x[:44, :8], x[0, :8]), x @ x[:44, :8] + x[0, :8])


def test_inside_a_graph(x):
    def work(x):
        return (x * x[-1])[rows].sum(0) + x.sum()

    rows = nr.asarray([74, 0, 40], dtype=nr.int32)
    graph = nr.capture(work, nr.zeros(SHAPE, dtype=nr.float32))
    assert_same_bits(graph(nr.asarray(x)), (x * x[-1])[[74, 0, 40]].sum(0) + x.sum())


@pytest.mark.hardware
@pytest.mark.parametrize("seed", range(3))
def test_a_random_program(small_bindings, seed):
    kinds = [kind for kind in programs.KINDS if kind not in (programs.scanned, programs.ordered)]
    for got, expected in zip(*(programs.run(xp, seed, kinds) for xp in (nr, np)), strict=True):
        assert_same_bits(got, expected)


def test_other_ops_take_slices_and_name_the_limit(x):
    tensor = nr.asarray(x)
    with pytest.raises(nr.OutOfMemoryError, match="4,096 for one binding"):
        nr.cumulative_sum(tensor, axis=1)
    assert_same_bits(nr.cumulative_sum(tensor[50:60], axis=1), x[50:60].cumsum(1))


def test_past_the_buffer_limit(webgpu):
    limit = nr.empty(0).runtime.max_tensor_bytes
    with pytest.raises(nr.OutOfMemoryError, match=f"{limit:,} for one buffer"):
        nr.empty(limit + 1, dtype=nr.uint8)
