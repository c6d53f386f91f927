"""`put` and `put_along_axis` against NumPy, and what they, `masked_fill` and `repeat` refuse."""

import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import assert_same_bits


@pytest.mark.parametrize("layout", values.LAYOUTS)
@pytest.mark.parametrize(("mode", "reach"), [("raise", 35), ("wrap", 120), ("clip", 120)])
def test_put(device, rng, layout, mode, reach):
    x = values.moderate(rng, (5, 7), nr.int16)
    tensor = values.LAYOUTS[layout](x)
    for shape, count in [((4, 9), 36), ((20,), 3), ((5,), 9), ((), 1), ((0,), 2), ((3,), 0)]:
        indices = np.asarray(rng.integers(-reach, reach, shape, np.int8))
        new = values.moderate(rng, count, nr.int16)
        np.put(x, indices, new, mode)
        assert nr.put(tensor, indices, new, mode) is None
        assert_same_bits(tensor, x)


@pytest.mark.parametrize("layout", values.LAYOUTS)
@pytest.mark.parametrize(
    ("axis", "index_shape", "value_shape"),
    [
        (-1, (3, 4, 70), (3, 4, 70)),
        (0, (6, 1, 5), (6, 4, 1)),
        (1, (3, 2, 5), ()),
        (1, (3, 0, 5), (5,)),
        (None, (9,), (9,)),
    ],
)
def test_put_along_axis(device, rng, layout, axis, index_shape, value_shape):
    x, new = (values.moderate(rng, shape, nr.float32) for shape in ((3, 4, 5), value_shape))
    size = x.size if axis is None else x.shape[axis]
    indices, tensor = rng.integers(-size, size, index_shape, np.int32), values.LAYOUTS[layout](x)
    np.put_along_axis(x, indices, new, axis)
    nr.put_along_axis(tensor, values.LAYOUTS[layout](indices), new, axis)
    assert_same_bits(tensor, x)


def test_put_reads_its_operands_first(device):
    x = nr.asarray([2, 0, 1])
    nr.put(x, x, x[::-1])
    assert x.tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda x: nr.put(x, [6], 1), IndexError),
        (lambda x: nr.put(x.T, [-7], 1), IndexError),
        (lambda x: nr.put(x[:0], [0], 1, "wrap"), IndexError),
        (lambda x: nr.put(x, [0.0], 1), TypeError),
        (lambda x: nr.put(x, [0], 1, "around"), ValueError),
        (lambda x: nr.put([0], [0], 1), TypeError),
        (lambda x: nr.put(nr.broadcast_to(x, (2, 2, 3)), [0], 1), ValueError),
        (lambda x: nr.put_along_axis(x, [[3]], 1), IndexError),
        (lambda x: nr.put_along_axis(x, [0], 1), nr.ShapeError),
        (lambda x: nr.put_along_axis(x, [[0]] * 3, 1), nr.ShapeError),
        (lambda x: nr.put_along_axis(x, [[0]], [1, 2]), nr.ShapeError),
        (lambda x: nr.masked_fill(x, x, 1), TypeError),
        (lambda x: nr.masked_fill(x, [True, False], 1), nr.ShapeError),
        (lambda x: nr.masked_fill(x, x == 0, 300), OverflowError),
        (lambda x: nr.repeat(x, -1), ValueError),
        (lambda x: nr.repeat(x, [2, -1], axis=0), ValueError),
        pytest.param(
            lambda x: nr.repeat(x, np.array([2**63 - 1] * 2 + [3]), axis=1),
            ValueError,
            marks=pytest.mark.wide,
        ),
        (lambda x: nr.repeat(x, [1, 2]), nr.ShapeError),
        (lambda x: nr.repeat(x, 1.5), TypeError),
        (lambda x: nr.repeat(x, 2**50), nr.OutOfMemoryError),
        pytest.param(
            lambda x: nr.repeat(x, np.array([2**50, 1]), axis=0),
            nr.OutOfMemoryError,
            marks=pytest.mark.wide,
        ),
    ],
)
def test_bad_input(device, action, error):
    x = nr.zeros((2, 3), dtype=nr.int8)
    with pytest.raises(error) as raised:
        action(x)
        nr.synchronize()
    assert isinstance(raised.value, nr.NumrpyError)
    assert not x.any().item()
