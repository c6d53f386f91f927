"""Casts between all 17 dtypes, bit for bit, against exact rational arithmetic."""

import bisect
import math
from fractions import Fraction
from functools import cache

import ml_dtypes
import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import assert_same_bits
from tests.support.narrow import held
from tests.support.values import ALL, COMPLEX, FLOATS, FP8, INTEGERS, NARROW, REAL, to_dtype


@cache
def ladder(dtype):
    """A narrow float's finite magnitudes, indexed by their bits, and one past its range."""
    rungs = to_dtype(values.every_value(dtype)[: 1 << 8 * dtype.itemsize - 1], np.float64)
    rungs = rungs[np.isfinite(rungs)].tolist()
    return [*rungs, 2 * rungs[-1] - rungs[-2]]


def round_to_narrow(number, dtype, saturate):
    if number != number:
        return math.nan
    rungs, size = ladder(dtype), abs(number)
    index = min(bisect.bisect_left(rungs, size), len(rungs) - 1)
    if size < rungs[index]:
        middle = (Fraction(rungs[index - 1]) + Fraction(rungs[index])) / 2
        index -= size < middle or (size == middle and index % 2 == 1)
    overflow = rungs[-2] if saturate else math.inf
    return math.copysign(overflow if index == len(rungs) - 1 else rungs[index], number)


def to_integer(number, dtype, saturate):
    info = np.iinfo(dtype)
    if isinstance(number, float) or saturate:
        return 0 if number != number else int(min(max(number, info.min), info.max))
    return (number - info.min) % (1 << info.bits) + info.min


def oracle(x, dtype, saturate=False):
    if dtype in NARROW or dtype in INTEGERS:
        numbers = (to_dtype(x, np.float64) if x.dtype in FLOATS else x).tolist()
        convert = round_to_narrow if dtype in NARROW else to_integer
        exact = [convert(number, dtype, saturate) for number in numbers]
        return to_dtype(np.array(exact, np.float64 if dtype in NARROW else dtype), dtype)
    result = to_dtype(to_dtype(x, np.float32) if x.dtype in NARROW else x, dtype)
    if saturate and dtype != nr.bool:
        parts = result.view(result.real.dtype)
        np.clip(parts, np.finfo(dtype).min, np.finfo(dtype).max, out=parts)
    return result


def near_ties(rng, source):
    """Values of `source` on, just below and just above the ties of every narrower float."""
    exponents = (-150, 130) if source in FLOATS else (0, 8 * source.itemsize - 1)
    numbers = []
    for precision in (3, 4, 8, 11, 24, 53):
        for exponent in [
            *rng.integers(*exponents, 40).tolist(),
            *rng.integers(-26, 17, 40).tolist(),
        ]:
            odd = 2 * int(rng.integers(1 << precision - 1, 1 << precision)) + 1
            numbers.append(odd * Fraction(2) ** (exponent - precision))
    if source in INTEGERS:
        info = np.iinfo(source)
        near = [sign * (int(n) + step) for n in numbers for step in (-1, 0, 1) for sign in (1, -1)]
        return np.array([n for n in near if info.min <= n <= info.max], source)
    ties = to_dtype(
        [float(n) for n in numbers] + [2.0**n for n in (7, 8, 15, 16, 31, 32, 63, 64)], source
    )
    near = values.quietly(lambda: [ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    return np.concatenate([*near, *(-each for each in near)])


def data(rng, source):
    if source in FP8:
        return values.every_value(source)
    parts = [values.edges(source), values.scattered(rng, 600, source)]
    if source in INTEGERS or source in (nr.float32, nr.float64):
        parts.append(near_ties(rng, source))
    return np.concatenate(parts)


@pytest.mark.parametrize("source", ALL, ids=str)
def test_every_pair(device, rng, source):
    tensor = nr.asarray(x := data(rng, source))
    for target in held([nr.bool, *COMPLEX] if source in COMPLEX else ALL):
        assert_same_bits(nr.astype(tensor, target), oracle(x, target))


@pytest.mark.parametrize(
    "source", [nr.int16, nr.uint64, nr.float16, nr.float32, nr.float64], ids=str
)
def test_saturating(device, rng, source):
    tensor = nr.asarray(x := data(rng, source))
    for target in held([*FLOATS, nr.int8, nr.uint8, nr.int64, nr.complex64]):
        assert_same_bits(nr.astype(tensor, target, saturate=True), oracle(x, target, saturate=True))


@pytest.mark.parametrize("source", [nr.float16, nr.bfloat16], ids=str)
def test_every_16_bit_value(device, source):
    x = values.every_value(source)
    single = to_dtype(x, np.float32)
    for target in [*NARROW, nr.float32]:
        assert_same_bits(nr.astype(x, target), to_dtype(single, target))


@pytest.mark.parametrize("target", [*FP8, nr.bfloat16], ids=str)
def test_float32_gives_the_bytes_of_ml_dtypes(device, rng, target):
    x = np.concatenate([data(rng, nr.float32), np.float32([np.nan, -np.nan])])
    assert nr.astype(x, target).numpy().tobytes() == to_dtype(x, target).tobytes()


def test_fp8_overflow(device):
    x = nr.asarray([300, 464, 465, 1e4, -np.inf, np.nan], dtype=nr.float32)
    np.testing.assert_array_equal(x.astype(nr.float8_e4m3fn).tolist(), [288, 448] + [np.nan] * 4)
    clamped = x.astype(nr.float8_e4m3fn, saturate=True).tolist()
    np.testing.assert_array_equal(clamped, [288, 448, 448, 448, -448, np.nan])


def test_scalars_and_lists_round_once(device):
    number = 1 + 2**-8 + 2**-40  # float32 would round it to a tie, and the tie down
    expected = [1 + float(ml_dtypes.finfo(nr.bfloat16).eps)]
    assert nr.asarray([number], dtype=nr.bfloat16).tolist() == expected
    assert nr.full(1, number, dtype=nr.bfloat16).tolist() == expected
    assert (nr.zeros(1, dtype=nr.bfloat16) + number).tolist() == expected


def test_complex_to_real_is_refused(device):
    for target in held(REAL[1:]):
        with pytest.raises(nr.UnsupportedDTypeError, match="imaginary"):
            nr.ones(2, dtype=nr.complex64).astype(target)
    with pytest.raises(nr.UnsupportedDTypeError, match="imaginary"):
        nr.ones(2)[0] = 1j


def test_copy_argument(device):
    x = nr.ones(3, dtype=nr.float32)
    assert x.astype(nr.float32, copy=False) is x
    assert not nr.shares_memory(x.astype(nr.float32), x)


@pytest.mark.parametrize("dtype", [nr.float32, nr.float64], ids=str)
@pytest.mark.parametrize("name", ["round", "trunc", "floor", "ceil"])
def test_rounding_to_whole_numbers_in_every_binade(device, name, dtype):
    near = 2.0 ** np.arange(-3, 66)[:, None] + np.arange(-3, 3, 0.25)
    x = np.concatenate([near, -near]).astype(dtype)
    x = np.stack(
        [x, *(np.nextafter(x, np.where(x == 0, 0, end).astype(dtype)) for end in (-1e30, 1e30))]
    )
    assert_same_bits(getattr(nr, name)(x), getattr(np, name)(x))
