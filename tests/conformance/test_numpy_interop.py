"""NumPy's functions on tensors, ndarray's methods, and pickles."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import assert_same_bits

HOST = np.array([[1, 5, 3], [4, 2, 6]], np.float32)
CALLS = {
    "ufunc": lambda x: np.power(np.rint(x).astype(np.int32), 2),
    "array first": lambda x: HOST - x,
    "scalar first": lambda x: np.float32(2) * x,
    "comparison": lambda x: np.less(HOST[0], x),
    "matmul": lambda x: HOST.T @ x,
    "reduce": lambda x: np.add.reduce(x),
    "out": lambda x: np.negative(x, out=np.empty_like(x)),
    "positional options": lambda x: np.sum(x, 1, None, None, True),
    "operand by name": lambda x: np.max(a=x, axis=0),
    "renamed options": lambda x: np.clip(x, 2, 4),
    "default options": lambda x: np.reshape(x, (3, 2), order="C"),
    "list": lambda x: np.concatenate([x, HOST], 1),
    "where": lambda x: np.where(x > 2, x, 0),
    "einsum": lambda x: np.einsum("ij,kj", x, x),
    "pad": lambda x: np.pad(x, 1, constant_values=7),
    "like": lambda x: np.ones(np.shape(x), np.int8, like=x),
    "methods": lambda x: x.dot(x.T).diagonal().conjugate() + x.ravel().take([1]) + x.trace(),
    "scans": lambda x: x.cumsum(1) + x.cumprod(axis=0) + np.cumsum(x, 0),
    "orders": lambda x: x.argsort(0) + np.sort(x)[0].searchsorted(x) + x.nonzero()[1][:3],
    "repeat": lambda x: x.repeat(2, 0) + np.repeat(x, 2, axis=0),
    "divmod": lambda x: divmod(x, 4)[0] + divmod(7, x)[1],
}


@pytest.mark.parametrize("name", CALLS)
def test_numpy_calls_stay_on_the_device(device, name):
    x = nr.asarray(HOST.copy())
    with nr.device("cpu"), nr.forbid_transfers():
        got = CALLS[name](x)
    assert got.device == device
    assert_same_bits(got, CALLS[name](HOST))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.linalg.multi_dot([x, x.T]),
        np.spacing,
        lambda x: np.block([[x, x]]),
        lambda x: np.sum(x, initial=1),
        lambda x: np.ravel(x, order="F"),
        lambda x: np.add(HOST, x, out=HOST.copy()),
    ],
)
def test_other_numpy_calls_run_only_on_the_cpu(device, call):
    x = nr.asarray(HOST.copy())
    if device == "cpu":
        assert np.array_equal(call(x), call(HOST))
    else:
        with pytest.raises(TypeError, match=r"x\.numpy\(\)"):
            call(x)


def test_another_library_may_answer():
    class Wrapper:
        def __array_ufunc__(self, *args, **kwargs):
            return "wrapped"

        __array_function__ = __array_ufunc__

    assert np.add(nr.ones(1), Wrapper()) == np.stack([nr.ones(1), Wrapper()]) == "wrapped"


def test_numpy_saves_and_compares(device, tmp_path):
    x = nr.asarray(HOST.copy())
    np.save(tmp_path / "x.npy", x)
    np.testing.assert_allclose(x, np.load(tmp_path / "x.npy"))
    np.testing.assert_array_equal(x, HOST)
    assert np.allclose(x, HOST) is True


def test_methods_that_write_or_read_bytes(device):
    x = nr.asarray(HOST.copy())
    assert x.T.tobytes() == HOST.T.tobytes()
    x[1].fill(9)
    assert x.tolist() == [[1, 5, 3], [9, 9, 9]]
    x.put([4], [0])
    x.sort()
    assert x.masked_fill(x > 8, -1).tolist() == [[1, 3, 5], [0, -1, -1]]


@pytest.mark.parametrize("dtype", values.ALL, ids=str)
def test_pickle_keeps_bits_and_device(device, rng, dtype):
    for shape in [(3, 4), (), (0, 2)]:
        host = values.scattered(rng, int(np.prod(shape)), dtype).reshape(shape)
        data = pickle.dumps(nr.asarray(host).T)
        with nr.device("cpu"):
            got = pickle.loads(data)
        assert (got.device, got.dtype, got.shape) == (device, dtype, host.T.shape)
        assert got.tobytes() == host.T.tobytes()


def test_the_stored_pickle_loads():
    stored = pickle.loads(
        (Path(__file__).parents[1] / "samples" / "tensors_v1.pickle").read_bytes()
    )
    assert list(stored) == [dtype.name for dtype in values.ALL]
    for name, x in stored.items():
        assert_same_bits(x, np.arange(6).reshape(2, 3).astype(name))
        x.fill(0)  # it owns its memory


def test_a_device_is_pickled_as_it_is_stored():
    stored = (Path(__file__).parents[1] / "samples" / "devices_v1.pickle").read_bytes()
    devices = pickle.loads(stored)
    assert list(map(repr, devices)) == ["device('cpu')", "device('cuda:7')", "device('webgpu')"]
    assert pickle.dumps(devices, protocol=4) == stored
    with pytest.raises(nr.FormatError, match="upgrade"):
        nr.pickling.restore_device(2, "cpu", 0)


def test_pickles_from_elsewhere():
    restore, (version, *fields) = nr.ones(1, device="cpu").__reduce__()
    with pytest.raises(nr.FormatError, match="upgrade"):
        restore(version + 1, *fields)
    with pytest.raises(nr.FormatError, match="bytes"):
        restore(1, "int16", (2,), "cpu", b"\1\0")
    with pytest.warns(UserWarning, match="loaded on the CPU"):
        assert restore(1, "int16", (1,), "cuda:99", b"\1\0").tolist() == [1]
