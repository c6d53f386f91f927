"""Fourier transforms, against NumPy's in extended precision. They share a few short lengths,
since each length is a shader; `test_fft.py` has the others.
"""

from dataclasses import dataclass

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case, tested_apart
from tests.support import values
from tests.support.compare import Expected


@dataclass
class Spectrum(Expected):
    """Within 5 eps log2(n), in the Euclidean norm."""

    points: int = 2

    def check(self, got):
        assert (got.dtype, got.shape) == (self.dtype, self.value.shape)
        error, size = (np.linalg.norm(x.ravel()) for x in (got.numpy() - self.value, self.value))
        assert error <= 5 * np.finfo(self.dtype).eps * np.log2(max(self.points, 2)) * size


def transform_oracle(name):
    def oracle(x, *args, **kwargs):
        precise = x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)
        exact = getattr(np.fft, name)(values.precise(precise), *args, **kwargs)
        is_single = x.dtype in (*values.NARROW, nr.float32, nr.complex64)
        kind = np.complex64 if exact.dtype.kind == "c" else np.float32
        dtype = np.result_type(kind, np.float32 if is_single else np.float64)
        axes = kwargs.get("axes", range(x.ndim)) if name[-1] in "2n" else [kwargs.get("axis", -1)]
        return Spectrum(
            exact, dtype, points=np.prod([max(x.shape[a], exact.shape[a]) for a in axes])
        )

    return oracle


def line_samples(rng, dtype):
    yield Sample(values.moderate(rng, (3, 6), dtype), 6)
    yield Sample(values.moderate(rng, (0, 6), dtype))
    if dtype in (nr.float32, nr.complex64):
        yield Sample(values.moderate(rng, (3, 9), dtype), n=6, norm="ortho")
        yield Sample(values.moderate(rng, (2, 3), dtype), n=5, axis=0, norm="forward")


def plane_samples(rng, dtype):
    yield Sample(values.moderate(rng, (5, 6), dtype), s=(5, 6), axes=(0, 1))
    yield Sample(values.moderate(rng, (7, 3), dtype), s=(6, 5), axes=(1, 0), norm="ortho")
    yield Sample(values.moderate(rng, (0, 5, 6), dtype), axes=(-2, -1))


REAL = [nr.float32, nr.float64, nr.bfloat16, nr.int16]
COMPLEX = [nr.complex128, nr.complex64]
for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    dtypes = REAL if name in ("rfft", "ihfft") else COMPLEX + REAL * (name == "fft")
    case(f"fft.{name}", line_samples, transform_oracle(name), dtypes)
    for suffix in "2n" if "hfft" not in name else "":
        case(f"fft.{name}{suffix}", plane_samples, transform_oracle(name + suffix), dtypes[:2])


def shift_samples(rng, dtype):
    for shape, axes in [((5, 4), None), ((3, 4, 5), (0, -1)), ((7,), 0), ((0, 3), None)]:
        yield Sample(values.moderate(rng, shape, dtype), axes)


for name in ("fftshift", "ifftshift"):
    case(f"fft.{name}", shift_samples, getattr(np.fft, name), [nr.float32, nr.complex128])
tested_apart("conformance/test_fft.py", "fft.fftfreq fft.rfftfreq")
