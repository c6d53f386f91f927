"""Gathers by every index dtype and layout, and what a bad index does."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numrpy as nr
from numrpy.ops.bounds import checked_indices
from tests.support import values
from tests.support.compare import assert_same_bits
from tests.support.narrow import as_default, fitted, has_64_bits
from tests.support.process import run_python


@pytest.mark.parametrize("dtype", values.INTEGERS, ids=str)
def test_every_index_dtype_reaches_both_ends_and_no_further(device, dtype):
    host, limits = np.arange(100, dtype=np.float32), np.iinfo(dtype)
    x = nr.asarray(host)
    good = [i for i in (0, 99, 7, -1, -100) if i >= limits.min]
    assert_same_bits(nr.take(x, np.array(good, dtype)), host[good])
    far = (100, -101, 2**31, 2**32 + 1, 1 - 2**32, -(2**32) - 1, limits.min or 100, limits.max)
    for bad in (i for i in far if limits.min <= i <= limits.max):
        with pytest.raises(IndexError, match=f"take: index {bad} .* size 100; use -100 to 99"):
            nr.take(x, np.array([1, bad, 2], dtype)).numpy()
    assert_same_bits(nr.take(x, np.array(good, dtype)), host[good])


def test_an_axis_longer_than_the_index_dtype_counts(device):
    assert nr.take(nr.arange(1000), np.array([-128, 127], np.int8)).tolist() == [872, 127]


@pytest.mark.parametrize("bad", [-1, 3, 2**32 + 1, 2**70])
def test_embedding_refuses(device, bad):
    with pytest.raises(IndexError, match="embedding") as caught:
        nr.nn.embedding([0, bad], nr.ones((3, 8))).numpy()
    assert isinstance(caught.value, nr.NumrpyError)
    assert bad > nr.iinfo(as_default(int)).max or f"index {bad} " in str(caught.value)


@pytest.mark.parametrize(
    "wait",
    [
        lambda result: result.numpy(),
        lambda result: (result + 1).sum().item(),
        lambda result: result[:0].numpy(),
        lambda result: result.on("cpu"),
        lambda result: nr.ones(1).item(),
        lambda result: nr.synchronize(),
    ],
)
def test_a_bad_index_raises_once_at_the_next_wait(device, wait):
    with pytest.raises(IndexError, match="take: index 5 "):
        wait(nr.take([10, 20, 30], [5]))
    nr.synchronize()
    assert nr.take([10, 20, 30], [2]).tolist() == [30]


def test_a_stream_raises(device):
    with pytest.raises(IndexError, match="take_along_axis: index -4 "), nr.Stream() as stream:
        nr.take_along_axis(nr.ones((2, 3)), [[0], [-4]])
        stream.synchronize()
    stream.synchronize()


def test_a_read_in_another_stream_or_thread_raises(gpu):
    with nr.Stream():
        result = nr.take([10, 20, 30], [5])
    with pytest.raises(IndexError, match="index 5 "):
        result.numpy()
    with ThreadPoolExecutor(1) as pool, pytest.raises(IndexError, match="index 6 "):
        pool.submit(nr.take([10, 20, 30], [6]).numpy).result()


def test_the_first_bad_call_is_named(gpu):
    x = nr.ones((3, 2))
    nr.nn.embedding(nr.full(100_000, 7), x), nr.take(x, [9]), nr.take(x, [0])
    with pytest.raises(IndexError, match=r"embedding: index 7 .* size 3; use 0 to 2"):
        nr.synchronize()
    nr.synchronize()


def test_a_bad_index_reads_no_neighbour(gpu):
    result = nr.take(nr.arange(1, 10)[3:6], [3, 0, -4])
    with pytest.raises(IndexError):
        nr.synchronize()
    assert result.tolist() == [0, 4, 0]


@pytest.mark.parametrize("shape", [(0, 4), (3, 0), (0, 0)])
def test_indices_into_empty_tensors_are_checked(device, shape):
    for gather in (
        lambda x: nr.take(x, [3], axis=0),
        lambda x: nr.take_along_axis(x, [[3]], axis=0),
        lambda x: nr.nn.embedding([3], x),
    ):
        with pytest.raises(IndexError, match="index 3 "):
            gather(nr.ones(shape)).numpy()


def test_checked_indices_are_positions(device):
    indices = nr.asarray([[-1, 2], [0, -5]], nr.int8).T
    assert checked_indices("op", indices, 5, wraps=True).tolist() == [[4, 0], [2, 0]]
    if has_64_bits():
        assert checked_indices("op", indices[0], 2**31 + 9, wraps=True).tolist() == [2**31 + 8, 0]
    with pytest.raises(IndexError, match="op: index -1 "):
        checked_indices("op", indices[0], 5, wraps=False).numpy()


@pytest.mark.parametrize(("format", "width"), [("nf4", 37), ("mxfp4", 96), ("fp8_e4m3", 130)])
def test_quantized_tables(device, rng, format, width):
    table = nr.quant.quantize(rng.standard_normal((19, width), np.float32), format)
    rows = fitted(rng.integers(0, 19, (3, 11)))
    expected = table.dequantize().numpy()[rows.T]
    assert_same_bits(nr.nn.embedding(nr.asarray(rows).T, table), expected)
    assert nr.nn.embedding([], table).shape == (0, width)
    for bad in (-1, 19, 2**32 + 1 if has_64_bits() else 2**31 - 1):
        with pytest.raises(IndexError, match=f"embedding: index {bad} "):
            nr.nn.embedding([0, bad], table).numpy()
    with pytest.raises(nr.ShapeError, match="embedding"):
        nr.nn.embedding([0], nr.quant.quantize(nr.ones((2, 2, 64), nr.float32), format))


def test_indices_on_another_device_are_refused(gpu):
    table = nr.ones((2, 64), nr.float32)
    for each in (table, nr.quant.quantize(table, "nf4")):
        with pytest.raises(nr.DeviceMismatchError, match="embedding"):
            nr.nn.embedding(nr.asarray([0], device="cpu"), each)


def test_bad_arguments(device):
    x = nr.ones((2, 3))
    for indices in ([0.0], [True], nr.ones(0)):
        with pytest.raises(nr.UnsupportedDTypeError, match="take: indices must be integers"):
            nr.take(x, indices)
    with pytest.raises(np.exceptions.AxisError, match="take"):
        nr.take(x, [0], axis=2)
    with pytest.raises(nr.ShapeError, match="as many axes"):
        nr.take_along_axis(x, [0])
    with pytest.raises(nr.ShapeError, match="broadcast"):
        nr.take_along_axis(x, [[0]] * 3)
    with pytest.raises(nr.ShapeError, match=r"embedding: the table has shape \(3,\)"):
        nr.nn.embedding([0], x[0])
    assert nr.take(x, [], axis=1).shape == (2, 0)


@given(data=st.data(), dtype=st.sampled_from([nr.uint8, nr.bfloat16, nr.complex64]))
def test_rows_of_any_width_pitch_and_offset(device, data, dtype):
    """These decide how many bytes move at once."""
    sizes = st.sampled_from([0, 1, 2, 4, 8, 16, 32])
    before, width, after = data.draw(sizes), data.draw(sizes) or 48, data.draw(sizes)
    rng = np.random.default_rng(0)
    host = values.scattered(rng, 9 * (before + width + after), dtype).reshape(9, -1)
    key = slice(None, None, data.draw(st.sampled_from([1, -1]))), slice(before, before + width)
    rows = fitted(rng.integers(0, 9, 35))
    assert_same_bits(nr.nn.embedding(rows, nr.asarray(host)[key]), host[key][rows])


def test_more_groups_than_one_grid_axis(device):
    count = 2**23 + 2**20 + 3
    assert nr.all(
        nr.take(nr.arange(count, dtype=nr.int32), nr.arange(count, dtype=nr.int32)[::-1])
        == nr.arange(count - 1, -1, -1, dtype=nr.int32)
    )


def test_offsets_past_32_bits(cuda):
    table = nr.zeros((2**20 + 1, 4097), nr.uint8)
    table[-1] = 3
    assert nr.nn.embedding([2**20, 0], table).sum(axis=1).tolist() == [3 * 4097, 0]
    assert nr.take(table, [-1, 2**32 + 2**20, 2**31]).tolist() == [3, 3, 0]


def test_without_optional_features(webgpu):
    code = """
        import numrpy as nr
        table = nr.arange(16, dtype=nr.float32).reshape(2, 8)
        print(nr.nn.embedding([1], table).sum().item(), nr.take(table, [-1, 2], axis=1).tolist())
        for bad in (-1, 2**32 + 1):
            try:
                nr.nn.embedding([bad], table).numpy()
            except IndexError:
                print("refused")
        counts, sums = nr.bincount([0, 2, 2]), nr.bincount([0, 0], weights=[1.0, 1.0])
        print(counts.dtype, counts.tolist(), sums.dtype, sums.tolist())
    """
    output = run_python(code, NUMRPY_DEVICE=str(webgpu), NUMRPY_WEBGPU_FEATURES="none")
    assert output.splitlines() == [
        "92.0 [[7.0, 2.0], [15.0, 10.0]]",
        "refused",
        "refused",
        "int32 [1, 0, 2] float32 [2.0]",
    ]
