"""Fourier transforms at lengths that take each method, and their arguments."""

import numpy as np
import pytest

import numrpy as nr
from numrpy.backends.cuda import cufft
from tests.conformance.cases.fft import transform_oracle
from tests.support import values
from tests.support.compare import Expected, assert_same_bits
from tests.support.process import run_python


def check(rng, name, shape, dtype, layout="contiguous", **kwargs):
    x = values.moderate(rng, shape, dtype)
    tensor = values.LAYOUTS[layout](x)
    with nr.forbid_transfers():
        got = getattr(nr.fft, name)(tensor, **kwargs)
    transform_oracle(name)(x, **kwargs).check(got)
    assert_same_bits(tensor, x)


# One stage, several with odd radices, the longest single pass, two passes, and a prime.
@pytest.mark.parametrize("n", [1, 13, 462, 4096, 4500, 19])
def test_lengths(device, rng, n):
    for name in ("fft", "ifft"):
        check(rng, name, (3, n), nr.complex64)


@pytest.mark.parametrize(("n", "dtype"), [(1, nr.float32), (34, nr.float64), (4500, nr.float32)])
def test_real_lengths(device, rng, n, dtype):
    check(rng, "rfft", (3, n), dtype)
    check(rng, "irfft", (3, n // 2 + 1), np.result_type(dtype, np.complex64), n=n)


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", [nr.float32, nr.float64], ids=str)
@pytest.mark.parametrize(
    "n", [2, 9, 16, 17, 100, 243, 1009, 2048, 2197, 8192, 30030, 65537, 2**21 + 2, 3 * 2**20]
)
def test_many_lengths(device, rng, n, dtype):
    lines, wide = 300 if n < 300 else 3 if n < 10**5 else 1, np.result_type(dtype, np.complex64)
    check(rng, "ifft", (lines, n), wide)
    check(rng, "rfft", (lines, n), dtype, "offset")
    check(rng, "irfft", (n // 2 + 1, lines), wide, n=n, axis=0)


@pytest.mark.hardware
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((1500, 40), (0, 1)),
        ((6, 17, 5), (2, 0, 1)),
        ((3, 4, 5, 2, 6), (0, 1, 2, 3, 4)),
        ((4, 1, 6, 1), (0, 1, 2)),
        ((3, 6, 2), (1, 2)),
    ],
    ids=str,
)
def test_many_axes(device, rng, shape, axes, layout):
    check(rng, "ifftn", shape, nr.complex64, layout, axes=axes)
    check(rng, "rfftn", shape, nr.float32, layout, axes=axes, norm="forward")
    for last in (1, 6, 7):
        lengths = (*(shape[axis] for axis in axes[:-1]), last)
        check(rng, "irfftn", shape, nr.complex64, layout, s=lengths, axes=axes, norm="ortho")


def test_four_axes_repeated_axes_and_none(device, rng):
    check(rng, "fftn", (2, 2, 2, 2), nr.complex64)
    check(rng, "fftn", (6, 5), nr.complex64, s=(5, 6), axes=(1, 1))
    check(rng, "rfftn", (3, 6), nr.float32, s=(5, 6), axes=(1, 1))
    check(rng, "irfftn", (3, 6), nr.complex64, s=(5, 6), axes=(1, 1))
    check(rng, "fft2", (5, 3), nr.complex64, s=(-1, 6), axes=(0, 1))
    assert nr.fft.fftn(nr.ones((2, 3, 5)), s=(6,)).shape == (2, 3, 6)
    assert nr.fft.fftn(2.0).item() == 2 and nr.fft.fftn([2.0], axes=()).tolist() == [2]
    assert nr.fft.fft(nr.ones((2, 0)), 6).tolist() == [[0] * 6] * 2


def test_a_broadcast_operand(device, rng):
    x = np.broadcast_to(values.moderate(rng, (1, 6), nr.complex64), (5, 6))
    got = nr.fft.fft2(nr.broadcast_to(x[:1], x.shape))
    transform_oracle("fft2")(x).check(got)


def test_terms_that_must_be_real(device, rng):
    x = values.moderate(rng, (3, 6), nr.float32)
    spectrum = nr.fft.rfft(x)
    assert not spectrum.imag[:, ::3].any()
    spectrum.imag[:, ::3] = np.nan
    np.testing.assert_allclose(nr.fft.irfft(spectrum).numpy(), x, atol=1e-5)


def test_nan_stays_in_its_line(device):
    x = nr.ones((3, 6), dtype=nr.complex64)
    x[1, 2] = np.nan
    assert nr.isnan(nr.fft.fft(x)).tolist() == [[False] * 6, [True] * 6, [False] * 6]


@pytest.mark.wide
@pytest.mark.parametrize("n", [1, 2, 7, 1000])
def test_frequencies(device, n):
    Expected(np.fft.fftfreq(n, 0.3), ulps=2).check(nr.fft.fftfreq(n, 0.3))
    assert_same_bits(nr.fft.fftfreq(n, 0.3, dtype=nr.float64), np.fft.fftfreq(n, 0.3))
    assert_same_bits(
        nr.fft.rfftfreq(n, d=0.3, dtype=nr.float32), np.float32(np.fft.rfftfreq(n, 0.3))
    )
    assert nr.fft.fftfreq(n, device="cpu").device == "cpu"


def test_numpy_transforms_a_tensor_where_it_is(device):
    result = np.fft.rfft(nr.ones((3, 6), dtype=nr.float32), norm="forward")
    assert result.device == device
    np.testing.assert_allclose(result.numpy(), [[1, 0, 0, 0]] * 3, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: nr.fft.fft(x, 0), nr.ShapeError, "fft: n is 0"),
        (lambda x: nr.fft.fft(x, -1), nr.ShapeError, "at least 1"),
        (lambda x: nr.fft.fft(x, 2.5), TypeError, "fft: n"),
        (lambda x: nr.fft.fft(x, 2**62), nr.OutOfMemoryError, "past the limit"),
        (lambda x: nr.fft.ifft(x[:, :0]), nr.ShapeError, "ifft: shape"),
        (lambda x: nr.fft.irfft(x[:, :1]), nr.ShapeError, r"lengths \[0\]"),
        (lambda x: nr.fft.fft(x, axis=2), IndexError, "axis 2"),
        (lambda x: nr.fft.hfft(x, norm="both"), ValueError, "hfft: norm"),
        (lambda x: nr.fft.fftn(x, (2,), (0, 1)), nr.ShapeError, "one length for each"),
        (lambda x: nr.fft.rfftn(x, axes=()), nr.ShapeError, "no axis"),
        (lambda x: nr.fft.rfft(x * 1j), nr.UnsupportedDTypeError, "real data"),
        (lambda x: nr.fft.fftfreq(0), ValueError, "n=0"),
        (lambda x: nr.fft.rfftfreq(4, 0), ValueError, "d=0"),
        (lambda x: nr.fft.fftfreq(4, dtype=nr.int32), nr.UnsupportedDTypeError, "int32"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call(nr.ones((2, 3)))


@pytest.mark.parametrize(("n", "multiple"), [(4096, 1.1), (4500, 2.2), (19, 4.5)])
def test_workspace_is_a_small_multiple(gpu, n, multiple):
    x = nr.ones((2**17 // n, n), dtype=nr.complex64)
    nr.fft.fft(x)
    stats = x.runtime.stats
    before = stats.peak_bytes = stats.bytes_in_use
    nr.fft.fft(x)
    assert stats.peak_bytes - before <= multiple * x.nbytes


def test_plans_are_bounded_and_serve_any_stream(cuda, rng):
    for n in range(2, 4 + cufft.MAX_PLANS):
        check(rng, "fft", (n,), nr.complex64)
    x = values.moderate(rng, (64, 65537), nr.complex64)  # a prime needs a workspace
    tensor, results = nr.asarray(x), []
    for factor in (1, 2, 4):
        with nr.Stream(cuda):
            results.append(nr.fft.fft(tensor * factor) / factor)
    expected = transform_oracle("fft")(x)
    for result in results:
        expected.check(result)
    assert tensor.runtime.per_thread.cufft_plans.cache_info().currsize == cufft.MAX_PLANS


def test_scipy_filters_and_shifts_tensors(device):
    code = """
        import sys, numpy as np, numrpy as nr
        from scipy import fft, signal

        def analyse(x):
            smoothed = signal.fftconvolve(x, x[:1, :11], mode="same", axes=1)
            return fft.fftshift(abs(fft.fft(signal.hilbert(smoothed))), axes=-1)

        table = np.random.default_rng(0).normal(size=(3, 50)).astype(np.float32)
        with nr.forbid_transfers():
            result = analyse(nr.asarray(table, device=sys.argv[1]))
        assert isinstance(result, nr.Tensor) and result.device == sys.argv[1]
        np.testing.assert_allclose(result.numpy(), analyse(table), rtol=1e-4, atol=1e-3)
    """
    run_python(code, device, SCIPY_ARRAY_API="1")


@pytest.mark.hardware
def test_a_graph_keeps_its_plans_and_tables(gpu, rng):
    x = values.moderate(rng, (2, 1009), nr.complex64)
    graph = nr.capture(nr.fft.ifft, nr.zeros_like(x))
    for n in range(2, 4 + cufft.MAX_PLANS):
        nr.fft.fft(x, 19 * n)
    transform_oracle("ifft")(x).check(graph(nr.asarray(x)))
