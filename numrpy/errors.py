"""Exceptions. Each is a `NumrpyError` and also the built-in that a NumPy user would catch."""

import numpy as np

__all__ = [
    "DeviceMismatchError",
    "DeviceUnavailableError",
    "FormatError",
    "NumrpyError",
    "OutOfMemoryError",
    "ShapeError",
    "TransferError",
    "UnsupportedDTypeError",
]


class NumrpyError(Exception):
    """The base of every error that numrpy raises."""


class ShapeError(NumrpyError, ValueError):
    """A shape or an axis does not fit the operation."""


class DeviceMismatchError(NumrpyError, ValueError):
    """The operands are on different devices."""


class UnsupportedDTypeError(NumrpyError, TypeError):
    """The operation or the device cannot take this dtype."""


class DeviceUnavailableError(NumrpyError, RuntimeError):
    """The device, its driver or its Python package is missing or has failed."""


class OutOfMemoryError(NumrpyError, MemoryError):
    """The device cannot hold the tensor."""


class FormatError(NumrpyError, ValueError):
    """A file is damaged or is not in the format it claims."""


class TransferError(NumrpyError, RuntimeError):
    """A tensor would be copied to the host implicitly, inside `forbid_transfers`."""


# Users catch the rest by their built-in base.


class AxisError(ShapeError, np.exceptions.AxisError):
    """An axis is outside the tensor's rank."""


class InvalidValueError(NumrpyError, ValueError):
    """An argument has the right type and a wrong value."""


class InvalidTypeError(NumrpyError, TypeError):
    """An argument has the wrong type."""


class FusionError(NumrpyError, TypeError):
    """A function given to `fuse` does something that one kernel cannot."""


class DerivativeError(NumrpyError, RuntimeError):
    """A derivative or a batch cannot be followed through what a function does."""


class InvalidIndexError(NumrpyError, IndexError):
    """An index is out of range or is not an index."""


class ScalarOverflowError(NumrpyError, OverflowError):
    """A Python number does not fit the dtype it must take."""


class UnknownDeviceError(DeviceUnavailableError, ValueError):
    """A device name is not one of the accepted spellings."""
