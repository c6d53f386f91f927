"""A graph replays what its function did."""

import gc
import threading

import numpy as np
import pytest

import numrpy as nr
from tests.support.compare import assert_same_bits


def floats(rng, *shape):
    return nr.asarray(rng.standard_normal(shape, np.float32))


def test_a_replay_equals_the_call(device, rng):
    dense, packed = floats(rng, 64, 64), nr.quant.quantize(floats(rng, 48, 64), "nf4")

    def layer(x, extra):
        hidden = nr.tanh(x @ dense + extra["bias"])
        return {"y": nr.quant.linear(hidden, packed), "total": [hidden.sum()], "x": x.T}

    graph = nr.capture(layer, floats(rng, 3, 64), {"bias": floats(rng, 64)})
    assert isinstance(graph, nr.Graph)
    calls = [(floats(rng, 64, 3).T, {"bias": floats(rng, 64)}) for _ in range(3)]
    for args, got in [(args, graph(*args)) for args in calls]:  # results outlive later replays
        expected = layer(nr.copy(args[0]), args[1])
        for name in ("y", "x"):
            assert_same_bits(got[name], expected[name].numpy())
        assert got["total"][0].item() == expected["total"][0].item()


def test_inputs_and_outputs_are_fixed_buffers(device):
    x = nr.ones(3)
    graph = nr.capture(lambda x: x * 2, x)
    (own,), out = graph.inputs, graph.outputs
    assert out.tolist() == [2] * 3
    own[...] = 5
    graph.replay()
    assert (graph.outputs is out, out.tolist(), x.tolist()) == (True, [10] * 3, [1] * 3)


def test_state_advances_once_for_the_capture_and_once_for_each_replay(device):
    cache, position = nr.zeros(5, dtype=nr.int32), nr.zeros(1, dtype=nr.int32)

    def step():
        start = nr.asarray([10], dtype=nr.int32)  # a host constant, which each replay writes into
        start += position
        cache[position] = start
        position[...] += 1

    graph = nr.capture(step)
    graph.replay()
    assert graph() is None
    assert cache.tolist() == [10, 11, 12, 0, 0]


def test_its_python_does_not_run_again_on_a_gpu(device):
    calls = []
    graph = nr.capture(lambda x: calls.append(1) or x + 1, nr.ones(2))
    before = len(calls)
    graph.replay()
    assert (len(calls) == before) == nr.supports_capture(device) == (device != "cpu")


def test_the_device_is_found_without_arguments_or_results(gpu):
    total = nr.zeros(2)
    with nr.device("cpu"):
        graph = nr.capture(lambda: total.__iadd__(1) is None)
        graph.replay()
    assert total.tolist() == [2, 2]


def test_it_keeps_its_buffers_and_then_gives_them_back(device):
    gc.collect()
    before = nr.memory_stats(device)["bytes_in_use"]
    held = [nr.full(1 << 16, 3.0, dtype=nr.float32)]

    def chain(x, held=held):
        for _ in range(20):
            x = x + held[0]
        return x

    graph = nr.capture(chain, nr.zeros(1 << 16, dtype=nr.float32))
    if device != "cpu":
        held.clear()
    assert nr.memory_stats(device)["bytes_in_use"] - before <= 6 << 18  # temporaries share
    others = [nr.full(1 << 16, -1.0, dtype=nr.float32) for _ in range(8)]
    graph.replay()
    assert set(graph.outputs.tolist()) == {60}
    assert all(x.max().item() == -1 for x in others)
    held.clear()
    del graph, others
    gc.collect()
    assert nr.memory_stats(device)["bytes_in_use"] == before


def test_arguments_may_be_its_own_inputs_swapped(device):
    graph = nr.capture(lambda a, b: a - b, nr.full(1, 5.0), nr.full(1, 2.0))
    assert graph(*graph.inputs[::-1]).tolist() == [-3]


def test_graphs_and_streams_nest(device):
    inner = nr.capture(lambda x: x + 1, nr.zeros(2))

    def outer(x):
        with nr.Stream(device) as stream:
            y = inner(x * 2)
        stream.synchronize()
        nr.synchronize(device)
        return nr.fuse(lambda y: y * y + 1)(y)

    graph = nr.capture(outer, nr.zeros(2))
    with nr.Stream(device):
        result = graph(nr.asarray([1.0, 2.0]))
    assert result.tolist() == [10, 26]


def test_a_bad_index_in_a_replay_is_reported(device):
    graph = nr.capture(nr.take, nr.arange(3), nr.asarray([1]))
    nr.synchronize(device)
    with pytest.raises(IndexError, match="7"):
        graph(nr.arange(3), nr.asarray([7])).tolist()
    assert graph(nr.arange(3), nr.asarray([2])).tolist() == [2]


@pytest.mark.parametrize(
    "reads", [lambda x: x.sum().item(), lambda x: x if x[0] > 0 else -x, nr.nonzero, repr]
)
@pytest.mark.parametrize("first_call", [True, False])
def test_a_host_read_is_refused_and_the_device_goes_on(device, reads, first_call):
    calls = []

    def function(x):
        if first_call or calls:
            reads(x + 1)
        calls.append(1)

    with pytest.raises(nr.TransferError, match="capture: the function reads"):
        nr.capture(function, nr.ones(3)).replay()
    assert nr.capture(lambda x: x + 1, nr.ones(2))(nr.ones(2)).tolist() == [2, 2]


def test_changed_arguments_and_results_are_refused(device):
    graph = nr.capture(lambda x, n: x * n, nr.ones(3), 2)
    for args, error, text in [
        ((nr.ones(4), 2), nr.ShapeError, r"had shape \(3,\) and now has \(4,\)"),
        ((nr.ones(3, dtype=nr.int8), 2), nr.UnsupportedDTypeError, "is now int8"),
        ((nr.ones(3), 3), ValueError, "was 2 and is now 3"),
        ((nr.ones(3),), ValueError, r"nested like \(\*, \*\)"),
    ]:
        with pytest.raises(error, match=text):
            graph(*args)
    sizes = iter(range(1, 4))
    with pytest.raises(nr.ShapeError, match="a result had shape"):
        nr.capture(lambda x: x[: next(sizes)] + 1, nr.ones(3)).replay()
    assert graph(np.full(3, 4, nr.ones(3).dtype), 2).tolist() == [8] * 3


def test_another_thread_works_on_during_a_capture(gpu):
    results = []

    def function(x):
        thread = threading.Thread(
            target=lambda: results.append((nr.ones(2, device=gpu) * 3).tolist())
        )
        thread.start()
        thread.join()
        return x + 1

    graph = nr.capture(function, nr.ones(2))
    assert (results, graph(nr.zeros(2)).tolist()) == ([[3, 3]] * 2, [1, 1])


def test_indices_and_masks_from_the_host_are_constants(device):
    def function(x):
        y = x[[2, 0]]
        y[np.array([False, True])] += x[[True, False, False]]
        return y

    graph = nr.capture(function, nr.zeros(3, dtype=nr.float32))
    assert graph(nr.asarray([1, 2, 3], dtype=nr.float32)).tolist() == [3, 2]


def test_a_captured_function_may_itself_capture(device):
    zeros = nr.zeros(3, dtype=nr.float32)
    graph = nr.capture(lambda x: nr.capture(lambda y: y + 1, zeros)(x) * 2, zeros)
    assert graph(zeros + 4).tolist() == [10] * 3
