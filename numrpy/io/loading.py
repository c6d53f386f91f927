"""`load`."""

from typing import Any

from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.runtime import Runtime
from numrpy.io.checkpoint import PathLike, as_path, has_extension, open_checkpoint
from numrpy.io.layouts.weights import gather
from numrpy.io.numpy_files import read_npy
from numrpy.io.source import Source, brief
from numrpy.io.stored import Stored

__all__ = ["load"]


def _check_dtype(runtime: Runtime, what: object, entry: object) -> None:
    if isinstance(entry, Stored) and not runtime.supports(entry.dtype):
        runtime.require(f"load of {brief.repr(str(what))}", entry.dtype)


def load(path: PathLike, *, device: DeviceLike | None = None, raw: bool = False) -> Any:
    """A tensor from .npy; a dict of them from .npz, .safetensors, its index, a folder or .gguf.

    A quantized weight is one `QuantizedTensor`, or with `raw` the tensors that store it. Files are
    mapped, and reach a GPU one tensor at a time. Writing to a tensor never changes the file.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nr.save(path := pathlib.Path(folder, "x.npy"), nr.arange(3))
    ...     nr.load(path)
    Tensor([0, 1, 2], dtype=int64, device='cpu')
    """
    location, runtime = as_path("load", path), runtime_of(device)
    if has_extension(location, ".npy") and not location.is_dir():
        array = read_npy(Source(location))
        _check_dtype(runtime, location, array)
        return array.on(runtime)
    checkpoint = open_checkpoint(location)
    entries = checkpoint.tensors if raw else gather(checkpoint)
    for name, entry in entries.items():
        _check_dtype(runtime, name, entry)
    return {name: entry.on(runtime) for name, entry in entries.items()}
