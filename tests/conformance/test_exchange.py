"""DLPack on the host, and what every device does when asked for a copy."""

import weakref

import numpy as np
import pytest

import numrpy as nr
from numrpy import dtypes as dt
from numrpy.core import dlpack
from tests.support.foreign import LAYOUTS, NUMPY_DTYPES, Foreign


@pytest.mark.parametrize("dtype", NUMPY_DTYPES, ids=str)
def test_numpy_shares_both_ways(dtype):
    base = (np.arange(35).reshape(5, 7) % 4).astype(dtype)
    for select in LAYOUTS:
        array = select(base)
        taken, given = nr.from_dlpack(array), np.from_dlpack(select(nr.asarray(base, device="cpu")))
        for result in (taken.numpy(), given):
            np.testing.assert_array_equal(result, array, strict=True)
            assert result.flags.writeable
            assert not array.size or result.ctypes.data == array.ctypes.data


@pytest.mark.parametrize(
    ("dtype", "code"), [(nr.bfloat16, 4), (nr.float8_e4m3fn, 10), (nr.float8_e5m2, 12)]
)
def test_narrow_floats(dtype, code):
    x = nr.asarray([1, -2, 0.5], dtype=dtype, device="cpu")
    capsule = x.__dlpack__(max_version=(1, 1))
    description, _ = dlpack._open(capsule)
    assert (description.code, description.bits) == (code, 8 * x.itemsize)  # as in dlpack.h
    for source in (Foreign(x), x.numpy()):
        y = nr.from_dlpack(source)
        assert (y.dtype, y.tolist()) == (dtype, [1, -2, 0.5]) and nr.shares_memory(x, y)


def test_read_only_memory_stays_so():
    x = nr.broadcast_to(nr.ones(3, device="cpu"), (2, 3))
    assert not np.from_dlpack(x).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        nr.from_dlpack(Foreign(x))[0] = 2
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()
    assert np.from_dlpack(x, copy=True).flags.writeable


def test_a_producer_from_before_versions():
    class Old(Foreign):
        def __dlpack__(self, stream=None):
            return self.array.__dlpack__(stream=stream)

    x = nr.arange(3, device="cpu")
    assert nr.from_dlpack(Old(x)).tolist() == [0, 1, 2]


def test_the_owner_lives_as_long_as_its_borrowers():
    array = np.arange(4.0)
    owner = weakref.ref(array)
    last = np.from_dlpack(nr.from_dlpack(array)[1:])
    unused = nr.from_dlpack(array).__dlpack__()
    del array, unused
    assert owner() is not None and last.tolist() == [1, 2, 3]
    del last
    assert owner() is None


def test_copies(device):
    array = np.arange(6, dtype=dt.float32)
    x = nr.from_dlpack(array, device=device, copy=True)
    array[0] = 9
    assert x.device == device and x.tolist() == [0, 1, 2, 3, 4, 5]
    assert nr.from_dlpack(array).device == "cpu"
    assert nr.shares_memory(nr.from_dlpack(x), x)
    assert not nr.shares_memory(nr.from_dlpack(x, copy=True), x)
    assert np.from_dlpack(x[::-2], device="cpu").tolist() == [5, 3, 1]
    assert nr.from_dlpack(Foreign(x), device="cpu").tolist() == x.tolist()


def test_a_forbidden_copy_is_refused(gpu):
    with pytest.raises(BufferError, match="copy"):
        nr.from_dlpack(np.ones(2, dt.float32), device=gpu, copy=False)
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(nr.ones(2), device="cpu", copy=False)


def test_webgpu_shares_nothing(webgpu):
    x = nr.ones(2)
    assert x.__dlpack_device__() == (15, webgpu.index)
    assert not hasattr(x, "__cuda_array_interface__")
    for consume in (np.from_dlpack, lambda x: nr.from_dlpack(Foreign(x))):
        with pytest.raises(BufferError, match="device='cpu'"):
            consume(x)


def test_bad_arguments():
    with pytest.raises(AttributeError, match="asarray"):
        nr.from_dlpack([1, 2])
    with pytest.raises(ValueError, match="stream"):
        nr.ones(2, device="cpu").__dlpack__(stream=5)
    misaligned = np.zeros(9, np.uint8)[1:].view(np.float32)
    assert nr.from_dlpack(misaligned).tolist() == [0, 0]
    with pytest.raises(BufferError, match="misaligned"):
        nr.from_dlpack(misaligned, copy=False)
