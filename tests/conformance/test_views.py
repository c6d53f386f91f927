"""Views alias, writes show through them, and overlapping reads and writes give NumPy's result."""

import hypothesis.extra.numpy as hnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numrpy as nr
from tests.support import values
from tests.support.compare import assert_same_bits

shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=9)


def counting(shape, dtype=nr.int32):
    """An array and an equal tensor that do not share memory."""
    x = (np.arange(np.prod(shape, dtype=int)) % 199).astype(dtype).reshape(shape)
    return x, nr.asarray(x, copy=True)


@given(st.data(), shapes)
def test_indexing(device, data, shape):
    x, tensor = counting(shape)
    for _ in range(2):
        key = data.draw(hnp.basic_indices(x.shape, allow_newaxis=True))
        x, tensor = np.asarray(x[key]), tensor[key]
        assert_same_bits(tensor, x)


@pytest.mark.parametrize("dtype", values.ONE_OF_EACH_SIZE, ids=str)
@given(data=st.data(), shape=shapes)
def test_assignment_leaves_the_neighbours(device, dtype, data, shape):
    x, tensor = counting(shape, dtype)
    key = data.draw(hnp.basic_indices(shape))
    value = data.draw(st.sampled_from([7, (counting(np.shape(x[key]))[0] % 5 + 200).astype(dtype)]))
    x[key] = tensor[key] = value
    assert_same_bits(tensor, x)


@pytest.mark.parametrize("dtype", values.ONE_OF_EACH_SIZE, ids=str)
def test_ragged_rows_of_an_aligned_matrix(device, dtype):
    x, tensor = counting((9, 32), dtype)
    for width in (1, 2, 3, 5, 14, 31):
        x[:, :width] = tensor[:, :width] = width
        x[1:, :width], tensor[1:, :width] = x[:-1, -width:], tensor[:-1, -width:]
        assert_same_bits(tensor, x)


@pytest.mark.parametrize("dtype", values.ONE_OF_EACH_SIZE, ids=str)
@pytest.mark.parametrize("shape", [(256, 384), (3, 130, 67), (17, 1000)], ids=str)
def test_transposed_copy(device, rng, dtype, shape):
    x = values.moderate(rng, shape, dtype)
    assert_same_bits(nr.asarray(x).mT.copy(), x.mT)


OVERLAPS = [
    lambda xp, x: x.__setitem__(slice(1, None), x[:-1]),
    lambda xp, x: x.__setitem__(..., x[::-1, ::-1]),
    lambda xp, x: x.__iadd__(x.T),
    lambda xp, x: x.__isub__(x[3]),
    lambda xp, x: x.__imul__(x),
    lambda xp, x: x[::2].__iadd__(x[1::2]),
    lambda xp, x: x.__imatmul__(x),
    lambda xp, x: xp.add(x[:-1], x[1:], out=x[1:]),
    lambda xp, x: xp.sum(x, axis=0, dtype=x.dtype, out=x[0]),
    lambda xp, x: xp.max(x, axis=1, out=x[:, 2]),
    lambda xp, x: xp.matmul(x, x.T, out=x),
    lambda xp, x: xp.negative(x[0], out=x),
]


@pytest.mark.parametrize("write", OVERLAPS, ids=range(len(OVERLAPS)))
@pytest.mark.parametrize("dtype", [nr.int8, nr.int64], ids=str)
def test_overlap(device, write, dtype):
    x, tensor = counting((200, 200), dtype)
    write(np, x), write(nr, tensor)
    assert_same_bits(tensor, x)


@given(st.data(), hnp.array_shapes(max_dims=4, max_side=4))
def test_reshape_is_a_view_where_numpy_makes_one(device, data, shape):
    x, tensor = counting(shape)
    order = data.draw(st.permutations(range(len(shape))))
    key = tuple(slice(None, None, data.draw(st.sampled_from([1, 1, 2, -1]))) for _ in shape)
    x, tensor = x[key].transpose(order), tensor[key].transpose(order)
    target = data.draw(st.sampled_from([(-1,), (x.shape[0], -1), (-1, 1, x.shape[-1])]))
    assert_same_bits(tensor.reshape(target), x.reshape(target))
    assert nr.shares_memory(tensor.reshape(target), tensor) == np.shares_memory(
        x.reshape(target), x
    )


@given(st.data())
def test_shares_memory_is_exact(device, data):
    x, tensor = counting((4, 6))
    first, second = (data.draw(st.tuples(st.slices(4), st.slices(6))) for _ in range(2))
    assert nr.shares_memory(tensor[first], tensor[second]) == np.shares_memory(x[first], x[second])


@given(hnp.mutually_broadcastable_shapes(num_shapes=3, min_side=0, max_side=5, max_dims=4))
def test_broadcasting(device, drawn):
    assert nr.broadcast_shapes(*drawn.input_shapes) == drawn.result_shape
    arrays, tensors = zip(*map(counting, drawn.input_shapes), strict=True)
    assert_same_bits(nr.where(tensors[0] % 2, *tensors[1:]), np.where(arrays[0] % 2, *arrays[1:]))


def test_writes_show_through_views(device):
    z = nr.zeros((2, 3), dtype=nr.complex64)
    z.T[1] = 5
    z.imag[0] += 2
    z.reshape(-1)[-1] = 1j
    z.view(nr.float32)[1, 0] = 9
    assert z.tolist() == [[2j, 5 + 2j, 2j], [9, 5, 1j]]


def test_one_element_is_a_copy_as_in_numpy(device):
    x = nr.arange(3)
    x[0], x[1] = x[1], x[0]
    x[2] += 5
    x[0, ...][...] += 10
    assert x.tolist() == [11, 0, 7]


def test_attributes_are_numpys(device):
    x, tensor = (each[::-1, 1::2] for each in counting((4, 6), nr.int16))
    for name in ("shape", "strides", "ndim", "size", "dtype", "itemsize", "nbytes"):
        assert getattr(tensor, name) == getattr(x, name)
    assert (len(tensor), tensor.is_contiguous(), 7 in tensor, 8 in tensor) == (
        4,
        False,
        True,
        False,
    )
    assert [row.tolist() for row in tensor] == x.tolist()
    assert nr.empty((2, 0)).shape == nr.empty_like(nr.zeros((2, 0))).shape == (2, 0)


def test_results_keep_their_operands_order_in_memory(device):
    x, tensor = (each.T for each in counting((4, 6)))
    assert (tensor + 1).strides == (x + 1).strides
    assert nr.asarray(x).strides == tensor.numpy().strides == x.strides


def test_broadcast_views_are_read_only(device):
    wide = nr.broadcast_to(nr.zeros(3), (2, 3))
    for write in (lambda: wide.__setitem__(0, 1), lambda: wide.__iadd__(1)):
        with pytest.raises(ValueError, match="read-only"):
            write()


def test_out(device):
    x, out = nr.ones(3), nr.zeros(6, dtype=nr.float16)
    assert nr.add(x, 2, out=out[::2]).tolist() == [3, 3, 3]
    assert out.tolist() == [3, 0] * 3
    with pytest.raises(nr.ShapeError, match="add"):
        nr.add(x, x, out=out)
    with pytest.raises(nr.UnsupportedDTypeError, match=r"float\d+ .* int\d+"):
        nr.arange(3).__iadd__(0.5)


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda x: x[2], IndexError),
        (lambda x: x[0, -4], IndexError),
        (lambda x: x[0, 0, 0], IndexError),
        (lambda x: x[..., ...], IndexError),
        (lambda x: x[1.0], IndexError),
        (lambda x: x[2**70], IndexError),
        (lambda x: x[::0], ValueError),
        (lambda x: x[0.5:], TypeError),
        (lambda x: x.__setitem__(0, [1, 2]), nr.ShapeError),
        (lambda x: x.__setitem__(0, 2**40), OverflowError),
        (lambda x: x.__setitem__(0, "1"), TypeError),
        (lambda x: x.__setitem__(0, None), TypeError),
        (lambda x: x.reshape(4, -1), nr.ShapeError),
        (lambda x: x.reshape(-1, -1), nr.ShapeError),
        (lambda x: x.T.reshape(-1, copy=False), ValueError),
        (lambda x: x.transpose(0, 0), nr.ShapeError),
        (lambda x: x.squeeze(0), nr.ShapeError),
        (lambda x: x.sum(axis=2), np.exceptions.AxisError),
        (lambda x: x.sum(axis=1.0), TypeError),
        (lambda x: x[:0].max(axis=0), nr.ShapeError),
        (lambda x: x.T.view(nr.int8), nr.ShapeError),
        (lambda x: x + x.T, nr.ShapeError),
        (lambda x: x @ x, nr.ShapeError),
        (lambda x: x ** (x - 1), ValueError),
        (lambda x: bool(x), ValueError),
        (lambda x: nr.broadcast_to(x, (3,)), nr.ShapeError),
        (lambda x: nr.zeros((2, -1)), nr.ShapeError),
        (lambda x: nr.zeros((1,) * 65), nr.ShapeError),
        (lambda x: nr.zeros(2**50), nr.OutOfMemoryError),
        (lambda x: nr.zeros((2**50, 2**50)), nr.OutOfMemoryError),
        (lambda x: nr.zeros(2, dtype="U3"), nr.UnsupportedDTypeError),
        (lambda x: nr.arange(0, 5, 0), ValueError),
        (lambda x: nr.arange(300, dtype=nr.int8), OverflowError),
    ],
)
def test_bad_input(device, action, error):
    x, tensor = counting((2, 3))
    with pytest.raises(error) as raised:
        action(tensor)
    assert isinstance(raised.value, nr.NumrpyError)
    assert_same_bits(tensor + 0, x)
