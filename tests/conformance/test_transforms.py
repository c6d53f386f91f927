"""The transforms of `autograd`, alone and nested."""

import gc
import itertools

import numpy as np
import pytest

import numrpy as nr
from tests.support.derivatives import check_batching, check_derivatives
from tests.support.narrow import fitted

ad = nr.autograd


def test_nested_arguments_and_extra_results(device):
    def loss(scale, p, *, shift):
        return (p["w"][0] * p["w"][1] * scale).sum() + shift, {"seen": p["w"][0] * 1, "n": 3}

    p = {"w": [nr.asarray([1.0, 2.0]), fitted([3.0, 4.0])], "unused": nr.ones(2), "none": None}
    both = nr.autograd.value_and_grad(loss, (0, 1), has_aux=True)
    (value, aux), (by_scale, by_p) = both(2.0, p, shift=1)
    assert (value.item(), by_scale.item(), aux["n"], aux["seen"].requires_grad) == (23, 11, 3, 0)
    assert [g.tolist() for g in (*by_p["w"], by_p["unused"])] == [[6, 8], [2, 4], [0, 0]]
    assert nr.autograd.grad(loss, 1, True)(2.0, p, shift=1)[0]["none"] is None


def forward(f):
    return lambda x: nr.autograd.jvp(f, (x,), (1.0,))[1]


def reverse(f):
    return lambda x: nr.autograd.vjp(f, x)[1](1.0)[0]


def mapped(f):
    return lambda x: nr.autograd.vmap(f)(nr.stack([x, x * 2]))[0]


def rerun(f):
    return nr.autograd.checkpoint(f)


@pytest.mark.parametrize(
    "order", list(itertools.product([forward, reverse, mapped, rerun, ad.jacrev], repeat=3))
)
def test_transforms_nest_in_any_order(order):
    def f(x):
        return nr.exp(2 * x[None])[0, ...]

    for transform in order:
        f = transform(f)
    count = sum(transform not in (mapped, rerun) for transform in order)
    assert f(nr.asarray(0.5)).item() == pytest.approx(2**count * np.e)


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product([forward, reverse], repeat=2)))
def test_an_inner_derivative_is_not_confused_with_an_outer_one(outer, inner):
    assert outer(lambda x: x * inner(lambda y: x + y)(x))(nr.asarray(3.0)).item() == 1


def test_backward_reaches_through_a_gradient():
    x = nr.asarray(2.0)
    x.requires_grad = True
    ad.grad(lambda x: x**3)(x).backward()
    assert x.grad.item() == 12


def test_no_grad_and_detach_stop_only_what_they_should():
    def f(x):
        with nr.autograd.no_grad():
            constant = ad.grad(lambda y: y * y)(x)
        return x * constant + x.detach() * x

    assert ad.grad(f)(3.0).item() == 9
    assert ad.vmap(ad.grad(f))(nr.asarray([1.0, 2.0])).tolist() == [3, 6]
    assert forward(lambda x: x * x.detach())(3.0).item() == 3


@pytest.mark.parametrize("jacobian", [nr.autograd.jacfwd, nr.autograd.jacrev])
def test_jacobians_have_the_results_axes_first(jacobian, rng):
    a, x = rng.random((2, 3)), rng.random(3)
    found = jacobian(lambda a, x: {"y": a @ x, "s": x.sum()}, (0, 1))(a, x)
    np.testing.assert_allclose(found["y"][0].numpy(), np.eye(2)[:, :, None] * x)
    np.testing.assert_allclose(found["y"][1].numpy(), a)
    assert (found["s"][0].shape, found["s"][1].tolist()) == ((2, 3), [1, 1, 1])


@pytest.mark.wide
def test_hessian_and_hvp_agree_with_the_formula(device, rng):
    a, x, v = rng.random((4, 4)), rng.random(4), rng.random(4)

    def quadratic(x):
        return x @ a @ x

    np.testing.assert_allclose(nr.autograd.hessian(quadratic)(x).numpy(), a + a.T)
    np.testing.assert_allclose(nr.autograd.hvp(quadratic, (x,), (v,)).numpy(), (a + a.T) @ v)


def test_vmap_takes_axes_and_runs_once_for_the_batch(rng):
    x, w = rng.random((3, 50)), rng.random((3, 2))
    before = nr.memory_stats("cpu")["launches"]
    f = ad.vmap(
        lambda p: (nr.tanh(p["x"] @ p["w"]), p["w"], 1.0), ({"x": 1, "w": None},), (-1, None, 0)
    )
    y, same, ones = f({"x": x, "w": nr.asarray(w)})
    assert nr.memory_stats("cpu")["launches"] - before <= 4
    np.testing.assert_allclose(y.numpy(), np.tanh(x.T @ w).T)
    assert (same.shape, ones.tolist()) == ((3, 2), [1] * 50)
    assert ad.vmap(nr.sort)(nr.zeros((0, 3))).shape == (0, 3)


def test_vmap_maps_indices_too(rng):
    x, rows, columns = (
        rng.random((4, 3, 5)),
        rng.integers(-3, 3, (4, 2)),
        rng.integers(0, 5, (4, 2)),
    )

    def f(x, rows, columns):
        y = nr.zeros((3, 5))
        y[rows, columns] = x[0, :2]
        return x[rows], x[:, columns], x[rows, columns], y, nr.argmax(x)

    for axes in itertools.product([0, None], [0, None], [0]):
        given = [
            nr.asarray(a if axis == 0 else a[0])
            for a, axis in zip((x, rows, columns), axes, strict=True)
        ]
        rows_of = [
            f(*(a[i] if axis == 0 else a for a, axis in zip(given, axes, strict=True)))
            for i in range(4)
        ]
        for got, each in zip(ad.vmap(f, axes)(*given), zip(*rows_of, strict=True), strict=True):
            assert got.tolist() == nr.stack(each).tolist()


@nr.autograd.custom_vjp
def scaled(x, p):
    return {"y": x * p["gain"]}


# Ten times the true gradient, so that a test can tell that the rule was used.
scaled.defvjp(
    lambda x, p: (scaled(x, p), (p["gain"], x)),
    lambda saved, g: (10 * g["y"] * saved[0], {"gain": (10 * g["y"] * saved[1]).sum()}),
)


def test_a_custom_rule_is_used_in_every_nesting():
    def f(x, gain):
        return scaled(x, p={"gain": gain})["y"].sum()

    x, gain = nr.asarray([[1.0, 2.0], [3.0, 4.0]]), nr.asarray(2.0)
    assert f(x, gain).item() == 20
    assert ad.grad(f, 1)(x, gain).item() == 100
    assert forward(lambda gain: f(x, gain))(gain).item() == 100
    assert ad.vmap(ad.grad(f, 1), (0, None))(x, gain).tolist() == [30, 70]
    assert ad.grad(lambda gain: ad.vmap(f, (0, None))(x, gain).sum())(gain).item() == 100
    assert ad.grad(lambda x: ad.grad(f, 1)(x, gain))(x).tolist() == [[10, 10], [10, 10]]


def test_a_custom_rule_takes_static_arguments():
    apply = ad.custom_vjp(lambda f, x: f(x), nondiff_argnums=(0,))
    apply.defvjp(lambda f, x: (f(x), None), lambda f, _, g: (f(g),))
    assert ad.grad(lambda x: apply(lambda v: v * 7, x))(1.0).item() == 7


def layers(x, weights):
    for w in weights:
        x = nr.tanh(x * w)
    return x


def test_a_checkpoint_cuts_memory_threefold_and_changes_no_gradient(device):
    x = nr.full((256, 256), 0.5, dtype=nr.float32)
    weights = [nr.full(256, 1.2, dtype=nr.float32) for _ in range(64)]
    stats = x.runtime.stats

    def run(segment):
        def loss(weights):
            y = x
            for start in range(0, 64, 8):
                y = segment(y, weights[start : start + 8])
            return y.sum()

        gc.collect()
        start = stats.peak_bytes = stats.bytes_in_use
        return [g.tolist() for g in ad.grad(loss)(weights)], stats.peak_bytes - start

    (plain, most), (again, least) = run(layers), run(ad.checkpoint(layers))
    assert plain == again
    assert 3 * least <= most


def test_a_checkpoint_repeats_its_draws_and_follows_its_closure(device):
    def gradient(wrap):
        rng, w = nr.random.default_rng(5), nr.ones(64, dtype=nr.float32)
        w.requires_grad = True
        y = wrap(lambda x: nr.nn.dropout(x * w, rng=rng) * w)(nr.ones(64, dtype=nr.float32))
        y.sum().backward()
        return y.tolist(), w.grad.tolist(), rng.random(2, dtype=nr.float32).tolist()

    assert gradient(ad.checkpoint) == gradient(lambda f: f)


@pytest.mark.parametrize("kind", ["tracked", "constant", "number"])
def test_a_checkpoint_whose_closure_has_moved_on_is_refused(kind):
    def loss(x):
        y, factors = x, {"tracked": [x * 2, x * 3], "constant": [nr.ones(()), nr.zeros(())]}
        loss.kept = factors
        for w in factors.get(kind, [2.0, 3.0]):
            y = ad.checkpoint(lambda y: nr.sin(y * w))(y)  # noqa: B023
        return y

    with pytest.raises(RuntimeError, match="did not repeat itself"):
        ad.grad(loss)(1.0)


@pytest.mark.wide
@pytest.mark.hardware
@pytest.mark.parametrize("last", [nr.positive, nr.sum, nr.mean, nr.var, nr.max])
def test_fused_functions_differentiate_and_map(device, rng, last):
    fused = nr.fuse(lambda x, y: last(nr.tanh(x * y + 0.5) / (x**2 + 1)))
    xs = [nr.asarray(rng.random(shape)) for shape in [(2, 3), (3,)]]
    check_derivatives(rng, lambda *xs: [fused(*xs)], xs)
    check_batching(rng, lambda *xs: [fused(*xs)], xs)


def test_the_gradient_of_a_fused_function_is_one_kernel(device):
    x = nr.ones(1 << 17, dtype=nr.float32)
    _, pullback = ad.vjp(nr.fuse(lambda x: nr.sin(x * x) * x), x)
    before = nr.memory_stats(device)["launches"]
    (g,) = pullback(x)
    assert nr.memory_stats(device)["launches"] - before == 1
    assert g[0].item() == pytest.approx(2 * np.cos(1) + np.sin(1))


def closes_over(x):
    f = ad.custom_vjp(lambda y: x * y)
    f.defvjp(lambda y: (x * y, None), lambda _, g: (g,))
    return f(x)


def wrong_shape(x):
    f = ad.custom_vjp(nr.sum)
    f.defvjp(lambda *args: (args[0].sum(), None), lambda _, g: (g,))
    return f(x)


ONES = np.ones(2)
MISTAKES = {
    r"one 0-d tensor, not shape \(2,\)": lambda: ad.grad(nr.sin)(ONES),
    "a real float, not complex128": lambda: ad.grad(lambda x: x * 1j)(1.0),
    "no derivative with respect to int64": lambda: ad.grad(nr.sum)(np.arange(2)),
    "argnums=1 must name": lambda: ad.grad(nr.sum, 1)(ONES),
    "must return a pair": lambda: ad.grad(nr.sum, has_aux=True)(ONES),
    "tuples with an item for each": lambda: ad.jvp(nr.sin, ONES, ONES),
    r"a tangent has shape \(\)": lambda: ad.jvp(nr.sin, (ONES,), (1.0,)),
    "cannot write into an argument of grad": lambda: ad.grad(lambda x: x.__iadd__(1))(1.0),
    r"sizes \[2, 3\]": lambda: ad.vmap(nr.add)(ONES, np.ones(3)),
    "does not match": lambda: ad.vmap(nr.add, (0,))(ONES, ONES),
    "differs between the examples": lambda: ad.vmap(lambda x: x if x > 0 else -x)(ONES),
    "so it needs an axis": lambda: ad.vmap(nr.sin, out_axes=None)(ONES),
    "two directions": lambda: ad.jacfwd(nr.sin)(1j),
    "call its defvjp": lambda: ad.grad(ad.custom_vjp(lambda x: x))(1.0),
    "not one of its arguments": lambda: ad.grad(closes_over)(1.0),
    "bwd of": lambda: ad.grad(wrong_shape)(ONES),
    "inside a transform": lambda: ad.grad(lambda x: x.backward())(1.0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises(nr.NumrpyError, match=message):
        MISTAKES[message]()
