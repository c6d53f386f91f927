"""Holding derivatives to central differences, along seeded random directions."""

import numpy as np

import numrpy as nr
from numrpy.core import trees
from tests.support import values

STEP = 1e-5


def is_inexact(x):
    return isinstance(x, nr.Tensor | np.ndarray) and x.dtype in values.FLOATS + values.COMPLEX


def flat_function(function, args, kwargs):
    """`function` from its float arrays to a list of its float results, and those arrays."""
    leaves, structure = trees.flatten((args, kwargs))
    varied = [place for place, x in enumerate(leaves) if is_inexact(x)]
    leaves = [nr.asarray(x) if isinstance(x, np.ndarray) else x for x in leaves]

    def flat(*xs):
        given = dict(zip(varied, xs, strict=True))
        args, kwargs = structure.build(given.get(i, x) for i, x in enumerate(leaves))
        return [y for y in trees.flatten(function(*args, **kwargs))[0] if is_inexact(y)]

    return flat, [leaves[place] for place in varied]


def directions(rng, likes):
    return [nr.asarray(values.moderate(rng, x.shape, x.dtype), device=x.device) for x in likes]


def inner(xs, ys):
    return sum(np.vdot(x.numpy(), y.numpy()).real for x, y in zip(xs, ys, strict=True))


def assert_close(got, expected, tolerance, what):
    for x, y in zip(got, expected, strict=True):
        x, y = np.asarray(x), np.asarray(y)
        assert (x.shape, x.dtype) == (y.shape, y.dtype), what
        assert np.isfinite(y).all(), f"the sample for {what} is outside the function's domain"
        scale = max(np.abs(y).max(initial=0), 1)
        np.testing.assert_allclose(x, y, rtol=0, atol=tolerance * scale, err_msg=what)


def check_first_order(rng, f, xs, what="the first derivative"):
    """Forward mode against differences, and reverse mode as its transpose."""
    vs = directions(rng, xs)
    with nr.forbid_transfers():
        ys, changes = nr.autograd.jvp(f, xs, vs)
        again, pullback = nr.autograd.vjp(f, *xs)
        gradients = pullback(ws := directions(rng, ys))
    for results in (ys, again):
        assert_close(results, f(*xs), 1e-12, "the value")

    def moved(step):
        points = (x.numpy() + step * v.numpy() for x, v in zip(xs, vs, strict=True))
        return [
            y.numpy()
            for y in f(*(nr.asarray(p, device=x.device) for p, x in zip(points, xs, strict=True)))
        ]

    slopes = [(a - b) / (2 * STEP) for a, b in zip(moved(STEP), moved(-STEP), strict=True)]
    assert_close(changes, slopes, 2e-6, what)
    assert [(g.shape, g.dtype) for g in gradients] == [(x.shape, x.dtype) for x in xs]
    size = np.sqrt(inner(changes, changes) * inner(ws, ws))
    assert abs(inner(ws, changes) - inner(gradients, vs)) <= 1e-11 * max(size, 1), what
    return ws


def check_derivatives(rng, f, xs):
    ws = check_first_order(rng, f, xs)

    def gradient(*both):
        return list(nr.autograd.vjp(f, *both[: len(xs)])[1](list(both[len(xs) :])))

    check_first_order(rng, gradient, [*xs, *ws], "the second derivative")


def check_batching(rng, f, xs):
    """`vmap` against a loop: over all the arguments, the last alone, and as in `jacrev`."""
    ys, pullback = nr.autograd.vjp(f, *xs)
    seeds = [directions(rng, ys) for _ in range(2)]
    expected = [nr.stack(gs) for gs in zip(*map(pullback, seeds), strict=True)]
    mapped = nr.autograd.vmap(pullback)([nr.stack(ws) for ws in zip(*seeds, strict=True)])
    assert_close(mapped, expected, 1e-10, "vmap of the pullback")

    examples = [xs, [x * 1.01 for x in xs], [x * 0.98 for x in xs]]
    for axes in {(0,) * len(xs), (None,) * (len(xs) - 1) + (0,)}:
        rows = [
            [x if axis is None else e for x, e, axis in zip(xs, example, axes, strict=True)]
            for example in examples
        ]
        columns = zip(xs, zip(*rows, strict=True), axes, strict=True)
        batch = [x if axis is None else nr.stack(column) for x, column, axis in columns]
        expected = [
            np.stack([y.numpy() for y in ys]) for ys in zip(*(f(*r) for r in rows), strict=True)
        ]
        assert_close(nr.autograd.vmap(f, axes)(*batch), expected, 1e-10, "vmap")
