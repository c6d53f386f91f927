"""Seeded programs of ops, views and writes, run side by side with NumPy.

A program's values have one integer dtype, whose arithmetic wraps, so each step has one right
answer. On WebGPU the narrow ones share a word with their neighbours.
"""

import numpy as np
import pytest

import numrpy as nr
from tests.support.compare import assert_same_bits

STEPS, LIVE = 120, 6
DTYPES = [nr.int32, nr.int8, nr.int16]


def _slices(rng, shape):
    """Of every direction and step, and never empty."""

    def along(size):
        low = int(rng.integers(size // 3 + 1))
        step = int(rng.choice([1, 1, 1, 2, -1, -2]))
        return slice(low, None, step) if step > 0 else slice(size - 1 - low, None, step)

    return tuple(map(along, shape))


def _alike(x, y):
    """The corners of two matrices that have one shape."""
    corner = tuple(slice(min(sizes)) for sizes in zip(x.shape, y.shape, strict=True))
    return x[corner], y[corner]


def _indices(rng, size):
    return rng.integers(-size, size, rng.integers(1, 30), dtype=np.int32)


# A step takes the library, a generator and two matrices, which may share memory. It returns a
# matrix, or writes into its first.


def fresh(xp, rng, x, y):
    return xp.asarray(rng.integers(-99, 99, rng.integers(1, 50, 2), dtype=x.dtype))


def sliced(xp, rng, x, y):
    return x[_slices(rng, x.shape)]


def transposed(xp, rng, x, y):
    return x.T


def reshaped(xp, rng, x, y):
    return xp.reshape(x, x.shape[::-1], copy=True)


def arithmetic(xp, rng, x, y):
    x, y = _alike(x, y)
    return x * y[:1] - x


def chosen(xp, rng, x, y):
    x, y = _alike(x, y)
    return xp.where(x < y, x, y[:, :1])


def reduced(xp, rng, x, y):
    return x - xp.sum(x, axis=int(rng.integers(2)), dtype=x.dtype, keepdims=True)


def scanned(xp, rng, x, y):
    return xp.cumsum(x, axis=int(rng.integers(2)), dtype=x.dtype)


def ordered(xp, rng, x, y):
    return xp.sort(x, axis=int(rng.integers(2)))


def multiplied(xp, rng, x, y):
    depth = min(x.shape[1], y.shape[0])
    return x[:, :depth] @ y[:depth]


def gathered(xp, rng, x, y):
    axis = int(rng.integers(2))
    return xp.take(x, xp.asarray(_indices(rng, x.shape[axis])), axis=axis)


def joined(xp, rng, x, y):
    return xp.concat(_alike(x[:25], y))


def assigned(xp, rng, x, y):
    x, y = _alike(x[_slices(rng, x.shape)], y)
    x[...] = y


def filled(xp, rng, x, y):
    x[_slices(rng, x.shape)] = int(rng.integers(-99, 99))


def updated(xp, rng, x, y):
    x, y = _alike(x, y)
    x += y


def into_out(xp, rng, x, y):
    x, y = _alike(x, y)
    xp.subtract(y[::-1], x, out=x)


def masked(xp, rng, x, y):
    x, y = _alike(x, y)
    x[x < y] = 7


def scattered(xp, rng, x, y):
    x, y = _alike(x, y)
    rows = rng.permutation(x.shape[0]).astype(np.int32)
    x[xp.asarray(rows)] = y.copy() if xp is np else y  # NumPy does not promise to see the overlap


KINDS = [fresh, fresh, sliced, sliced, transposed, reshaped, arithmetic, chosen, reduced]
KINDS += [scanned, ordered, multiplied, gathered, joined]
KINDS += [assigned, filled, updated, into_out, masked, scattered]


def run(xp, seed, kinds=KINDS):
    """Every matrix that the program made, as it is at the end."""
    rng = np.random.default_rng(seed)
    made = [fresh(xp, rng, np.zeros((), DTYPES[seed % len(DTYPES)]), None)]
    for _ in range(STEPS):
        x, y = (made[-1 - rng.integers(min(len(made), LIVE))] for _ in range(2))
        if (result := kinds[rng.integers(len(kinds))](xp, rng, x, y)) is not None:
            made.append(result)
    return made


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.hardware) for seed in range(2, 18))]
)
def test_a_program_agrees_with_numpy(device, seed):
    for got, expected in zip(run(nr, seed), run(np, seed), strict=True):
        assert_same_bits(got, expected)
