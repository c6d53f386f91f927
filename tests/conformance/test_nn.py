"""What the case table leaves out of `nn`: every form of the row kernel, state, and bad input."""

import numpy as np
import pytest

import numrpy as nr
from numrpy.core.dispatch import OPS
from numrpy.nn.rows import RowOp, Rows
from tests.support import nn, values
from tests.support.compare import Expected
from tests.support.narrow import as_default, fitted
from tests.support.values import moderate, precise, quietly

hardware = pytest.mark.hardware

# Between them: teams of one thread to a whole group, held, streamed, split, and ragged packs.
ROW_SHAPES = [(3000, 1), (1001, 3), (700, 16), (33, 1000), (9, 5001), (1, 70003), (2, 140000)]
LARGE_ROW_SHAPES = [(4099, 768), (2100, 4096), (300, 20480), (300, 40004), (280, 20001), (1, 2**23)]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        *((shape, nr.float32) for shape in ROW_SHAPES),
        *(pytest.param(shape, nr.float32, marks=hardware) for shape in LARGE_ROW_SHAPES[1::2]),
        *(pytest.param(shape, nr.bfloat16, marks=hardware) for shape in LARGE_ROW_SHAPES[::2]),
        *(pytest.param(shape, nr.bfloat16, marks=hardware) for shape in ROW_SHAPES[2:]),
        *(pytest.param(shape, nr.float64, marks=hardware) for shape in ROW_SHAPES[3:]),
    ],
    ids=str,
)
def test_rows_of_any_length(device, rng, shape, dtype):
    x, weight = moderate(rng, shape, dtype), moderate(rng, shape[-1], dtype)
    some = slice(None, None, -max(shape[0] // 9, 1)) if x.size > 2**20 else slice(None)
    nn.softmax(x[some]).check(nr.nn.softmax(x)[some])
    nn.normalized(x[some], (1,), weight, weight).check(nr.nn.layer_norm(x, weight, weight)[some])


@pytest.mark.parametrize("shape", [(5, 3000), (300, 70), (20000, 3), (3000, 40)], ids=str)
def test_rows_that_run_across_memory(device, rng, shape):
    x = moderate(rng, shape, nr.float32)
    nn.softmax(x, 0).check(nr.nn.softmax(x, 0))


def test_a_row_far_from_zero_keeps_its_accuracy(device, rng):
    x = (moderate(rng, (4, 500), nr.float64) + 3e4).astype(np.float32)
    nn.normalized(x, (1,)).check(nr.nn.layer_norm(x))
    assert not nr.nn.layer_norm(nr.full((4, 500), 12345.678, dtype=nr.float32)).any()


def test_squares_that_overflow_give_nan_not_zeros(device):
    x = nr.asarray([[1e30, -1e30, 0, 1], [3, 3, -3, 3]], dtype=nr.float32)
    result = nr.nn.rms_norm(x, eps=0).numpy()
    np.testing.assert_allclose(result, [[np.nan] * 4, [1, 1, -1, 1]], rtol=3e-7)


def test_float16_is_summed_in_float32(device):
    x = nr.full((2, 4096), 60000, dtype=nr.float16)
    assert (nr.nn.rms_norm(x, nr.full(4096, 2, dtype=nr.float32)).numpy() == 2).all()
    assert nr.nn.rms_norm(x, nr.full(4096, 2, dtype=nr.float32)).dtype == nr.float16


def test_a_fused_op_is_one_launch(device, rng):
    x = nr.asarray(moderate(rng, (7, 3, 132), nr.float32))
    weight, positions = x[0, 0].copy(), nr.arange(3, dtype=nr.int32)
    for work in (
        lambda: nr.nn.softmax(x),
        lambda: nr.nn.add_layer_norm(x, x, weight, weight),
        lambda: nr.nn.silu_mul(x, weight),
        lambda: nr.nn.rope(x, positions),
    ):
        before = nr.memory_stats(device)["launches"]
        work()
        assert nr.memory_stats(device)["launches"] == before + 1


def test_decompositions_agree_with_the_definitions(rng):
    x, vector = moderate(rng, (4, 50), nr.bfloat16), moderate(rng, 50, nr.bfloat16)
    tensor, weight = nr.asarray(x), nr.asarray(vector)
    nn.softmax(x, 0, vector).check(OPS["nn.softmax"].decomposition(tensor, weight, axis=0))
    got, total = OPS["_nn.add_layer_norm"].decomposition(tensor, weight, weight, None, eps=1e-5)
    nn.normalized(x + vector, (1,), vector).check(got)
    Expected(x + vector).check(total)


class _SoftmaxSlope(RowOp):
    def rows(self, runtime, y, slope):
        return Rows(self.result_of(runtime, y, slope), (y.ndim - 1,))


def _softmax_slope(row, y, slope):
    mean, peak = row.sum(y * slope), row.max(y)
    return y * (slope - mean), y / peak, mean, peak


def test_a_formula_may_have_several_operands_results_and_statistics(device, rng):
    op = OPS.get("_softmax_slope") or _SoftmaxSlope("_softmax_slope", _softmax_slope, 2, 2)
    y, slope = rng.random((2, 3, 40), np.float32)
    mean, peak = (y * slope).sum(1, keepdims=True), y.max(1, keepdims=True)
    for got, value in zip(op(y, slope), (y * (slope - mean), y / peak, mean, peak), strict=True):
        Expected(value, ulps=16).check(got)


@pytest.mark.parametrize("shape", [(5, 3, 4), (9000, 3), (2, 3, 36000)], ids=str)
def test_batch_norm_moves_its_running_statistics(device, rng, shape):
    x = moderate(rng, shape, nr.float32) * 3 + 1
    mean, variance = nr.full(3, 2, dtype=nr.float32), nr.ones(3, dtype=nr.float32)
    axes = (0, *range(2, x.ndim))
    result = nr.nn.batch_norm(x, mean, variance, training=True, momentum=0.25)
    nn.normalized(x, axes).check(result)
    Expected(1.5 + 0.25 * precise(x).mean(axes), nr.float32, 4).check(mean)
    Expected(0.75 + 0.25 * precise(x).var(axes, ddof=1), nr.float32, 4).check(variance)


def test_instance_norm_follows_the_average_of_its_samples(device, rng):
    x = moderate(rng, (5, 3, 4), nr.float32) + 4
    mean, variance = nr.zeros(3, dtype=nr.float32), nr.zeros(3, dtype=nr.float32)
    nr.nn.instance_norm(x, mean, variance, momentum=1)
    Expected(precise(x).mean((0, 2)), nr.float32, 4).check(mean)
    Expected(precise(x).var(2, ddof=1).mean(0), nr.float32, 8).check(variance)
    given = [each.numpy()[:, None] for each in (mean, variance)]
    result = nr.nn.instance_norm(x, mean, variance, use_input_stats=False)
    nn.normalized(x, (2,), statistics=given).check(result)


@pytest.mark.parametrize("dtype", [nr.float32, nr.float64], ids=str)
def test_rope_is_accurate_at_any_position(device, rng, dtype):
    x = moderate(rng, (2, 4, 12), dtype)
    limits = np.iinfo(as_default(int))
    for positions in (
        np.array([2**24 + 1, limits.max // 2**23 + 4, limits.max, limits.min], limits.dtype),
        fitted([0.1, -1e-30, 1e12 / 3, 2.0**63]),
    ):
        nn.rope(x, positions).check(nr.nn.rope(x, positions))
    assert nr.isnan(nr.nn.rope(x, [np.nan, np.inf, -np.inf, 2.0**64])).all()


def test_rope_sees_positions_that_change_in_place(device, rng):
    x, positions = moderate(rng, (2, 3, 1, 32), nr.float32), nr.zeros((2, 1, 1), dtype=nr.int32)
    Expected(x).check(nr.nn.rope(x, positions))
    positions[1] = 9
    nn.rope(x, positions.numpy()).check(nr.nn.rope(x, positions))


@pytest.mark.parametrize("name", ["sigmoid", "silu", "gelu", "gelu_tanh"])
@pytest.mark.parametrize("dtype", [nr.bfloat16, nr.float16], ids=str)
def test_every_16_bit_float_is_activated_to_the_last_bit(device, name, dtype):
    x = values.without_subnormals(values.every_value(dtype)[:: 61 if name == "gelu" else 1])
    name, _, form = name.partition("_")
    settings = {"approximate": form} if form else {}
    value = quietly(nn.ACTIVATIONS[name], precise(x), **settings)
    Expected(value, dtype, 0.52).check(getattr(nr.nn, name)(x, **settings))


def test_saturation_and_writing_in_place(device):
    x = nr.asarray([-15, 15], dtype=nr.float32)
    Expected(np.float32([-0.0, 15])).check(nr.nn.gelu(x, approximate="tanh"))
    assert nr.nn.relu(x, inplace=True) is x
    assert nr.nn.silu_mul(x, 0.0, out=x[::-1]).tolist() == [0, 0]


def test_other_real_dtypes_become_floats():
    assert nr.nn.softmax([3, 3]).tolist() == [0.5, 0.5]
    assert nr.nn.silu(nr.ones(2, dtype=nr.float8_e5m2)).dtype == nr.float32
    Expected(np.int8([0, 2])).check(nr.nn.relu(np.int8([-1, 2])))


@pytest.mark.parametrize(
    "name", "relu sigmoid silu gelu softmax log_softmax rms_norm layer_norm".split()
)
def test_complex_numbers_are_refused(name):
    with pytest.raises(nr.UnsupportedDTypeError, match=f"nn.{name}: complex128"):
        getattr(nr.nn, name)([1j, 2])


@pytest.mark.parametrize("index", [-1, 3, pytest.param(2**32 + 1, marks=pytest.mark.wide)])
def test_one_hot_refuses_an_index_outside_its_classes(device, index):
    with pytest.raises(IndexError, match=f"nn.one_hot: index {index}"):
        nr.nn.one_hot(np.array([0, index]) if index > 2**31 else [0, index], 3).tolist()


X = np.ones((2, 4, 6), np.float32)
FOUR = np.ones(4, np.float32)


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "error", "message"),
    [
        ("softmax", (X, 3), {}, ValueError, "axis 3 is out of bounds"),
        ("softmax", (X,), {"bias": X > 0}, TypeError, "cannot be bool"),
        ("softmax", (X,), {"bias": FOUR}, ValueError, "do not broadcast"),
        ("rms_norm", (X, X[0]), {}, ValueError, r"weight has shape \(4, 6\)"),
        ("rms_norm", (1.0,), {}, ValueError, "0-d"),
        ("layer_norm", (X,), {"eps": -1}, ValueError, "eps must be"),
        ("add_rms_norm", (X, X), {"eps": None}, TypeError, "eps must be"),
        ("group_norm", (X, 3), {}, ValueError, "3 equal groups"),
        ("group_norm", (FOUR, 1), {}, ValueError, "channels"),
        ("batch_norm", (X, None, None), {}, ValueError, "give both"),
        ("batch_norm", (X, FOUR, FOUR), {"training": True}, TypeError, "updated in place"),
        ("batch_norm", (X, FOUR[:3], FOUR), {}, ValueError, "running_mean has shape"),
        ("instance_norm", (X[..., :1],), {}, ValueError, "one value"),
        ("rope", (X[..., :5], FOUR), {}, ValueError, "must be even"),
        ("rope", (X, FOUR[:2]), {}, ValueError, "do not broadcast"),
        ("rope", (X, FOUR > 0), {}, TypeError, "positions are bool"),
        ("rope", (X * 1j, FOUR), {}, TypeError, "complex64"),
        ("rope", (X, FOUR), {"base": 0}, ValueError, "base must be"),
        ("gelu", (X, "fast"), {}, ValueError, "approximate must be"),
        ("elu", (X, "1"), {}, TypeError, "alpha must be"),
        ("relu", (X, True), {}, TypeError, "inplace"),
        ("one_hot", (FOUR,), {}, TypeError, "must be integers"),
        ("one_hot", ([],), {}, ValueError, "num_classes is -1"),
    ],
)
def test_bad_input_is_explained(name, args, kwargs, error, message):
    with pytest.raises(error, match=f"nn.{name}: .*{message}") as caught:
        getattr(nr.nn, name)(*args, **kwargs)
    assert isinstance(caught.value, nr.NumrpyError)
