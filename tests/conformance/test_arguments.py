"""The less usual arguments of a NumPy user: nested lists, wide destinations, odd bounds."""

import copy
import pickle
from collections import deque
from http import HTTPStatus

import numpy as np
import pytest

import numrpy as nr
from numrpy import Tensor
from tests.support.narrow import fitted, has_64_bits
from tests.support.process import run_python


def test_lists_of_tensors_stay_on_their_device(device):
    a, b = nr.asarray([1, 2], dtype=nr.int32), nr.asarray([3, 4], dtype=nr.int32)
    fp8 = nr.ones((2, 1), dtype=nr.float8_e4m3fn)
    with nr.device("cpu"), nr.forbid_transfers():
        results = [
            nr.sum([a, b], axis=0),
            a + [b[1], b[0]],  # noqa: RUF005
            nr.flip([[a], [b]]),
            nr.pow([a[1], b[0]], 2),
            nr.matmul_fp8(fp8, fp8.T, scale_a=[[a[1]], [b[0]]]),
            Tensor.on(device).negative([[nr.asarray([5], dtype=nr.int32)]]),
        ]
    assert [x.device for x in results] == [device] * len(results)
    assert [x.tolist() for x in results] == [
        [4, 6],
        [5, 5],
        [[[4, 3]], [[2, 1]]],
        [4, 9],
        [[2, 2], [3, 3]],
        [[[-5]]],
    ]


def test_a_list_of_tensors_on_two_devices_is_refused(gpu):
    with pytest.raises(nr.DeviceMismatchError, match="sum"):
        nr.sum([nr.ones(2), nr.ones(2, device="cpu")])


@pytest.mark.wide
def test_lists_lose_nothing_on_their_way_in(device):
    big = 2**62 + 1
    assert nr.asarray([np.uint64(big), 1], dtype=nr.uint64).tolist() == [big, 1]
    mixed = nr.asarray([[1.5, big], [-nr.inf, -big]], dtype=nr.int64)
    assert mixed.tolist() == [[1, big], [-(2**63), -big]]
    narrow = nr.asarray([nr.float8_e4m3fn.type(1), np.int8(101)])
    assert (narrow.dtype, narrow.tolist()) == (nr.float32, [1, 101])
    with pytest.raises(OverflowError, match="uint64"):
        nr.asarray([np.uint64(big), -1], dtype=nr.uint64)
    with pytest.raises(ValueError, match="mask"):
        nr.asarray([np.ma.masked_array([1, 2], [0, 1])])


@pytest.mark.parametrize(
    "numbers",
    [[300, 1.5], [[0.5], [-1]], [300, np.float32(1.5)], deque([300, 1]), HTTPStatus.NOT_FOUND],
    ids=str,
)
def test_an_integer_that_does_not_fit_is_refused_in_any_company(numbers):
    for library in (np, nr):
        with pytest.raises(OverflowError, match="uint8"):
            library.asarray(numbers, dtype=nr.uint8)


@pytest.mark.parametrize("key", [0, slice(None), [0], np.ones(2, bool)], ids=str)
def test_an_enum_that_does_not_fit_is_not_stored(device, key):
    x = nr.zeros(2, nr.uint8)
    with pytest.raises(OverflowError, match="uint8"):
        x[key] = HTTPStatus.NOT_FOUND
    x[key] = HTTPStatus.OK
    assert x[0].item() == 200
    with pytest.raises(OverflowError, match="uint8"):
        nr.full(2, HTTPStatus.NOT_FOUND, nr.uint8)


def test_what_holds_a_device_is_not_copied(device):
    plan = nr.quant.LinearPlan(nr.quant.quantize(nr.ones((2, 64), nr.float32), "nf4"))
    for holder in (plan, nr.Stream(), nr.capture(nr.negative, nr.ones(3))):
        for duplicate in (copy.copy, copy.deepcopy, pickle.dumps):
            with pytest.raises(TypeError, match="cannot be copied or pickled"):
                duplicate(holder)


def test_floats_beside_integers_saturate_and_other_sequences_lose_nothing():
    assert nr.asarray([300.0, -0.5, 255], nr.uint8).tolist() == [255, 0, 255]
    assert nr.asarray(deque([2**62 + 1, 1.0]), nr.int64, device="cpu").tolist() == [2**62 + 1, 1]


def test_a_wider_destination_widens_the_sum(device):
    def into(dtype, function, x):
        return function(x, out=nr.empty((), dtype=dtype)).item()

    assert into(nr.float32, nr.sum, nr.full(1000, 100, dtype=nr.float16)) == 100_000
    assert into(nr.float32, nr.mean, nr.asarray([1, 2, 2], dtype=nr.bfloat16)) == np.float32(5 / 3)
    assert into(nr.float32, nr.var, nr.asarray([0, 1024], dtype=nr.float16)) == 512**2
    assert into(nr.float32, nr.prod, nr.full(20, 64, dtype=nr.int8)) == 2.0**120
    assert into(nr.uint8, nr.sum, nr.asarray([True, True])) == 2
    if has_64_bits():  # a narrower one does not
        assert into(nr.float32, nr.sum, nr.asarray([1e9, 1, -1e9])) == 1
    with pytest.raises(nr.UnsupportedDTypeError, match="cannot be stored"):
        into(nr.int32, nr.sum, nr.asarray([0.5, 0.5]))


@pytest.mark.wide
def test_variance_takes_a_dtype(device):
    x = nr.asarray([0, 1024], dtype=nr.float16)
    results = [x.var(dtype=nr.float32), x.std(0, nr.float64), x.var(dtype=nr.complex64)]
    assert [y.dtype for y in results] == [nr.float32, nr.float64, nr.float32]
    assert [y.item() for y in results] == [512**2, 512, 512**2]
    with pytest.raises(TypeError, match="var: dtype must be a float"):
        x.var(dtype=int)


def test_a_row_of_zeros_may_have_a_scale_of_zero(device):
    a = nr.asarray([[0, 0], [448, -224]], dtype=nr.float32)
    scale = abs(a).max(axis=1, keepdims=True) / 448
    ones = nr.ones((2, 1), dtype=nr.float8_e4m3fn)
    assert nr.matmul_fp8(a, ones, scale_a=scale).tolist() == [[0], [224]]
    assert nr.matmul_fp8(ones.T, a.T, scale_b=scale.T).tolist() == [[0, 224]]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_pythons_copies_have_their_own_memory(device, duplicate):
    x = nr.arange(3)
    y = duplicate(x)
    y[0] = 9
    assert (x.tolist(), y.tolist(), y.device) == ([0, 1, 2], [9, 1, 2], device)


def test_the_parts_of_a_complex_tensor_can_be_assigned(device):
    z = nr.asarray([1 + 2j, 3j], dtype=nr.complex64)
    z.real += 1
    z.imag = [5, 6]
    assert z.tolist() == [2 + 5j, 1 + 6j]


def test_negative_powers_are_refused_only_for_an_integer_result(device):
    if has_64_bits():
        assert (nr.asarray([2], dtype=nr.uint64) ** nr.asarray([-1])).tolist() == [0.5]
    for exponent in (-1, np.int8(-1), [1, -1], fitted(-1), nr.asarray([-1])):
        with pytest.raises(ValueError, match="negative integer power"):
            nr.asarray([2]) ** exponent


@pytest.mark.wide
def test_whole_floats_give_an_exact_integer_range(device):
    start = 2**60
    got = nr.arange(float(start), float(start + 256), 1.0, dtype=nr.int64)
    assert got.tolist() == list(range(start, start + 256))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: nr.linspace(0, 1, (2, 3)), TypeError),
        (lambda: nr.linspace(np.arange(2), 5), TypeError),
        (lambda: nr.linspace(0, 10**400), OverflowError),
        (lambda: nr.arange(0, 10**400, 1.0), OverflowError),
        (lambda: nr.arange(0.0, 300, 100, dtype=nr.int8), OverflowError),
        (lambda: nr.permute_dims(nr.zeros((2, 3)), None), TypeError),
        (lambda: nr.moveaxis(nr.zeros((2, 3)), None, None), TypeError),
        (lambda: nr.Device("cuda:1"), ValueError),
        (lambda: nr.Device(0), ValueError),
    ],
)
def test_arguments_without_a_meaning_are_refused(device, call, error):
    with pytest.raises(error) as raised:
        call()
    assert isinstance(raised.value, nr.NumrpyError)


def test_a_tensor_with_many_long_axes_prints_its_shape(device):
    shape = (10,) * 8
    assert repr(nr.broadcast_to(nr.ones(()), shape)).startswith(f"Tensor(..., shape={shape}, ")


def test_64_bit_arrays_beside_an_adapter_without_them(webgpu):
    output = run_python(
        """
        import numpy as np, pytest, numrpy as nr
        wide = np.full((1, 1), 2.0)
        with pytest.raises(nr.UnsupportedDTypeError, match="float64"):
            nr.asarray([wide, wide])
        one = nr.ones((1, 1), dtype=nr.float8_e4m3fn)
        for x in (
            nr.asarray([wide], dtype=nr.float32),
            nr.astype(wide, nr.float32),
            nr.full_like(wide, 2, dtype=nr.float32),
            nr.matmul_fp8(one, one, scale_a=wide.max() / 2, bias=np.float64(1)),
        ):
            print(x.item(), x.dtype, x.device.backend)
        """,
        NUMRPY_WEBGPU_FEATURES="none",
        NUMRPY_DEVICE=str(webgpu),
    )
    assert output.split() == ["2.0", "float32", "webgpu"] * 4


@pytest.mark.parametrize("dtype", [nr.float32, nr.float64], ids=str)
def test_a_square_is_rounded_once(device, rng, dtype):
    x = rng.uniform(-50, 50, 5000).astype(dtype)
    assert (nr.asarray(x) ** 2).tolist() == (x * x).tolist()


def test_a_floor_of_zero_leaves_no_negative_zero(device):
    assert not nr.signbit(nr.maximum(nr.full(70, -0.0, dtype=nr.float32), 0)).any()
