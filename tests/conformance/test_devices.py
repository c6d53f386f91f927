"""Device names, placement, transfers, statistics, streams and threads."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numrpy as nr
from numrpy import Tensor
from tests.support import values
from tests.support.compare import assert_same_bits


def test_names(device):
    x = nr.zeros(1)
    assert x.device == device == str(device) and device == f"{device.backend}:{device.index}"
    assert {str(device): 1}[x.device] == 1 and x.device != "nonsense"
    assert x.runtime.device in nr.devices() and x.runtime.backend == device.backend
    assert str(nr.device(f"{device.backend}:0")) == device.backend


def test_wgpu_is_an_alias(webgpu):
    assert nr.device("wgpu") == "webgpu" and nr.device("webgpu") == "wgpu:0"


def test_auto_never_takes_a_software_adapter():
    chosen = nr.zeros(1, device="auto")
    assert "software" not in chosen.runtime.describe()["name"]
    assert chosen.device == "cuda" or "cuda" not in nr.devices()


@pytest.mark.parametrize(
    "name", ["gpu", "cuda:x", "cuda:-1", "cpu:1", "cuda:99", "webgpu:99", "", 0]
)
def test_bad_devices(name):
    with pytest.raises(nr.DeviceUnavailableError):
        nr.zeros(1, device=name)


def test_the_default_is_per_thread_and_task(gpu, monkeypatch):
    monkeypatch.delenv("NUMRPY_DEVICE", raising=False)

    async def under(name):
        with nr.device(name):
            await asyncio.sleep(0)
            return nr.add(1, 2).device

    async def both():
        return await asyncio.gather(under("cpu"), under(gpu))

    assert asyncio.run(both()) == ["cpu", gpu]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(nr.default_device).result() == "cpu"
        monkeypatch.setenv("NUMRPY_DEVICE", str(gpu))
        assert pool.submit(nr.default_device).result() == nr.default_device() == gpu


@pytest.mark.parametrize("dtype", values.ALL, ids=str)
def test_round_trip(device, rng, dtype):
    x = values.scattered(rng, 35, dtype).reshape(5, 7)
    tensor = nr.asarray(x, device="cpu").on(device)
    assert tensor.on(device) is tensor is tensor.to_device(device)
    for key in (..., 1, np.s_[1:, ::-2], np.s_[2, 3, ...], np.s_[:0]):
        assert_same_bits(tensor[key].on("cpu"), x[key])
    assert np.asarray(tensor).tobytes() == x.tobytes()


def test_cpu_tensors_share_memory_with_numpy():
    array = np.zeros((4, 4))
    tensor = nr.asarray(array[::-1, 1:], device="cpu")
    tensor[0] += 1
    tensor.numpy()[1, 0], np.asarray(tensor)[2, 0] = 2, 3
    assert array[:, 1].tolist() == [0, 3, 2, 1]
    assert not np.shares_memory(nr.asarray(array, device="cpu", copy=True).numpy(), array)
    with pytest.raises(ValueError, match="copy"):
        nr.asarray(array, dtype=nr.float32, device="cpu", copy=False)
    array.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        nr.asarray(array, device="cpu")[0] = 1


def test_operands_join_the_tensors_device(gpu):
    x = nr.ones(2)
    with nr.device("cpu"):
        for other in (2, [2.0, 2], np.full(2, 2, np.int16), np.float32(2), nr.asarray(2, nr.int16)):
            assert (x + other).device == (other * x).device == gpu
            assert (x + other).tolist() == [3, 3]
        host = nr.ones(2)
    for mix in (
        lambda: x + host,
        lambda: x @ host,
        lambda: nr.exp(x, out=host),
        lambda: x[0] * host,
    ):
        with pytest.raises(nr.DeviceMismatchError, match=r"\.on\("):
            mix()


def test_bound_namespace(device):
    with nr.device("cpu"):
        xp, host = Tensor.on(device), nr.ones((2, 2), nr.float32)
        results = [xp.zeros(2), xp.add(host, 1), xp.sum([1]), xp.asarray(host), xp.ones_like(host)]
        results += [xp.quant.matmul_fp8(a=host, b=host), xp.reshape(host, (4,)), xp.Stream()]
        assert [x.device for x in results] == [device] * len(results)
        assert xp.float32 is nr.float32 and nr.default_device() == "cpu"
        assert not hasattr(xp, "ops")


def test_bound_namespace_moves_quantized_weights(device):
    q = nr.quant.quantize(nr.ones((2, 64), device="cpu"), "nf4")
    y = Tensor.on(device).quant.linear(np.ones(64, np.float32), q)
    assert (y.device, y.tolist()) == (device, [64, 64])


def test_bound_namespace_does_not_move_out(gpu):
    with pytest.raises(nr.DeviceMismatchError):
        Tensor.on(gpu).exp(nr.ones(2), out=nr.ones(2, device="cpu"))


def test_forbid_transfers(gpu):
    x = nr.ones(1)
    with nr.forbid_transfers():
        for implicit in (np.asarray, bool, float, int, complex):
            with pytest.raises(nr.TransferError):
                implicit(x)
        assert x.numpy()[0] == x.item() == x.tolist()[0] == float(x.on("cpu")) == 1
    assert float(x) == 1


def test_memory_stats(device):
    gc.collect()
    before = nr.memory_stats(device)
    x = nr.asarray(np.ones(2**18, np.float32)) + 1
    view = x[5:]
    view.numpy()
    del x
    during = nr.memory_stats(device)
    change = {name: during[name] - before[name] for name in before}
    moved = device != "cpu"
    assert (change["bytes_in_use"], change["launches"]) == (2**20, 1)
    assert (change["bytes_from_host"], change["bytes_to_host"]) == (
        moved * 2**20,
        moved * (2**20 - 20),
    )
    assert change["allocations"] == 1 + moved and during["peak_bytes"] >= during["bytes_in_use"]
    del view
    assert nr.memory_stats(device)["bytes_in_use"] == before["bytes_in_use"]


def test_repr_reads_only_what_it_prints(device):
    x = np.arange(3 * 400 * 500, dtype=np.int32).reshape(3, 400, 500)
    tensor, before = nr.asarray(x), nr.memory_stats(device)["bytes_to_host"]
    text = np.array2string(x, separator=", ", prefix="Tensor(")
    assert repr(tensor) == f"Tensor({text}, shape=(3, 400, 500), dtype=int32, device='{device}')"
    assert nr.memory_stats(device)["bytes_to_host"] - before < 1000


def test_recycled_memory_does_not_disturb_queued_work(device):
    results = [nr.asarray(np.full(1000, i, np.int32)) * 2 for i in range(700)]
    assert [x[-1].item() for x in results[::50]] == list(range(0, 1400, 100))


def test_tensors_that_die_in_a_cycle_leave_the_pool_sound(device):
    with nr.Stream(device) as stream:
        cycle = [nr.ones(1000) + 1, stream]
    cycle += [cycle, cycle[0] * 2]
    del cycle, stream
    gc.collect()
    assert [(nr.ones(1000) * i).max().item() for i in range(4)] == [0, 1, 2, 3]


def test_streams_order_shared_tensors(device):
    size, rounds = (2**26, 20) if device.backend == "cuda" else (2**10, 3)
    first, second = nr.Stream(device), nr.Stream(device)
    x = nr.zeros(size, dtype=nr.int32)
    with first as entered:
        assert entered is first
        for _ in range(rounds):
            x += 1
    with second:
        doubled = x * 2
        for _ in range(rounds):
            lowest = x.min()
    del x  # its memory is the default stream's to reuse, once `second` is done with it
    junk = nr.full(size, -1, dtype=nr.int32)
    assert (lowest.item(), doubled.min().item(), junk.max().item()) == (rounds, 2 * rounds, -1)
    first.wait(second)
    first.wait(nr.Stream("cpu"))
    first.synchronize()
    nr.synchronize(device)


def test_threads(device):
    def work(seed):
        x = nr.full((64, 64), seed, dtype=nr.float32, device=device)
        for _ in range(30):
            x = (x + 1).T
        return (x @ nr.ones_like(x)).mean().item()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == [64 * (seed + 30) for seed in range(16)]
