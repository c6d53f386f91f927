"""`requires_grad`, `backward`, hooks, and writes into tracked tensors."""

import copy
import gc
import pickle

import numpy as np
import pytest

import numrpy as nr
from numrpy.autograd import no_grad
from tests.support.derivatives import check_batching, check_derivatives


def tracked(values, dtype=nr.float32):
    x = nr.asarray(values, dtype=dtype)
    x.requires_grad = True
    return x


def test_gradients_accumulate_and_parameters_update_in_place(device):
    w, x = tracked([1, 2]), nr.asarray([3, 4], dtype=nr.float32)
    assert (w.grad, w.requires_grad, x.requires_grad, (w * x).requires_grad) == (None, 1, 0, 1)
    for total in ([3, 4], [6, 8]):
        (w * x).sum().backward()
        assert w.grad.tolist() == total
    memory = w.detach()
    with no_grad():
        w -= 0.5 * w.grad
        w[0] = 7
    w.grad = None
    assert (memory.tolist(), w.requires_grad, w.grad) == ([7, -2], True, None)
    w.requires_grad = False
    assert not (w * 2).requires_grad


def test_no_two_gradients_share_memory_with_each_other_or_the_seed(device):
    a, b, seed = tracked([1, 2]), tracked([3, 4]), nr.ones(2, dtype=nr.float32)
    for _ in range(2):
        (a + b).backward(seed)
    assert (a.grad.tolist(), b.grad.tolist(), seed.tolist()) == ([2, 2], [2, 2], [1, 1])


def test_a_gradient_has_its_tensors_dtype_and_device(gpu):
    w = nr.asarray([1, 2], dtype=nr.bfloat16, device="cpu")
    w.requires_grad = True
    (w.on(gpu) * nr.asarray([[3.0], [0.5]], dtype=nr.float32)).sum().backward()
    assert (w.grad.tolist(), w.grad.dtype, w.grad.device) == ([3.5, 3.5], nr.bfloat16, "cpu")


def test_complex_gradients_follow_pytorch():
    z = tracked([3 + 4j], nr.complex128)
    (nr.abs(z) ** 2 + (z * (1 + 2j)).real).sum().backward()
    np.testing.assert_allclose(z.grad.numpy(), [6 + 8j + (1 - 2j)])


def test_hooks_fire_once_as_soon_as_each_gradient_is_complete():
    first, second, events = tracked([1.0]), tracked([2.0]), []
    hidden = first * 3
    first.register_hook(lambda g: events.append(("first", g.item())))
    second.register_hook(lambda g: events.append(("second", g.item())))
    hidden.register_hook(lambda g: events.append(("hidden", g.item())) or g * 10)
    second.register_hook(lambda g: g * 0).remove()
    (hidden[::-1] * second + hidden * second).sum().backward()
    assert events == [("second", 6), ("hidden", 4), ("first", 120)]
    assert (first.grad.item(), second.grad.item()) == (120, 6)


def test_saved_tensors_are_freed_as_the_pass_goes(device):
    x = tracked(np.ones(1 << 16))
    gc.collect()
    start, seen = nr.memory_stats(device)["bytes_in_use"], []
    y = x
    for _ in range(20):
        y = y * y
        y.register_hook(lambda g: seen.append(nr.memory_stats(device)["bytes_in_use"] - start))
    loss = y.sum()
    loss.backward()
    assert seen[0] >= 19 * x.nbytes > 5 * x.nbytes >= seen[-1]
    with pytest.raises(RuntimeError, match="retain_graph=True"):
        loss.backward()


def test_a_retained_graph_can_be_walked_again():
    x = tracked([3.0])
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.item() == 12


def test_a_deep_graph_neither_overflows_nor_crashes_when_dropped():
    x = tracked([1.0], nr.float64)
    for is_walked in (True, False):
        y = x
        for _ in range(100_000):
            y = y + 1
        if is_walked:
            y.backward()
        del y
    assert x.grad.item() == 1


def fill_a_buffer(x):
    buffer = nr.zeros((3, 4))
    buffer[0] = x[0]
    for row in (1, 2):
        buffer[row] = nr.sin(buffer[row - 1]) * x[row]
    return buffer


def write_through_views(x):
    y = x * 2
    row, column = y[1], y.T[2]
    before = y * y
    row *= x[0]
    column[::-1] += nr.exp(x[:, 0])
    nr.multiply(x[2, :2], 3, out=y[0, 1:3])
    return before + y + row + column[:, None]


def write_at_indices(x):
    y = nr.copy(x)
    y[[0, 2, 0], [1, 1, 1]] = x[1, :3] ** 2
    y[nr.eye(3, 4) > 0] = 0.5
    nr.put(y.T, [5, 5, -1], x[2, 1:])
    nr.put_along_axis(z := nr.ones((3, 4)), nr.asarray([[1], [0], [3]]), x[:, :1], 1)
    return y * z


def total_in_place(x):
    total = nr.zeros(())
    for row in x:
        total += (row * row).sum()
    return total


def many_views(x):
    z = nr.complex(x, x * x)
    spread = nr.broadcast_to(x[:, ::-2], (2, 3, 2))
    windows = nr.sliding_window_view(x.ravel(), 5)[::2]
    return [z.imag[1] * z.real.T[:, 2], spread[1, ::2] ** 2, windows**2, x[[0, 0], ::2, None][:, 1]]


@pytest.mark.wide
@pytest.mark.hardware
@pytest.mark.parametrize(
    "function", [fill_a_buffer, write_through_views, write_at_indices, total_in_place, many_views]
)
@pytest.mark.parametrize(
    "layout", [lambda x: x, lambda x: x.T.copy().T, lambda x: x.repeat(2, 1)[:, ::2]]
)
def test_writes_and_views_differentiate_and_map(device, rng, function, layout):
    def flat(x):
        result = function(x)
        return result if isinstance(result, list) else [result]

    xs = [layout(nr.asarray(rng.random((3, 4))))]
    check_derivatives(rng, flat, xs)
    check_batching(rng, flat, xs)


def test_a_write_into_what_the_pass_needs_is_refused(device):
    x = tracked([1, 2])
    graph = nr.capture(lambda c: c + 1, nr.ones(2, dtype=nr.float32))
    for constant, write in [
        (c := nr.ones(2, dtype=nr.float32), lambda: c[1:].fill(5)),
        (d := nr.ones(2, dtype=nr.float32), lambda: d.put([0], 5)),
        (graph.outputs, graph.replay),
    ]:
        y = (x * constant).sum()
        write()
        with pytest.raises(RuntimeError, match=r"multiply needs a tensor of shape \(2,\)"):
            y.backward()
    y = (x * x).sum()
    with no_grad():
        x += 1
    with pytest.raises(RuntimeError, match="has been written since"):
        y.backward()


def test_writes_that_cannot_be_followed_are_refused(device):
    x = tracked([1, 2])
    with pytest.raises(RuntimeError, match=r"requires_grad, or a view of one.*no_grad"):
        x[:1] += 1
    shared = nr.zeros(2, dtype=nr.float32)
    other = shared[::-1]
    with pytest.raises(RuntimeError, match="other tensors or arrays share"):
        shared[0] = x[0]
    y = x * 2
    detached = y.detach()
    with pytest.raises(RuntimeError, match="a detached view of it is alive"):
        y += 1
    assert (other.tolist(), detached.tolist(), x.tolist()) == ([0, 0], [2, 4], [1, 2])


def test_a_write_into_a_numpy_array_is_refused_and_one_into_a_list_is_not():
    array, x = np.zeros(2), tracked([1, 2])
    for target in (nr.asarray(array), nr.asarray(array[::-1])):
        with pytest.raises(RuntimeError, match="arrays share"):
            target[0] = x[0]
    own = nr.zeros(2)
    exposed = own.numpy()
    with pytest.raises(RuntimeError, match="arrays share"):
        own += x
    for write in (lambda t: t.__iadd__(x), lambda t: t.__setitem__(0, x[0])):
        write(target := nr.asarray([0.0, 0.0]))
        assert target.requires_grad
    assert array.tolist() == exposed.tolist() == [0, 0]


MISTAKES = {
    "no derivative with respect to int64": lambda: tracked([1], nr.int64),
    "not one real number": lambda: (tracked([1, 2]) * 2).backward(),
    r"has shape \(3,\); it must be \(2,\)": lambda: (tracked([1, 2]) * 2).backward(nr.ones(3)),
    "not computed from one that requires_grad": lambda: nr.ones(1).backward(),
    "astype has no derivative in float8_e4m3fn": lambda: tracked([1]).astype(nr.float8_e4m3fn),
    "a view of float16 as bfloat16": lambda: tracked([1], nr.float16).view(nr.bfloat16),
    "repeats its elements": lambda: setattr(nr.broadcast_to(nr.ones(1), (2,)), "requires_grad", 1),
    "only on a tensor that was not computed": lambda: setattr(-tracked([1]), "requires_grad", 0),
    "set requires_grad first": lambda: nr.ones(1).register_hook(print),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises(nr.NumrpyError, match=message):
        MISTAKES[message]()


@pytest.mark.parametrize(
    ("function", "at", "slope"),
    [
        (nr.abs, [0, -2], [0, -1]),
        (lambda x: x**0 + x**2, [0], [0]),
        (lambda x: nr.hypot(x, 0.0), [0], [0]),
        (nr.prod, [0, 2, 3], [6, 0, 0]),
        (nr.prod, [0, 0, 3], [0, 0, 0]),
        (nr.cumprod, [2, 0, 3], [1, 8, 0]),
        (nr.max, [1, 5, 5], [0, 0.5, 0.5]),
        (nr.std, [4, 4], [0, 0]),
        (lambda x: nr.maximum(x, 0), [-1, 0, 1], [0, 0.5, 1]),
        (lambda x: nr.clip(x, 0, 1), [-1, 0, 1, 2], [0, 1, 1, 0]),
        (nr.tanh, [20, -1e4], [4 * np.exp(-40), 0]),
        (lambda x: nr.logaddexp(x, -nr.inf), [-nr.inf, 0, nr.inf], [0.5, 1, 1]),
        (lambda x: nr.scatter_reduce(x[:1], 0, [0, 0], x[1:], "prod"), [2, 0, 3], [0, 6, 0]),
        (lambda x: x[:0], [1], [0]),
    ],
)
def test_corners_have_their_stated_slopes(function, at, slope):
    found = nr.autograd.grad(lambda x: function(x).sum())(nr.asarray(at, dtype=nr.float64))
    np.testing.assert_allclose(found.numpy(), slope, rtol=1e-12)


def test_a_training_step_can_be_captured(device):
    w = tracked([1, 2])

    def step(x):
        loss = ((w - x) * (w - x)).sum()
        loss.backward()
        with no_grad():
            w[...] -= 0.25 * w.grad
        w.grad = None
        return loss

    graph = nr.capture(step, nr.zeros(2, dtype=nr.float32))
    graph.replay()
    assert (graph.outputs.item(), w.tolist()) == (1.25, [0.25, 0.5])


def test_a_parameter_can_be_copied_saved_and_printed(device, tmp_path):
    w = tracked([1, 2])
    twin = copy.deepcopy({"w": w})["w"]
    (twin * 3).sum().backward()
    assert (twin.grad.tolist(), w.grad) == ([3, 3], None)
    for name in ("w.npy", "w.safetensors"):
        nr.save(tmp_path / name, w if name == "w.npy" else {"w": w})
    stored = [nr.load(tmp_path / "w.npy"), nr.load(tmp_path / "w.safetensors")["w"]]
    for x in (*stored, pickle.loads(pickle.dumps(w)), np.asarray(w)):
        assert x.tolist() == [1, 2]
    assert repr(w) == repr(w.detach())


@pytest.mark.parametrize("decorate", [no_grad, no_grad()])
def test_no_grad_decorates(decorate):
    x = nr.ones(2)
    x.requires_grad = True
    assert not decorate(nr.square)(x).requires_grad and nr.square(x).requires_grad
