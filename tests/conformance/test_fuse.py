"""`fuse` gives what the function gives, in one launch."""

import numpy as np
import pytest

import numrpy as nr
from numrpy.graph.expression import expression_of
from tests.support.compare import assert_same_bits
from tests.support.narrow import fitted


def chain(x, xp=nr):
    return xp.tanh(x * x + 1) * xp.exp(-x) / (x + 3)


def cost(device, work):
    before = nr.memory_stats(device)
    result = work()
    after = nr.memory_stats(device)
    return result, [after[name] - before[name] for name in ("launches", "allocations")]


@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (301, 257)])
def test_the_chain_is_one_launch_and_one_allocation(device, rng, shape):
    host = rng.random(shape, np.float32)
    x = nr.asarray(host)
    got, counts = cost(device, lambda: nr.fuse(chain)(x))
    assert counts == [int(host.size > 0), 1]
    np.testing.assert_allclose(got.numpy(), chain(np.float64(host), np), rtol=1e-6)


@pytest.mark.parametrize("dtype", [nr.bfloat16, nr.int8, nr.complex64], ids=str)
def test_each_step_rounds_and_wraps_as_it_does_alone(device, rng, dtype):
    def mixed(x, y, *, gain):
        z = x * y + gain
        z *= x
        return nr.where(nr.real(z) > nr.imag(z), z, y).astype(nr.complex64) * 0.5

    x, y = (
        nr.asarray(fitted(rng.normal(0, 9, shape))).astype(dtype) for shape in [(260, 140), (140,)]
    )
    got, counts = cost(device, lambda: nr.fuse(mixed)(x, y, gain=3))
    assert counts[0] <= 2  # the imaginary part of a real tensor is a constant of its own
    assert_same_bits(got, mixed(x, y, gain=3).numpy())


def test_arguments_may_be_strided_viewed_and_nested(device, rng):
    a, b = rng.random((2, 40, 50), np.float32)
    fused = nr.fuse(lambda d: {"sum": d["a"].T[::-2] + d["b"][0][:, 1] * 2, "same": d["a"], "n": 1})
    got = fused({"a": nr.asarray(a), "b": [b]})
    assert_same_bits(got["sum"], a.T[::-2] + b[:, 1] * 2)
    assert_same_bits(got["same"], a)
    assert got["n"] == 1


def test_new_scalars_and_sizes_compile_nothing_and_are_never_stale(device):
    offset = 0.0
    fused = nr.fuse(lambda x, a: x * a + offset)
    fused(nr.ones(5, dtype=nr.float32), 0.0)
    before = expression_of.cache_info().misses
    for offset in (1.0, 2.0, -0.5):
        assert fused(nr.ones(9, dtype=nr.float32), 2.0).tolist() == [2 + offset] * 9
    assert expression_of.cache_info().misses == before


REDUCTIONS = "sum mean prod max min argmax argmin var std any all count_nonzero".split()


@pytest.mark.parametrize(
    ("name", "axis"),
    [(name, None) for name in REDUCTIONS] + [(n, a) for n in ("std", "argmin") for a in (0, 1)],
)
def test_a_final_reduction_needs_no_temporary(device, rng, name, axis):
    x, y = rng.integers(-3, 4, (300, 500)).astype(np.float32), np.ones(500, np.float32)
    scale = 2.0**-12 if name == "prod" else 1.0
    fused = nr.fuse(lambda x, y: getattr(nr, name)(x * scale + y, axis=axis))
    tensors = nr.asarray(x), nr.asarray(y)
    got, counts = cost(device, lambda: fused(*tensors))
    assert counts[0] <= 2  # a GPU may merge its groups' results in a second pass
    expected = getattr(np, name)(np.float64(x) * scale + y, axis=axis)
    np.testing.assert_allclose(got.numpy(), expected, rtol=2e-3 if name == "prod" else 1e-5)


def test_a_nan_is_found_in_any_block(device):
    x = np.zeros((300, 500), np.float32)
    x[[200, 250], [7, 1]] = np.nan
    assert nr.fuse(lambda x: nr.argmax(x * 1.0 + 1.0))(x).item() == np.argmax(x)


def test_many_tensors_and_long_chains_split_by_themselves(device):
    rows = [nr.full(3, i, dtype=nr.int32) for i in range(70)]
    assert nr.fuse(lambda rows: sum(rows[1:], rows[0]))(rows).tolist() == [sum(range(70))] * 3

    def count_up(x):
        for _ in range(1100):
            x = x + 1
        return x

    assert nr.fuse(count_up)(rows[0]).tolist() == [1100] * 3


def test_fused_functions_nest(device):
    inner = nr.fuse(lambda x: x * x + 1)
    x = nr.arange(3, dtype=nr.float32)
    got, counts = cost(device, lambda: nr.fuse(lambda x: inner(x + 1) * 2)(x))
    assert (got.tolist(), counts) == ([4, 10, 20], [1, 1])


def write_outside(x):
    x += 1


UNFUSABLE = {
    "matmul, which is not elementwise": lambda x: (x + 1) @ x,
    "the result of mean": lambda x: x - x.mean(),
    "no value exists yet": lambda x: x if x[0, 0] > 0 else -x,
    "indexing or reshaping": lambda x: (x + 1)[0],
    "a write into a tensor from outside": write_outside,
}


@pytest.mark.parametrize("why", UNFUSABLE)
def test_an_error_says_which_line_and_why(why):
    function = UNFUSABLE[why]
    line = function.__code__.co_firstlineno + (function is write_outside)
    with pytest.raises(nr.NumrpyError, match=rf"(?s){why}.*test_fuse.py, line {line}\n"):
        nr.fuse(function)(nr.ones((2, 2)))


def test_a_tensor_that_changes_before_the_kernel_runs_is_refused():
    weight = nr.ones(2)

    def changes_it(x):
        y = x * weight
        weight[...] = 5
        return y + 1

    with pytest.raises(TypeError, match="a write into a tensor that the function also reads"):
        nr.fuse(changes_it)(nr.ones(2))


def test_a_stand_in_that_escapes_is_refused():
    kept = []
    nr.fuse(lambda x: kept.append(x + 1))(nr.ones(2))
    with pytest.raises(TypeError, match="kept from an earlier call"):
        kept[0] + 1


@pytest.mark.parametrize("axis", [None, 0])
def test_logsumexp_may_end_a_chain(device, rng, axis):
    x = rng.normal(0, 9, (300, 500)).astype(np.float32)
    x[:150] = -np.inf
    got = nr.fuse(lambda x: nr.special.logsumexp(x * 2, axis))(nr.asarray(x))
    np.testing.assert_allclose(got.numpy(), np.logaddexp.reduce(np.float64(x) * 2, axis), 1e-5)


def test_masked_assignment_and_complex_parts_are_elementwise(device):
    def clipped(x):
        y = x + 1
        y[y > 2] = 0
        return nr.complex(y, x)

    assert nr.fuse(clipped)(nr.arange(3, dtype=nr.float32)).tolist() == [1, 2 + 1j, 2j]


def test_an_activation_summed_over_nothing(device):
    assert nr.fuse(lambda x: nr.nn.silu(x).sum(0))(nr.ones((0, 2), nr.float32)).tolist() == [0, 0]


def test_complex_numbers_round_to_decimals(device):
    z = nr.asarray([123 + 567j], dtype=nr.complex64)
    assert nr.fuse(lambda z: nr.round(z, -1) * 2)(z).tolist() == [240 + 1140j]
