"""Keys with arrays and masks read and write what NumPy's do."""

import hypothesis.extra.numpy as hnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numrpy as nr
from tests.support import values
from tests.support.compare import assert_same_bits

shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4) | hnp.array_shapes(
    min_dims=2, max_dims=4, min_side=2, max_side=4
)
layouts = st.sampled_from(list(values.LAYOUTS.values()))


def counting(shape, first=0):
    return np.arange(first, first + np.prod(shape, dtype=int), dtype=np.int32).reshape(shape)


def laid_out(layout, x):
    return layout(x) if x.ndim else nr.asarray(x, copy=True)


@st.composite
def keys(draw, shape):
    """Any mix of items. A few are invalid, in that their arrays do not broadcast."""
    common = draw(st.sampled_from([(), (1,), (3,), (5,), (2, 3), (0,)]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    items, axis, has_ellipsis = [], 0, False
    kinds = ["array"] * 4 + ["slice"] * 3 + ["mask", "mask", "int", "new", "bool", "..."]
    for kind in draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=5)):
        if kind in ("new", "bool"):
            items.append(None if kind == "new" else bool(rng.random() < 0.8))
        elif kind == "..." and not has_ellipsis:
            items.append(...)
            axis, has_ellipsis = draw(st.integers(axis, len(shape))), True
        elif kind == "mask":
            sizes = shape[axis : axis + draw(st.integers(1, 2))]
            items.append(np.asarray(rng.random(sizes) < 0.6))
            axis += len(sizes)
        elif axis < len(shape):
            size, axis = shape[axis], axis + 1
            own = [n if rng.random() < 0.8 else 1 for n in common]
            if kind == "array" and size:
                items.append(np.asarray(rng.integers(-size, size, own, np.int32)))
            else:
                is_int = kind == "int" and size
                items.append(draw(st.integers(-size, size - 1) if is_int else st.slices(size)))
    return (*items, *[slice(None)] * (len(shape) - axis) * has_ellipsis)


def spelled(data, key):
    """Each array as itself, as a list, or as a tensor."""
    forms = st.sampled_from([np.asarray, np.ndarray.tolist, nr.asarray, nr.asarray])
    return tuple(
        data.draw(forms)(item) if isinstance(item, np.ndarray) and item.size else item
        for item in key
    )


@settings(max_examples=250)
@given(st.data(), shapes, layouts)
def test_reading_and_writing(device, data, shape, layout):
    x = counting(shape)
    tensor, key = laid_out(layout, x), data.draw(keys(shape))
    own_key = spelled(data, key)
    try:
        expected = np.asarray(x[key])
    except IndexError:
        with pytest.raises(IndexError):
            tensor[own_key]
        return
    assert_same_bits(tensor[own_key], expected)
    sizes = expected.shape[data.draw(st.sampled_from([0, 0, 0, 1, 9])) :]
    value = counting([data.draw(st.sampled_from([n, n, n, 1])) for n in sizes], 1000)
    x[key], tensor[own_key] = value, laid_out(data.draw(layouts), value)
    assert_same_bits(tensor, x)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[:, [0, 1], [1, 2]],
        np.s_[:, [0, 1], :, [1, 2]],
        np.s_[:, 0, :, [1, 2]],
        np.s_[:, 0, [1, 2]],
        np.s_[:, :, [0, 1], ..., [1, 2]],
        np.s_[:, [0, 1], None, [1, 2]],
        np.s_[:, True, :, [1, 2]],
        np.s_[..., np.False_],
        np.s_[:, (0, 2), range(2)],
        np.s_[:, []],
        np.s_[[], [9]],
    ],
    ids=str,
)
def test_where_the_arrays_axes_go(device, key):
    x = counting((3, 4, 5, 6))
    assert_same_bits(nr.asarray(x)[key], x[key])


@pytest.mark.parametrize("dtype", values.ALL, ids=str)
def test_every_dtype(device, rng, dtype):
    x, new = (values.scattered(rng, 7 * 9, dtype).reshape(7, 9) for _ in range(2))
    rows, columns = rng.integers(-7, 7, (7, 1), np.int32), rng.integers(0, 9, (7, 9), np.int32)
    tensor = nr.asarray(x, copy=True)
    x[rows, columns], tensor[rows, columns] = new, nr.asarray(new)
    assert_same_bits(tensor, x)
    assert_same_bits(tensor[rows, columns], x[rows, columns])


@pytest.mark.parametrize("dtype", values.INTEGERS, ids=str)
def test_every_index_dtype(device, dtype):
    x = nr.zeros((100, 100), dtype=nr.int32)
    indices = nr.asarray([99, 3, 99], dtype=dtype)
    x[indices, indices] = [1, 2, 3]
    assert (x[99, 99].item(), x[3, 3].item(), x.sum().item()) == (3, 2, 5)


@pytest.mark.parametrize("dtype", values.ONE_OF_EACH_SIZE, ids=str)
@pytest.mark.parametrize("size", [3, 5000, 300_001])
def test_the_last_duplicate_wins(device, rng, dtype, size):
    indices = rng.choice(rng.integers(0, size, 15_000, np.int32), 32_000)
    new, x = values.moderate(rng, indices.size, dtype), np.zeros(size, dtype)
    tensor = nr.asarray(x, copy=True)
    tensor[values.LAYOUTS["reversed"](indices)] = values.LAYOUTS["reversed"](new)
    for index, value in zip(indices, new, strict=True):
        x[index] = value
    assert_same_bits(tensor, x)
    tensor[nr.asarray(indices)] = x[indices] = 7
    assert_same_bits(tensor, x)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.__setitem__(list(range(299, -1, -1)), x),
        lambda x: x.__setitem__((slice(None), [1, 0, 1]), x[:, :3]),
        lambda x: x.__setitem__([0, 1], x[200:202]),
        lambda x: x[0].__setitem__(x[0, ::-1], x[1]),
        lambda x: x.__setitem__(x.T > 500, x[2, 2, ...]),
        lambda x: x.__setitem__(x % 2 == 1, x[x % 2 == 0]),
        lambda x: x.__setitem__([3, 3, 4], x[[3, 3, 4]] + 1),
    ],
    ids=range(7),
)
def test_overlap(device, write):
    x = counting((300, 300))
    tensor = nr.asarray(x, copy=True)
    write(x), write(tensor)
    assert_same_bits(tensor, x)


def test_nothing_is_read_back(device):
    x = nr.arange(6, dtype=nr.float32)
    before = nr.memory_stats(device)["bytes_to_host"]
    x[x > 3] = -1
    x[nr.argmax(x)] = x[nr.argmin(x)] * 2
    x[[True] + [False] * 5] = [9.0]
    assert nr.memory_stats(device)["bytes_to_host"] == before
    assert x.tolist() == [9, 1, 2, -2, -1, -1]


@pytest.mark.parametrize("bad", [3, -4, pytest.param(2**32 + 1, marks=pytest.mark.wide)])
def test_a_bad_index_writes_nowhere(device, bad):
    x = nr.zeros((3, 3), dtype=nr.int8)
    indices = nr.asarray([bad, bad], nr.int64 if bad > 2**31 else None)
    for key in (indices, (indices, [0, 1]), ([0, 1], indices), (indices, slice(0))):
        for action in (x.__getitem__, lambda key: x.__setitem__(key, nr.ones(1, dtype=nr.int8))):
            with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
                action(key)
                nr.synchronize()
    with pytest.raises(IndexError):
        x[0, indices] = [1, 2]
        nr.synchronize()
    assert not x.any().item()


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda x: x[[2]], IndexError),
        (lambda x: x[[2**70]], IndexError),
        (lambda x: x[np.array([2**64 - 1], np.uint64)], IndexError),
        (lambda x: x[[0.0]], IndexError),
        (lambda x: x[[0, slice(None)]], IndexError),
        (lambda x: x[[0], 1.0], IndexError),
        (lambda x: x[[True]], IndexError),
        (lambda x: x[x > 0, 0], IndexError),
        (lambda x: x[[0, 1], [0, 1, 2]], IndexError),
        (lambda x: x[:0][nr.asarray([0])], IndexError),
        (lambda x: x.__setitem__([0, 2], 9), IndexError),
        (lambda x: x.__setitem__(x.T > 0, 9), IndexError),
        (lambda x: x.__setitem__([0], [1, 2]), nr.ShapeError),
        (lambda x: x.__setitem__(x > 0, [1, 2]), nr.ShapeError),
        (lambda x: x.__setitem__([0], 2**40), OverflowError),
        (lambda x: x.__setitem__([0], 1j), TypeError),
        (lambda x: x.__setitem__([0], None), TypeError),
        (lambda x: nr.broadcast_to(x, (2, 2, 3)).__setitem__([0], 1), ValueError),
    ],
)
def test_bad_input(device, action, error):
    x = nr.asarray(counting((2, 3)))
    with pytest.raises(error) as raised:
        action(x)
    assert isinstance(raised.value, nr.NumrpyError)
    assert_same_bits(x, counting((2, 3)))


def test_tensors_stay_on_their_devices(gpu):
    x, host = nr.arange(3), nr.arange(3, device="cpu")
    for action in (lambda: x[host], lambda: host[x], lambda: x.__setitem__(x, host)):
        with pytest.raises(nr.DeviceMismatchError):
            action()
    assert x[host[1]].item() == 1


@pytest.mark.parametrize("layout", ["transposed", "reversed"])
def test_the_last_in_row_major_order_wins_whatever_the_strides(device, rng, layout):
    place = values.LAYOUTS[layout]
    rows, columns = rng.integers(0, 3, (6, 1), np.int32), rng.integers(0, 2, (6, 7), np.int32)
    new = np.arange(42, dtype=np.float32).reshape(6, 7)
    for key in ((rows, columns), (rows, columns[:1]), (columns, 1)):
        x, expected = nr.zeros((3, 2), dtype=nr.float32), np.zeros((3, 2), np.float32)
        x[tuple(place(each) if np.ndim(each) else each for each in key)] = place(new)
        for i, j, value in np.broadcast(*key, new):
            expected[i, j] = value
        assert_same_bits(x, expected)
