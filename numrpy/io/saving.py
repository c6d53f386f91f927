"""`save`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from numrpy.core.device import runtime_of
from numrpy.core.operands import adopt
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidTypeError, InvalidValueError, UnsupportedDTypeError
from numrpy.io import numpy_files, safetensors_file
from numrpy.io.atomic import replacing
from numrpy.io.checkpoint import PathLike, as_path, has_extension
from numrpy.io.layouts.weights import Contents
from numrpy.io.source import brief
from numrpy.io.stored import Stored, of_tensor
from numrpy.ops.transfer import asarray
from numrpy.quant.tensor import QuantizedTensor

__all__ = ["save"]


def _stored(what: str, value: Any, extension: str, dtypes: Collection[DType], other: str) -> Stored:
    if isinstance(value, QuantizedTensor):
        kind = f"quantized as {value.format}"
    else:
        if isinstance(value, list | tuple):  # they may hold tensors
            value = asarray(value, device="cpu")
        elif not isinstance(value, Tensor):
            value = adopt(f"save of {what}", value, runtime_of("cpu"))
        if value.dtype in dtypes:
            return of_tensor(value)
        kind = str(value.dtype)
    raise UnsupportedDTypeError(
        f"save: {what} is {kind}, which {extension} cannot hold; save it to {other}"
    )


def _for_numpy(what: str, value: Any, extension: str) -> Stored:
    return _stored(what, value, extension, numpy_files.DTYPES, ".safetensors")


def _named(data: Any, extension: str) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise InvalidTypeError(
            f"save: {extension} holds tensors by name, and this is a {type(data).__name__}; "
            'pass a mapping such as {"x": x}'
        )
    for name in data:
        if not isinstance(name, str):
            raise InvalidTypeError(f"save: names must be strings, not {brief.repr(name)}")
        try:
            name.encode()
        except UnicodeEncodeError:
            raise InvalidValueError(f"save: the name {brief.repr(name)} is not Unicode") from None
    return dict(data)


def _save_npy(path: Path, data: Any) -> None:
    if isinstance(data, Mapping):
        raise InvalidTypeError(
            "save: .npy holds one tensor; save a mapping to .npz or .safetensors"
        )
    array = _for_numpy("the tensor", data, ".npy")
    with replacing(path) as file:
        numpy_files.write_npy(file, array)


def _save_npz(path: Path, data: Any) -> None:
    if isinstance(data, Tensor | QuantizedTensor):
        _for_numpy("the tensor", data, ".npz")  # a name alone would not help these
    arrays = {
        name: _for_numpy(brief.repr(name), value, ".npz")
        for name, value in _named(data, ".npz").items()
    }
    with replacing(path) as file:
        numpy_files.write_npz(file, arrays)


def write_contents(path: Path, contents: Contents) -> None:
    metadata = contents.metadata()
    with replacing(path) as file:
        safetensors_file.write_safetensors(file, contents.tensors, metadata)


def _save_safetensors(path: Path, data: Any) -> None:
    contents, dtypes = Contents(), safetensors_file.TYPE_NAMES
    for name, value in _named(data, ".safetensors").items():
        if isinstance(value, QuantizedTensor):
            contents.add_quantized(name, value)
        else:
            contents.add(name, _stored(brief.repr(name), value, ".safetensors", dtypes, ".npz"))
    write_contents(path, contents)


_WRITERS = {".npy": _save_npy, ".npz": _save_npz, ".safetensors": _save_safetensors}


def save(
    path: PathLike, tensor_or_mapping: TensorLike | Mapping[str, TensorLike | QuantizedTensor]
) -> None:
    """Write a tensor to .npy, or a mapping of names to tensors to .npz or .safetensors.

    `load` gives back exactly what was saved, so `bfloat16`, FP8 and quantized tensors need
    .safetensors. A save that fails leaves the old file whole.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "layer.safetensors")
    ...     nr.save(path, {"proj.weight": nr.quant.quantize(nr.ones((2, 64)), "nf4")})
    ...     nr.load(path)
    {'proj.weight': QuantizedTensor('nf4', shape=(2, 64), block=64, device='cpu')}
    """
    location = as_path("save", path)
    for extension, write in _WRITERS.items():
        if has_extension(location, extension):
            return write(location, tensor_or_mapping)
    raise InvalidValueError(
        f"save: the extension chooses the format, and {location} has none that numrpy writes; "
        f"use {', '.join(_WRITERS)}"
    )
