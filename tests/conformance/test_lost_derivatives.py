"""Ways in which a derivative could get lost on the way: each gives the right one, or raises."""

import gc
import math
import weakref

import numpy as np
import pytest

import numrpy as nr
from numrpy import autograd as ad


@pytest.fixture(autouse=True)
def on_the_cpu():
    with nr.device("cpu"):
        yield


@pytest.mark.parametrize(
    "use",
    [
        lambda x: nr.linspace(x, 1, 3),
        lambda x: nr.arange(x, 3),
        lambda x: nr.pad([1.0], 1, constant_values=x),
        lambda x: nr.pad([1.0], 1, constant_values=(0, x)),
        lambda x: nr.quantile([1.0, 2.0], [x]),
        lambda x: nr.nan_to_num([nr.nan], nan=x),
        lambda x: nr.fft.fftfreq(4, x),
        lambda x: np.i0(x),
        lambda x: np.multiply(x, 2, out=np.zeros(())),
        lambda x: nr.capture(nr.sin, nr.ones(()))(x),
    ],
)
def test_what_would_read_a_tracked_value_as_a_number_refuses_it(use):
    with pytest.raises(RuntimeError, match="cannot follow"):
        ad.vjp(use, 0.5)
    x = nr.asarray(0.5)
    x.requires_grad = True
    with pytest.raises(RuntimeError, match="cannot follow"):
        use(x)
    with ad.no_grad():
        assert use(x).tolist() == use(nr.asarray(0.5)).tolist()


@pytest.mark.parametrize("use", [math.exp, np.asarray, lambda x: nr.capture(lambda: x * 2)()])
def test_a_transform_refuses_implicit_conversions(use):
    with pytest.raises(RuntimeError, match="cannot follow"):
        ad.grad(use)(0.5)
    with pytest.raises(RuntimeError, match="cannot follow"):
        ad.jvp(use, (0.5,), (1.0,))


@pytest.mark.parametrize(
    "look",
    [
        ad.checkpoint(lambda y: y[:1] + 1),
        lambda y: ad.jvp(lambda y: y[:1] + 1, (y,), (nr.ones(2),)),
        ad.grad(lambda y: y[:1].sum()),
    ],
)
def test_a_view_taken_inside_a_transform_does_not_hide_later_writes(look):
    def f(x):
        y = x * 2
        look(y)
        tail = y[1:]
        tail *= 3
        return y.sum()

    value, gradient = ad.value_and_grad(f)(nr.ones(2))
    assert (value.item(), gradient.tolist()) == (8, [2, 6])


def test_a_write_does_not_leave_a_view_from_no_grad_behind():
    def f(x):
        y = x * 2
        with ad.no_grad():
            corner = y[1:][:1]
        y *= 3
        return corner.sum()

    with pytest.raises(RuntimeError, match="detached view"):
        ad.grad(f)(nr.ones(2))


def test_a_checkpoint_refuses_a_variable_that_was_replaced_and_freed():
    def f(x):
        for number in (1.0, 2.0):
            k = nr.asarray(number)
            x = ad.checkpoint(lambda x: nr.sin(x * (k + 1)))(x)  # noqa: B023
        return x

    with pytest.raises(RuntimeError, match="variable k"):
        ad.grad(f)(1.0)


def test_a_checkpoint_may_count_its_calls():
    calls = 0

    @ad.checkpoint
    def f(x):
        nonlocal calls
        calls += 1
        return x * x

    assert (ad.grad(lambda x: f(f(x)))(1.0).item(), calls) == (4, 4)


def doubled(x):
    x *= 2
    return x + 0


def custom(fn, bwd):
    wrapped = ad.custom_vjp(fn)
    wrapped.defvjp(lambda x: (fn(x), None), lambda _, g: (bwd(g),))
    return wrapped


@pytest.mark.parametrize(
    "f",
    [ad.checkpoint(doubled), custom(doubled, lambda g: 2 * g), custom(lambda x: 2 * x, doubled)],
)
def test_a_write_into_what_others_share_is_refused(f):
    with pytest.raises(RuntimeError, match="writes into"):
        ad.grad(lambda x: x * x + f(x * 1))(1.0)


def test_a_hook_that_writes_changes_only_its_own_gradient():
    def f(x, y):
        x.register_hook(lambda g: g.fill(5))
        return x + y

    assert [g.item() for g in ad.grad(f, (0, 1))(1.0, 1.0)] == [5, 1]


def test_forward_mode_refuses_a_rule_that_is_written_in_numpy():
    f = custom(lambda x: 2 * x, lambda g: 2 * g.numpy())
    assert ad.grad(f)(1.0).item() == 2
    with pytest.raises(RuntimeError, match="use reverse mode"):
        ad.jvp(f, (1.0,), (1.0,))


def test_a_transform_frees_its_arguments_without_a_garbage_collection():
    x = nr.ones(3)
    alive = weakref.ref(x)
    gc.disable()
    try:
        ad.grad(lambda p: nr.sum(p[0] * p[0]))([x])
        del x
        assert alive() is None
    finally:
        gc.enable()


def test_many_uses_of_a_narrow_float_add_up():
    gradient = ad.grad(lambda x: nr.stack([x] * 600).sum())(nr.ones((), nr.bfloat16))
    assert (gradient.item(), gradient.dtype) == (600, nr.bfloat16)


@pytest.mark.parametrize(
    "write",
    [
        lambda c: np.copyto(c, 2),
        lambda c: np.add.at(c, [0], 1),
        lambda c: np.add(c, 1, out=c, where=np.ones(2, bool)),
    ],
)
def test_a_write_that_numpy_makes_into_a_tensor_is_seen(write):
    c = nr.ones(2)
    _, pullback = ad.vjp(lambda x: x * c, nr.ones(2))
    write(c)
    with pytest.raises(RuntimeError, match="written since"):
        pullback(nr.ones(2))


def test_a_parameter_that_was_frozen_keeps_its_gradient_and_hooks():
    w = nr.ones(())
    w.requires_grad = True
    w.register_hook(lambda g: g * 10)
    (w * 2).backward()
    w.requires_grad = False
    assert (w.grad.item(), (w * 2).requires_grad) == (20, False)
    w.requires_grad = True
    (w * 3).backward()
    assert w.grad.item() == 50


def test_a_linear_plan_refuses_tracked_input_and_its_write_is_seen():
    plan = nr.quant.LinearPlan(nr.quant.quantize(nr.ones((2, 64)), "nf4"), dtype=nr.float32)
    x, y = nr.ones((1, 64), nr.float32), nr.ones((1, 2), nr.float32)
    with pytest.raises(RuntimeError, match="cannot follow"):
        ad.vjp(plan, x)
    _, pullback = ad.vjp(lambda w: w * y, y + 1)
    plan(x, out=y)
    with pytest.raises(RuntimeError, match="written since"):
        pullback(y)


def test_nanvar_skips_a_nan_in_its_derivatives_too():
    x = nr.asarray([1.0, nr.nan, 2.0, 3.0])
    np.testing.assert_allclose(ad.grad(nr.nanvar)(x), [-2 / 3, 0, 0, 2 / 3])
    np.testing.assert_allclose(ad.hessian(nr.nanvar)(x)[2], [-2 / 9, 0, 4 / 9, -2 / 9])
