"""The three convolution ops in any geometry, and the public functions' errors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numrpy as nr
from numrpy.nn.convolution import conv1d, conv2d, conv_transpose1d, conv_transpose2d
from numrpy.nn.correlation import Window, convolve, convolve_transposed, weight_gradient
from tests.support.convolution import by_definition
from tests.support.values import LAYOUTS, moderate

HALVES = [nr.bfloat16, nr.float16]


def check_all_three(rng, dtype, shapes, window, layout=LAYOUTS["contiguous"]):
    x, w, y = (moderate(rng, shape, dtype) for shape in shapes)
    for op, name, result, operands in [
        (convolve, "y", y, {"x": x, "w": w}),
        (convolve_transposed, "x", x, {"y": y, "w": w}),
        (weight_gradient, "w", w, {"x": x, "y": y}),
    ]:
        bias = None if name == "w" else moderate(rng, result.shape[1], dtype)
        got = op(*map(layout, operands.values()), bias, window=window, size=result.shape[2:])
        by_definition(window, bias, **operands, **{name: result.shape}).check(got)


def layer(batch, inputs, outputs, size, kernel, stride=1, padding=0, dilation=1, groups=1):
    size, kernel, stride, padding, dilation = (
        each if isinstance(each, tuple) else (each, each)
        for each in (size, kernel, stride, padding, dilation)
    )
    along = zip(size, kernel, stride, padding, dilation, strict=True)
    result = [(n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in along]
    shapes = (batch, inputs, *size), (outputs, inputs // groups, *kernel), (batch, outputs, *result)
    return shapes, Window(stride, padding, dilation, groups)


def pairs(least, most):
    return st.tuples(*[st.integers(least, most)] * 2)


@settings(max_examples=25)
@given(
    window=st.builds(Window, pairs(1, 4), pairs(0, 4), pairs(1, 3), st.integers(1, 2)),
    batch=st.integers(0, 3),
    channels=st.tuples(*[st.sampled_from([0, 1, 3, 9])] * 2),
    sizes=st.tuples(pairs(1, 9), pairs(1, 4), pairs(1, 5)),
)
def test_any_geometry(device, window, batch, channels, sizes):
    """The sizes need not agree: whatever lies outside an operand is zero."""
    inputs, outputs = channels[0] * window.groups, channels[1] * window.groups
    leading = (batch, inputs), (outputs, channels[0]), (batch, outputs)
    shapes = [(*first, *last) for first, last in zip(leading, sizes, strict=True)]
    check_all_three(np.random.default_rng(0), nr.float32, shapes, window)


def test_a_sum_too_long_for_one_thread(device, rng):
    check_all_three(rng, nr.float32, *layer(1, 1, 1, (1, 70001), (1, 3)))


LAYERS = [
    layer(8, 64, 64, 28, 3, padding=1),
    layer(20, 130, 200, 14, 3, padding=1),
    layer(4, 3, 64, 61, 7, stride=2, padding=3),
    layer(5, 48, 72, (9, 21), (2, 5), stride=(2, 3), padding=(1, 0), dilation=(2, 1), groups=2),
    layer(3, 40, 24, 16, 2, stride=2),
    layer(9, 32, 32, 30, 3, padding=1, groups=32),
    layer(2, 16, 32, 33, 5, stride=2, groups=16),
    layer(1, 512, 96, 7, 3, padding=1),
    layer(3, 1, 66, (1, 9000), (1, 256), stride=(1, 64)),
    layer(4, 24, 16, 12, 1, stride=3),
    layer(16, 256, 256, 28, 3, padding=1),
    layer(3, 6, 6, (2, 45), (1, 7), padding=(0, 3), groups=6),
]


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", [*HALVES, nr.float32, nr.float64], ids=str)
@pytest.mark.parametrize("index", range(len(LAYERS)))
def test_layers(device, rng, dtype, index):
    check_all_three(rng, dtype, *LAYERS[index])


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_tensor_cores_of_every_generation(older_cuda, rng, dtype):
    for each in LAYERS[:4]:
        check_all_three(rng, dtype, *each)


def channels_last(x):
    return nr.moveaxis(nr.asarray(np.moveaxis(x, 1, -1).copy()), -1, 1)


@pytest.mark.hardware
@pytest.mark.parametrize("layout", [*LAYOUTS.values(), channels_last], ids=[*LAYOUTS, "last"])
def test_narrow_floats_in_any_layout(device, rng, layout):
    check_all_three(rng, nr.bfloat16, *layer(8, 32, 48, 10, 3, padding=1, groups=2), layout)


@pytest.mark.hardware
@pytest.mark.parametrize("axis", [0, 1, 2, 3, (0, 1, 2, 3)], ids=str)
@pytest.mark.parametrize("dtype", [*HALVES, nr.float32], ids=str)
def test_operands_that_repeat_along_an_axis(device, rng, dtype, axis):
    """As the gradient of a sum does, and a grey image that stands for three colours."""

    def repeating(x):
        first = x[tuple(slice(1 if i in np.atleast_1d(axis) else None) for i in range(x.ndim))]
        first = np.sign(first)  # equal terms all round one way, so these are exact
        x[...] = first  # for the oracle
        return nr.broadcast_to(nr.asarray(first.copy()), x.shape)

    check_all_three(rng, dtype, *layer(8, 32, 48, 10, 3, padding=1), repeating)


def test_strides_that_pass_31_bits_only_four_at_a_time(gpu, rng):
    x, w = (moderate(rng, shape, nr.float32) for shape in [(1, 2, 10_000), (10_000, 1, 1)])
    got = conv1d(nr.moveaxis(nr.asarray(x), -1, 1), w, stride=65_536, groups=10_000)
    np.testing.assert_array_equal(got.numpy(), x[:, 0, :, None] * w[:, 0], strict=True)


def test_a_nan_reaches_only_its_own_windows(device):
    x = np.zeros((1, 3, 9, 9), np.float32)
    x[0, 1, 4, 4] = np.nan
    w = nr.ones((9, 3, 3, 3), dtype=nr.float32)
    bias = nr.zeros(9, dtype=nr.float32)
    assert int(nr.isnan(conv2d(x, w, bias, padding=1)).sum()) == 9 * 9
    assert int(nr.isnan(conv_transpose2d(x, nr.swapaxes(w, 0, 1), bias, stride=2)).sum()) == 9 * 9


def test_operands_promote():
    image = np.arange(4, dtype=np.uint8).reshape(1, 4)
    got = conv1d(image, np.ones((1, 1, 2), np.float32), [1])
    assert (got.dtype, got.tolist()) == (nr.float32, [[2, 4, 6]])
    with pytest.raises(nr.UnsupportedDTypeError, match=r"nn\.conv1d: uint8"):
        conv1d(image, image[None])


@pytest.mark.parametrize(
    ("function", "shapes", "options", "error", "words"),
    [
        (conv2d, [(5, 5), (1, 1, 3, 3)], {}, nr.ShapeError, "height, width"),
        (conv1d, [(1, 5), (1, 1, 0)], {}, nr.ShapeError, "not empty"),
        (conv1d, [(3, 5), (4, 2, 2)], {}, nr.ShapeError, "must have 2 channels"),
        (conv1d, [(4, 5), (3, 2, 2)], {"groups": 2}, nr.ShapeError, "divisor of 3"),
        (conv1d, [(1, 5), (3, 1, 2)], {"groups": 0}, nr.ShapeError, "positive"),
        (conv1d, [(1, 5), (3, 1, 2), (2,)], {}, nr.ShapeError, "bias"),
        (conv1d, [(1, 5), (1, 1, 3)], {"dilation": 3}, nr.ShapeError, "kernel fits"),
        (conv1d, [(1, 5), (1, 1, 3)], {"stride": 0}, ValueError, "stride"),
        (conv1d, [(1, 5), (1, 1, 3)], {"stride": 1.0}, TypeError, "stride"),
        (conv1d, [(1, 5), (1, 1, 3)], {"padding": (1, 1)}, ValueError, "padding"),
        (conv1d, [(1, 5), (1, 1, 3)], {"padding": -1}, ValueError, "padding"),
        (conv1d, [(1, 5), (1, 1, 3)], {"padding": 2**30}, nr.ShapeError, "split"),
        (conv1d, [(1, 5), (1, 1, 3)], {"padding": "full"}, ValueError, "'same'"),
        (conv1d, [(1, 5), (1, 1, 3)], {"padding": "same", "stride": 2}, ValueError, "stride of 1"),
        (conv_transpose1d, [(1, 5), (1, 1, 3)], {"output_padding": 1}, ValueError, "less than"),
        (conv_transpose1d, [(1, 2), (1, 1, 3)], {"padding": 2}, nr.ShapeError, "padding"),
        (conv_transpose1d, [(2, 5), (1, 2, 3)], {}, nr.ShapeError, "must have 1 channels"),
    ],
)
def test_bad_arguments(function, shapes, options, error, words):
    with pytest.raises(error, match=words):
        function(*map(nr.ones, shapes), **options)
