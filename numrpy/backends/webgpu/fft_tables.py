"""How a length splits into passes and stages, and the tables of roots of unity that those read.

Tables are computed in `float64` from exactly reduced angles, and rounded once.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from numrpy.core.recording import Recording
from numrpy.core.runtime import Array, Runtime
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div, next_power_of_two

__all__: list[str] = []

MAX_RADIX = 16
_PRIMES = (2, 3, 5, 7, 11, 13)


def is_smooth(n: int) -> bool:
    """Whether butterflies alone can transform this length."""
    for prime in _PRIMES:
        while n % prime == 0:
            n //= prime
    return n == 1


@lru_cache(4096)
def factors(n: int, limit: int) -> tuple[int, ...]:
    """The fewest factors of a smooth `n` up to `limit`, as even as can be, the largest first."""
    if n <= limit:
        return (n,)
    splits = ((f, *factors(n // f, limit)) for f in range(2, limit + 1) if n % f == 0)
    return tuple(sorted(min(splits, key=lambda split: (len(split), sum(split))), reverse=True))


def powers_of_root(exponents: Array, n: int) -> Array:
    """exp(-2 pi i k / n), as whole quarter turns and an angle of at most an eighth of a turn."""
    quarters = (8 * exponents + n) // (2 * n)
    angles = (4 * exponents - quarters * n) * (math.pi / 2 / n)
    turned: Array = np.exp(-1j * angles) * np.array([1, -1j, -1, 1j])[quarters % 4]
    return turned


def circle(k: int, n: int) -> tuple[float, float]:
    root = complex(powers_of_root(np.array(k % n), n))
    return root.real, root.imag


def _constant(runtime: Runtime, table: Array, dtype: DType) -> Tensor:
    with Recording().paused():  # it outlives any graph that is being captured
        return runtime.from_host(table.astype(dtype))


@lru_cache(64)
def twiddles(runtime: Runtime, dtype: DType, radices: tuple[int, ...]) -> Tensor:
    """For each stage but the first, by term from 1 and then by position within the span so far."""
    spans = np.cumprod(radices).tolist()
    tables = [
        powers_of_root(np.outer(np.arange(1, radix), np.arange(span)).ravel(), span * radix)
        for span, radix in zip(spans, radices[1:], strict=False)
    ]
    return _constant(runtime, np.concatenate(tables), dtype)


def fine_bits(n: int) -> int:
    return n.bit_length() // 2


@lru_cache(64)
def roots(runtime: Runtime, dtype: DType, n: int) -> Tensor:
    """The first `2**fine_bits` powers of the root, and then all its powers that far apart."""
    fine = 1 << fine_bits(n)
    exponents = np.concatenate([np.arange(fine), np.arange(0, n, fine)])
    return _constant(runtime, powers_of_root(exponents, n), dtype)


def convolution_length(n: int) -> int:
    """A smooth length for Bluestein's method, from so few that lengths share their shaders."""
    unit = next_power_of_two(2 * n - 1) // 8
    return ceil_div(2 * n - 1, unit) * unit


class Chirp(NamedTuple):
    samples: Tensor  # exp(-pi i k**2 / n)
    weights: Tensor  # the conjugate of the scaled spectrum of the conjugate samples


@lru_cache(8)  # each takes more than three times the memory of a line
def chirp(runtime: Runtime, dtype: DType, n: int) -> Chirp:
    samples = powers_of_root(np.arange(n, dtype=np.int64) ** 2 % (2 * n), 2 * n)
    gap = np.zeros(convolution_length(n) - 2 * n + 1)
    weights = np.fft.ifft(np.concatenate([samples, gap, samples[:0:-1]]))
    return Chirp(*(_constant(runtime, table, dtype) for table in (samples, weights)))
