"""Finding the tensors that a path stands for: one file, a sharded index, or a model folder."""

import dataclasses
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, TypeAlias

from numrpy.errors import InvalidTypeError, InvalidValueError
from numrpy.io.gguf_file import read_gguf
from numrpy.io.numpy_files import read_npz
from numrpy.io.safetensors_file import read_safetensors
from numrpy.io.source import FETCH_AGAIN, Source, brief, damaged, read_object
from numrpy.io.stored import Stored

__all__: list[str] = []

PathLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

INDEX = ".safetensors.index.json"
CONFIG = "config.json"
PICKLES = (".bin", ".ckpt", ".pickle", ".pkl", ".pt", ".pth")
_SHARD_NAME = re.compile(r"(.*)-(\d{5})-of-(\d{5})\.safetensors", re.IGNORECASE | re.DOTALL)
_NO_PICKLES = "which numrpy never loads; convert it to .safetensors"


def as_path(op: str, path: PathLike) -> Path:
    try:
        name = os.fsdecode(path)
    except TypeError:
        raise InvalidTypeError(
            f"{op}: the first argument is a path, not a {type(path).__name__}"
        ) from None
    if not name or "\0" in name:
        raise InvalidValueError(f"{op}: {name!r} cannot be a path; name a file")
    return Path(name)


def has_extension(path: Path, *extensions: str) -> bool:
    return path.name.lower().endswith(extensions)


@dataclasses.dataclass
class Checkpoint:
    """Named tensors as they are stored. Only headers have been read."""

    path: Path
    tensors: dict[str, Stored]
    files: list[Path]
    metadata: dict[Path, dict[str, Any]] = dataclasses.field(default_factory=dict)

    @cached_property
    def config(self) -> dict[str, Any]:
        """The config.json beside the weights."""
        path = self.path.with_name(CONFIG)
        return read_object(path) if path.exists() else {}


def _open_safetensors(path: Path) -> Checkpoint:
    tensors, metadata = read_safetensors(Source(path))
    return Checkpoint(path, tensors, [path], {path: metadata})


def _join(path: Path, shards: list[Checkpoint], homes: dict[str, Path]) -> Checkpoint:
    """All the shards' tensors. `homes` says which shard counts where two have one name."""
    whole = Checkpoint(path, {}, [shard.path for shard in shards])
    for shard in shards:
        whole.metadata |= shard.metadata
        for name, tensor in shard.tensors.items():
            if homes.get(name, shard.path) != shard.path:
                continue
            if name in whole.tensors:
                raise damaged(
                    shard.path,
                    f"repeats tensor {brief.repr(name)} of another file in its folder; "
                    "name the one file or index to load",
                )
            whole.tensors[name] = tensor
    return whole


def _shard_path(index: Path, name: str) -> Path:
    if PurePath(name).anchor or ".." in PurePath(name).parts:
        raise damaged(index, f"names the shard {brief.repr(name)}, not a file within its folder")
    if not os.path.isfile(path := index.parent / name):
        raise damaged(index, f"names the shard {brief.repr(name)}, which is missing; download it")
    return path


def _open_index(index: Path) -> Checkpoint:
    weight_map = read_object(index).get("weight_map")
    if not isinstance(weight_map, dict) or not all(type(v) is str for v in weight_map.values()):
        raise damaged(index, "has no weight_map from the names of tensors to those of shards")
    paths = {name: _shard_path(index, name) for name in sorted(set(weight_map.values()))}
    shards = {path: _open_safetensors(path) for path in dict.fromkeys(paths.values())}
    homes = {name: paths[shard] for name, shard in weight_map.items()}
    for name, home in homes.items():
        if name not in shards[home].tensors:
            raise damaged(
                index,
                f"is inconsistent: it puts tensor {brief.repr(name)} in {home.name}, which "
                f"lacks it; {FETCH_AGAIN}",
            )
    return _join(index, list(shards.values()), homes)


def _check_numbering(folder: Path, shards: list[Path]) -> None:
    """Without an index, names such as model-00001-of-00003 still tell of a missing shard."""
    names = {shard.name for shard in shards}
    matches = filter(None, map(_SHARD_NAME.fullmatch, sorted(names)))
    for match in {(match[1], match[3]): match for match in matches}.values():
        before, after = match.string[: match.start(2)], match.string[match.end(2) :]
        for number in range(1, int(match[3]) + 1):
            if (name := f"{before}{number:05}{after}") not in names:
                raise damaged(folder, f"is incomplete: the shard {name} is missing; download it")


def _open_folder(folder: Path) -> Checkpoint:
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    indexes, shards, ggufs = (
        [path for path in files if has_extension(path, extension)]
        for extension in (INDEX, ".safetensors", ".gguf")
    )
    for usual in ("model.safetensors", f"model{INDEX}"):  # in the order transformers tries them
        for path in files:
            if path.name.lower() == usual:
                return open_checkpoint(path)
    if shards and not indexes:
        _check_numbering(folder, shards)
        return _join(shards[0], [_open_safetensors(path) for path in shards], {})
    if candidates := indexes or ggufs:
        checkpoint = open_checkpoint(candidates[0])
        if others := [path.name for path in candidates[1:] if path not in checkpoint.files]:
            raise damaged(
                folder, f"has both {candidates[0].name} and {others[0]}; name the one to load"
            )
        return checkpoint
    if pickles := [path.name for path in files if has_extension(path, *PICKLES)]:
        raise damaged(folder, f"has only the pickle {pickles[0]}, {_NO_PICKLES}")
    raise damaged(folder, "has no .safetensors or .gguf file; name a model's folder, or a file")


_OPENERS: dict[str, Callable[[Path], Checkpoint]] = {
    ".npz": lambda path: Checkpoint(path, read_npz(Source(path)), [path]),
    ".safetensors": _open_safetensors,
    ".json": _open_index,
    ".gguf": lambda path: Checkpoint(path, *read_gguf(path)),
}


def open_checkpoint(path: Path) -> Checkpoint:
    if path.is_dir():
        return _open_folder(path)
    for extension, opener in _OPENERS.items():
        if has_extension(path, extension):
            return opener(path)
    path.stat()  # a mistyped path is the likelier fault
    if has_extension(path, *PICKLES):
        raise damaged(path, f"is by its extension a pickle, {_NO_PICKLES}")
    raise damaged(path, f"does not end in .npy, .npz, .safetensors, {INDEX} or .gguf; rename it")
