"""Writing a checkpoint that does not fit in memory, as one file or as a folder of shards."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from numrpy.core.runtime import Array
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError
from numrpy.io.atomic import draft_beside
from numrpy.io.checkpoint import INDEX
from numrpy.io.layouts.weights import Contents
from numrpy.io.saving import write_contents
from numrpy.io.stored import Stored
from numrpy.quant.tensor import QuantizedTensor

__all__: list[str] = []

SHARD_BYTES = 4_000_000_000  # a shard ends with the tensor that takes it past this


class Entry(NamedTuple):
    name: str
    value: Stored | QuantizedTensor
    dtype: DType  # for a quantized tensor, that of the weights it was made from


def _parked(spool: IO[bytes], part: Stored) -> Stored:
    """`part`, moved from memory to the end of `spool`."""
    start, dtype, shape, nbytes = spool.seek(0, os.SEEK_END), part.dtype, part.shape, part.nbytes
    part.write(spool)

    def read() -> Array:
        spool.seek(start)
        return np.frombuffer(spool.read(nbytes), np.uint8).view(dtype).reshape(shape)

    return Stored(dtype, shape, read)


def write_file(path: Path, entries: Iterable[Entry], limit: float = np.inf) -> dict[str, int]:
    """Write entries until they run out or pass `limit` bytes. Gives each stored tensor's size."""
    contents, nbytes = Contents(), 0
    # The header comes first in the file and is known last, so new data waits on disk.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        for name, value, dtype in entries:
            if isinstance(value, Stored):
                contents.add(name, value)
            else:
                for key in contents.add_quantized(name, value, dtype):
                    contents.tensors[key] = _parked(spool, contents.tensors[key])
            if (nbytes := nbytes + value.nbytes) >= limit:
                break
        write_contents(path, contents)
    return {key: tensor.nbytes for key, tensor in contents.tensors.items()}


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n", "utf-8")


def write_shards(folder: Path, entries: Iterable[Entry]) -> int:
    """Write model.safetensors, or numbered shards and their index. Gives the tensors' bytes."""
    remaining, shards = iter(entries), list[dict[str, int]]()
    for first in remaining:  # their names must wait for their count
        draft = folder / str(len(shards))
        shards.append(write_file(draft, chain([first], remaining), SHARD_BYTES))
    weight_map: dict[str, str] = {}
    for number, sizes in enumerate(shards):
        numbering = f"-{number + 1:05}-of-{len(shards):05}" if len(shards) > 1 else ""
        shard = (folder / str(number)).rename(folder / f"model{numbering}.safetensors")
        if taken := sizes.keys() & weight_map.keys():
            raise InvalidValueError(f"save: two tensors would be named {min(taken)!r}; rename one")
        weight_map |= dict.fromkeys(sizes, shard.name)
    total = sum(sum(sizes.values()) for sizes in shards)
    if len(shards) > 1:
        index = {"metadata": {"total_size": total}, "weight_map": weight_map}
        write_json(folder / f"model{INDEX}", index)
    return total


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder whose files appear at `path`, which is absent or empty, if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InvalidValueError(f"{path} exists and is not an empty folder; choose another")
    # An existing folder may be a mount point or someone's working directory, so it stays.
    is_new = not target.exists()
    draft = draft_beside(target if is_new else target / "model")
    draft.mkdir(parents=True)
    try:
        yield draft
        if is_new:
            draft.rename(target)
        else:
            for file in sorted(draft.iterdir()):
                file.rename(target / file.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
