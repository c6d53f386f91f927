"""The public transforms."""

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.fft.arguments import (
    Norm,
    Sizes,
    complex_transform,
    one_length,
    opposite_norm,
    real_inverse,
    real_transform,
)
from numrpy.ops.arithmetic import conj

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]


def fft(x: TensorLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """The discrete Fourier transform along `axis`, of `x` cut or padded with zeros to `n` points.

    `norm` names the direction that is divided by `n`; with "ortho" both are, by its square root.

    >>> nr.fft.fft([1, 2]).real.tolist()
    [3.0, -1.0]
    """
    return complex_transform("fft", x, one_length("fft", n), (axis,), norm, inverse=False)


def ifft(x: TensorLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """The inverse of `fft`.

    >>> nr.fft.ifft([3, -1]).real.tolist()
    [1.0, 2.0]
    """
    return complex_transform("ifft", x, one_length("ifft", n), (axis,), norm, inverse=True)


def rfft(x: TensorLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """The first `n // 2 + 1` terms of the `fft` of real data; the rest are their conjugates.

    >>> nr.fft.rfft([0, 1, 0, 0]).imag[1].item()
    -1.0
    """
    return real_transform("rfft", x, one_length("rfft", n), (axis,), norm)


def irfft(x: TensorLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """The `n` real points whose `rfft` is `x`. By default `n` is even.

    >>> nr.fft.irfft([1, -1j, -1]).tolist()
    [0.0, 1.0, 0.0, 0.0]
    """
    return real_inverse("irfft", x, one_length("irfft", n), (axis,), norm)


def hfft(x: TensorLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """The real `fft` of the `n` points that begin with `x` and go on with its conjugates.

    >>> nr.fft.hfft([1, 2, 3]).tolist()
    [8.0, -2.0, 0.0, -2.0]
    """
    return real_inverse(
        "hfft", conj(x), one_length("hfft", n), (axis,), opposite_norm("hfft", norm)
    )


def ihfft(x: TensorLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """The inverse of `hfft`.

    >>> nr.fft.ihfft([8, -2, 0, -2]).real.tolist()
    [1.0, 2.0, 3.0]
    """
    return conj(
        real_transform("ihfft", x, one_length("ihfft", n), (axis,), opposite_norm("ihfft", norm))
    )


def fftn(x: TensorLike, /, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Tensor:
    """`fft` along each of `axes`, at the lengths `s`, in which -1 keeps an axis as it is.

    The default axes are the last `len(s)`, or all of them.

    >>> nr.fft.fftn(nr.ones((2, 2, 2)))[0, 0, 0].real.item()
    8.0
    """
    return complex_transform("fftn", x, s, axes, norm, inverse=False)


def ifftn(x: TensorLike, /, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Tensor:
    """The inverse of `fftn`.

    >>> nr.fft.ifftn(nr.ones((2, 2, 2)))[0, 0, 0].real.item()
    1.0
    """
    return complex_transform("ifftn", x, s, axes, norm, inverse=True)


def rfftn(x: TensorLike, /, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Tensor:
    """`rfft` along the last of `axes`, and `fft` along the others.

    >>> nr.fft.rfftn(nr.ones((2, 3, 4))).shape
    (2, 3, 3)
    """
    return real_transform("rfftn", x, s, axes, norm)


def irfftn(x: TensorLike, /, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Tensor:
    """The inverse of `rfftn`. `s` gives the lengths of the result.

    >>> nr.fft.irfftn(nr.ones((2, 3, 3)), s=(3, 5)).shape
    (2, 3, 5)
    """
    return real_inverse("irfftn", x, s, axes, norm)


def fft2(x: TensorLike, /, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None) -> Tensor:
    """`fftn`, by default over the last two axes.

    >>> nr.fft.fft2([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return complex_transform("fft2", x, s, axes, norm, inverse=False)


def ifft2(x: TensorLike, /, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None) -> Tensor:
    """The inverse of `fft2`.

    >>> nr.fft.ifft2([[10, -2], [-4, 0]]).real.tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return complex_transform("ifft2", x, s, axes, norm, inverse=True)


def rfft2(x: TensorLike, /, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None) -> Tensor:
    """`rfftn`, by default over the last two axes.

    >>> nr.fft.rfft2(nr.ones((4, 4))).shape
    (4, 3)
    """
    return real_transform("rfft2", x, s, axes, norm)


def irfft2(x: TensorLike, /, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None) -> Tensor:
    """The inverse of `rfft2`.

    >>> nr.fft.irfft2([[10, -2], [-4, 0]]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return real_inverse("irfft2", x, s, axes, norm)
