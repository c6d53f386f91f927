"""bitsandbytes' 4-bit layout. The weight's name holds the codes, and longer names the rest."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.runtime import Array, Runtime
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError
from numrpy.io.layouts.group import Context, Group
from numrpy.io.source import brief, parse_object
from numrpy.io.stored import Stored, is_sizes, of_array, of_tensor
from numrpy.quant.formats import NESTED_BLOCK
from numrpy.quant.tensor import QuantizedTensor, nf4_from_parts

__all__: list[str] = []

_STATES = {kind: f".quant_state.bitsandbytes__{kind}" for kind in ("nf4", "fp4")}
_PLAIN = ("", ".absmax", ".quant_map")
_NESTED = (".nested_absmax", ".nested_quant_map")
SUFFIXES: tuple[str, ...] = (*_STATES.values(), *_PLAIN[1:], *_NESTED)
_MAX_STATE_BYTES = 1 << 16


def find(tensors: Mapping[str, Stored]) -> Iterator[Group]:
    for name in dict.fromkeys(
        key.removesuffix(suffix)
        for key in tensors
        for suffix in (*_STATES.values(), ".quant_map")
        if key.endswith(suffix)
    ):
        states = [suffix for suffix in _STATES.values() if name + suffix in tensors]
        if states or all(name + suffix in tensors for suffix in _PLAIN):
            nested = _NESTED if any(name + suffix in tensors for suffix in _NESTED) else ()
            suffixes = ((states or [_STATES["nf4"]])[0], *_PLAIN, *nested)
            yield Group(name, tuple(name + suffix for suffix in suffixes), _build)


def _as_bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _read_state(group: Group, context: Context, is_nested: bool) -> dict[str, Any]:
    stored = context.part(group.keys[0])
    if stored.nbytes > _MAX_STATE_BYTES:
        raise InvalidValueError(f"its quant_state is past the limit of {_MAX_STATE_BYTES:,} bytes")
    what = f"tensor {brief.repr(group.keys[0])}"
    state = parse_object(context.checkpoint.path, stored.read().tobytes(), what)
    if not is_nested and "nested_offset" in state:
        raise InvalidValueError("it is doubly quantized, and its nested_absmax is missing")
    fits = {"shape": is_sizes(state.get("shape")), "blocksize": type(state.get("blocksize")) is int}
    if is_nested:
        fits["nested_blocksize"] = state.get("nested_blocksize") == NESTED_BLOCK
        fits["nested_offset"] = type(state.get("nested_offset")) in (int, float)
    for field in fits:
        if not fits[field]:
            raise InvalidValueError(f"its quant_state has {field} {brief.repr(state.get(field))}")
    return state


def _build(group: Group, context: Context, runtime: Runtime) -> QuantizedTensor:
    packed, scales, table, *nested = map(context.part, group.keys[1:])
    state = _read_state(group, context, bool(nested))
    codes = packed.derive(dt.uint8, (packed.nbytes, 1), _as_bytes)  # whatever its quant_storage
    nested_scales, nested_table = [part.on(runtime) for part in nested] or (None, None)
    return nf4_from_parts(
        codes.on(runtime),
        scales.on(runtime),
        state["shape"],
        state["blocksize"],
        table.on(runtime),
        nested_scales,
        nested_table,
        state.get("nested_offset", 0.0),
    )


def parts(name: str, q: QuantizedTensor, dtype: DType) -> dict[str, Stored]:
    """`dtype` is what bitsandbytes will dequantize to."""
    tensors = dict(zip((*_PLAIN, *_NESTED), q._parts, strict=True))
    # Its kernels go by the type's name, not by the table. Only fp4's table starts with zero.
    kind = "fp4" if tensors[".quant_map"].numpy()[0] == 0 else "nf4"
    state: dict[str, Any] = {"quant_type": kind, "blocksize": q.block}
    state["dtype"], state["shape"] = dtype.name, q.shape
    if q._nested_scales is not None:
        state["nested_blocksize"], state["nested_dtype"] = NESTED_BLOCK, "float32"
        state["nested_offset"] = q._nested_offset
    stored = {name + suffix: of_tensor(x) for suffix, x in tensors.items() if x is not None}
    text = np.frombuffer(json.dumps(state).encode(), np.uint8)
    return {**stored, name + _STATES[kind]: of_array(text)}
