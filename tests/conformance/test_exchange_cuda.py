"""Sharing CUDA memory with CuPy, and with PyTorch and JAX where they are installed."""

import importlib.util
import weakref
from functools import partial

import numpy as np
import pytest

import numrpy as nr
from tests.support.foreign import LAYOUTS, NUMPY_DTYPES, CudaArray, Foreign
from tests.support.process import run_python

TAKE = {"dlpack": nr.from_dlpack, "interface": lambda array: nr.asarray(CudaArray(array))}
SPIN = """extern "C" __global__ void spin() {
    for (long long start = clock64(); clock64() - start < 100000000;) {}
}"""


@pytest.fixture
def cp(cuda):
    import cupy

    with cupy.cuda.Device(cuda.index):
        yield cupy


@pytest.fixture
def delay(cp):
    """Keeps the current stream busy for some 50 ms, so that a missing wait shows."""
    kernel = cp.RawKernel(SPIN, "spin")
    kernel.compile()
    return lambda: kernel((1,), (1,), ())


def give(cp, protocol, x):
    return cp.from_dlpack(x) if protocol == "dlpack" else cp.asarray(CudaArray(x))


@pytest.mark.parametrize("protocol", TAKE)
@pytest.mark.parametrize("dtype", NUMPY_DTYPES, ids=str)
def test_cupy_shares_both_ways(cuda, cp, protocol, dtype):
    base = (np.arange(35).reshape(5, 7) % 4).astype(dtype)
    for select in LAYOUTS[:3] + LAYOUTS[4:]:
        theirs, ours = select(cp.asarray(base)), select(nr.asarray(base))
        taken, given = TAKE[protocol](theirs), give(cp, protocol, ours)
        assert taken.device == cuda
        np.testing.assert_array_equal(taken.numpy(), select(base), strict=True)
        np.testing.assert_array_equal(given.get(), select(base), strict=True)
        assert not ours.size or (taken._data, given.data.ptr) == (theirs.data.ptr, ours._data)


@pytest.mark.parametrize("wrap", [Foreign, CudaArray])
def test_reversed_and_read_only(cuda, wrap):
    x = nr.arange(9, dtype=nr.int32)
    assert nr.asarray(wrap(x[:0:-3])).tolist() == [8, 5, 2]
    with pytest.raises(ValueError, match="read-only"):
        nr.asarray(wrap(nr.broadcast_to(x, (2, 9))))[0] = 1


@pytest.mark.parametrize("dtype", [nr.bfloat16, nr.float8_e4m3fn, nr.float8_e5m2], ids=str)
def test_narrow_floats(cuda, dtype):
    x = nr.asarray([1, -2, 0.5], dtype=dtype)
    y = nr.from_dlpack(Foreign(x))
    assert (y.dtype, y.tolist()) == (dtype, [1, -2, 0.5]) and nr.shares_memory(x, y)
    assert not hasattr(x, "__cuda_array_interface__")


@pytest.mark.parametrize("start", range(4))
def test_memory_off_the_boundary(cuda, cp, start):
    expected = np.arange(4100, dtype=np.float32)
    array = cp.asarray(expected)
    x = nr.from_dlpack(array[start:])
    for skip in range(4):
        np.testing.assert_array_equal((x[skip:] * 2).numpy(), expected[start + skip :] * 2)
    x += 1
    expected[start:] += 1
    np.testing.assert_array_equal(array.get(), expected)


@pytest.mark.parametrize("protocol", TAKE)
def test_we_wait_for_the_producer(cuda, cp, delay, protocol):
    array, ours = cp.zeros(1000, "f4"), nr.Stream()
    for value in (1, 2):  # the first round compiles, which hides a race
        nr.synchronize()
        with cp.cuda.Stream(non_blocking=True) as theirs:
            delay()
            array.fill(value)
            offered = CudaArray(array)
            if protocol == "dlpack":  # CuPy orders the stream that is current when it is asked
                offered = Foreign(array)
                offered.__dlpack__ = partial(_on, theirs, array.__dlpack__)
        with ours:
            assert nr.asarray(offered).sum().item() == 1000 * value


def _on(producer, function, **options):
    with producer:
        return function(**options)


@pytest.mark.parametrize("protocol", TAKE)
def test_the_consumer_waits_for_us(cuda, cp, delay, protocol):
    x, ours = nr.zeros(1000, dtype=nr.float32), nr.Stream()
    for value in (1, 2):
        nr.synchronize()
        with ours:
            delay()
            x += 1
        with cp.cuda.Stream(non_blocking=True):
            assert give(cp, protocol, x).get().tolist() == [value] * 1000


@pytest.mark.parametrize("protocol", TAKE)
def test_the_owner_outlives_our_queued_work(cuda, cp, delay, protocol):
    ours = nr.Stream()
    for _ in range(2):
        array = cp.ones(1000, "f4")
        owner, x = weakref.ref(array), TAKE[protocol](array)
        with ours:
            delay()
            y = x + 1
        del array
        assert owner() is not None
        del x
        assert owner() is None
        cp.full(1000, 7, "f4")  # takes the block that was just freed
        assert y.tolist() == [2] * 1000


@pytest.mark.parametrize("protocol", TAKE)
def test_our_memory_outlives_the_consumers_work(cuda, cp, delay, protocol):
    theirs = cp.cuda.Stream(non_blocking=True)
    for _ in range(2):
        x = nr.ones(1000, dtype=nr.float32)
        with theirs:
            array = give(cp, protocol, x)
            delay()
            result = array + 1
        del x, array
        nr.full(1000, 7, dtype=nr.float32)
        theirs.synchronize()
        assert result.get().tolist() == [2] * 1000


if importlib.util.find_spec("torch"):

    @pytest.mark.parametrize("name", "bool float32 bfloat16 float8_e4m3fn float8_e5m2".split())
    def test_torch_shares_both_ways(cuda, name):
        import torch

        for place in ("cpu", str(cuda)):
            theirs = torch.tensor([1.0, 0, -2, 0.5]).to(getattr(torch, name)).to(place)[1:]
            x = nr.from_dlpack(theirs)
            assert (x.device, x.dtype) == (place, getattr(nr, name))
            assert x.tolist() == theirs.float().tolist()
            back = torch.from_dlpack(x)
            assert (back.dtype, back.data_ptr()) == (theirs.dtype, theirs.data_ptr())


if importlib.util.find_spec("jax"):

    def test_jax_shares_both_ways(cuda):
        code = """
            import jax.numpy as jnp, numrpy as nr
            x = nr.from_dlpack(jnp.arange(4, dtype=jnp.bfloat16))
            print(x.dtype, jnp.from_dlpack(x * 2).tolist())
        """
        printed = run_python(code, XLA_PYTHON_CLIENT_PREALLOCATE="false")
        assert printed.strip() == "bfloat16 [0.0, 2.0, 4.0, 6.0]"
