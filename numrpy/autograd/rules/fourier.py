"""Fourier transforms. The transpose of each is the opposite one, with the same scale."""

from typing import Any

from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import multilinear
from numrpy.core.tensor import Tensor
from numrpy.fft.ops import complex_to_complex, complex_to_real, real_to_complex
from numrpy.layout import Shape
from numrpy.ops.creation import arange
from numrpy.ops.selection import where

__all__: list[str] = []

_OPPOSITE = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _has_mirror(spectrum: Tensor, length: int) -> Tensor:
    """Whether each frequency of a half spectrum stands for two."""
    frequencies = arange(spectrum.shape[-1], device=spectrum.device)
    return (frequencies > 0) & (2 * frequencies < length)


def _complex(g: Tensor, lengths: Shape, norm: str, inverse: bool) -> Any:
    return complex_to_complex(g, lengths=lengths, norm=_OPPOSITE[norm], inverse=not inverse)


def _from_real(g: Tensor, lengths: Shape, norm: str) -> Any:
    halved = where(_has_mirror(g, lengths[-1]), g * 0.5, g)
    return complex_to_real(halved, lengths=lengths, norm=_OPPOSITE[norm])


def _to_real(g: Tensor, lengths: Shape, norm: str) -> Tensor:
    spectrum = real_to_complex(g, lengths=lengths, norm=_OPPOSITE[norm])
    return where(_has_mirror(spectrum, lengths[-1]), spectrum * 2, spectrum)


multilinear("_fft", _complex)
multilinear(real_to_complex.name, _from_real)
multilinear(complex_to_real.name, _to_real)


@batch_rule("_fft fft.rfftn fft.irfftn")
def _for_all(batched: BatchedCall) -> Any:
    return batched.run(*batched.values)
