"""A checkpoint's tensors gathered into weights, and weights spread into tensors."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from numrpy import dtypes as dt
from numrpy.core.device import runtime_of
from numrpy.core.runtime import Runtime
from numrpy.dtypes import DType
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.io.checkpoint import Checkpoint
from numrpy.io.layouts import fp8, mxfp4, nf4
from numrpy.io.layouts.group import Context, Group
from numrpy.io.layouts.record import Record
from numrpy.io.safetensors_file import E8M0, METADATA
from numrpy.io.source import brief, damaged
from numrpy.io.stored import Stored
from numrpy.layout import Shape
from numrpy.quant.formats import E8M0_TABLE
from numrpy.quant.tensor import QuantizedTensor

__all__: list[str] = []

_PART_SUFFIXES = (*nf4.SUFFIXES, *mxfp4.SUFFIXES, *fp8.SUFFIXES)
_AS_STORED = "pass raw=True for the tensors as stored"


class StoredWeight(NamedTuple):
    """A quantized weight in a checkpoint. Its parts are known to fit each other."""

    shape: Shape
    on: Callable[[Runtime], QuantizedTensor]
    parts: tuple[Stored, ...]

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)

    def release(self) -> None:
        for part in self.parts:
            part.release()


def _groups(tensors: Mapping[str, Stored], record: Record) -> list[Group]:
    plain = set(record.plain)
    visible = {key: tensor for key, tensor in tensors.items() if key not in plain}
    return [*nf4.find(visible), *mxfp4.find(visible), *fp8.find(visible)]


def _checked(group: Group, context: Context) -> StoredWeight:
    path, tensors = context.checkpoint.path, context.checkpoint.tensors
    what = f"has the quantized weight {brief.repr(group.name)}"
    if missing := [key for key in group.keys if key not in tensors]:
        raise damaged(
            path,
            f"{what}, but {brief.repr(missing[0])} is missing; if this is one shard, load its "
            f"folder, or {_AS_STORED}",
        )
    if group.name in tensors and group.name not in group.keys:
        raise damaged(path, f"{what}, and another tensor of that name; {_AS_STORED}")
    build = partial(group.build, group, context)
    try:
        # On the CPU this makes views of the file, so a fault shows before any upload begins.
        shape = build(runtime_of("cpu")).shape
    except (InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError) as error:
        raise damaged(path, f"{what}, which is inconsistent: {error}. Or {_AS_STORED}") from None
    return StoredWeight(shape, build, tuple(map(context.part, group.keys)))


def _decoded(checkpoint: Checkpoint, name: str) -> Stored | StoredWeight:
    stored = checkpoint.tensors[name]
    if stored.encoding is None:
        return stored
    if stored.encoding == E8M0:
        return stored.derive(dt.float32, stored.shape, lambda codes: E8M0_TABLE[codes.ravel()])
    if stored.encoding == mxfp4.GGUF_TYPE:
        build = partial(mxfp4.from_gguf, stored)
        return StoredWeight(mxfp4.gguf_shape(stored), build, (stored,))
    raise damaged(
        checkpoint.path,
        f"has tensor {brief.repr(name)} of the quantization type {stored.encoding}, and numrpy "
        "reads only floats, integers and MXFP4; use the model's F16 or BF16 file, or pass "
        "raw=True for the bytes",
    )


def gather(checkpoint: Checkpoint) -> dict[str, Stored | StoredWeight]:
    """The checkpoint's entries in its order, with each quantized weight as one."""
    record = Record()
    for path, metadata in checkpoint.metadata.items():
        record.read(path, metadata)
    context = Context(checkpoint, record.fp8_blocks)
    owners: dict[str, str] = {}
    weights: dict[str, StoredWeight] = {}
    # The layouts are those of safetensors checkpoints: elsewhere a name is only a name.
    for group in _groups(checkpoint.tensors, record) if checkpoint.metadata else ():
        if group.name in weights or not owners.keys().isdisjoint(group.keys):
            raise damaged(
                checkpoint.path, f"has {brief.repr(group.name)} in two layouts; {_AS_STORED}"
            )
        weights[group.name] = _checked(group, context)
        owners |= dict.fromkeys(group.keys, group.name)
    names = dict.fromkeys(owners.get(key, key) for key in checkpoint.tensors)
    return {name: weights.get(name) or _decoded(checkpoint, name) for name in names}


class Contents:
    """The tensors and the metadata of a .safetensors file that `gather` will read back."""

    def __init__(self) -> None:
        self.tensors: dict[str, Stored] = {}
        self._record = Record()
        self._quantized: dict[str, set[str]] = {}

    def _put(self, parts: Mapping[str, Stored]) -> None:
        for key in parts:
            if key in self.tensors or key == METADATA:
                raise InvalidValueError(
                    f"save: the name {brief.repr(key)} is taken, by the format or by a part of a "
                    "quantized weight; rename that tensor"
                )
        self.tensors.update(parts)

    def add(self, name: str, tensor: Stored) -> None:
        self._put({name: tensor})
        if name.endswith(_PART_SUFFIXES):
            self._record.plain.append(name)

    def add_quantized(self, name: str, q: QuantizedTensor, dtype: DType = dt.float32) -> list[str]:
        """The names of its parts. `dtype` is that of the weights it was made from."""
        if q.format == "nf4":
            parts = nf4.parts(name, q, dtype)
        elif q.format == "mxfp4":
            parts = mxfp4.parts(name, q)
        else:
            parts = fp8.parts(name, q)
            self._record.fp8_blocks[name] = q.block  # type: ignore[assignment]
        self._put(parts)
        self._quantized[name] = set(parts)
        return list(parts)

    def metadata(self) -> dict[str, str]:
        found = [(group.name, set(group.keys)) for group in _groups(self.tensors, self._record)]
        wrong = [name for name, keys in found if self._quantized.get(name) != keys]
        if confused := wrong or self._quantized.keys() - dict(found):
            raise InvalidValueError(
                f"save: the parts of the quantized weight {brief.repr(min(confused))} could not "
                "be told from those of another by their names; rename it"
            )
        return self._record.metadata()
