"""Packed weights to floats with NumPy, a few rows at a time."""

from typing import Any

import numpy as np

from numrpy.backends.cpu.matmul import widen
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.host_cast import cast_into
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.layout import ceil_div
from numrpy.quant.formats import E8M0_TABLE, FP4_TABLE, FP8_DTYPES, NESTED_BLOCK, Weight

__all__: list[str] = []

CACHED_TILE_ELEMENTS = 1 << 17
_HIGH, _LOW = np.divmod(np.arange(256), 16)


class PackedMatrix:
    """The arrays of a quantized tensor, as rows of `weight.k` values."""

    def __init__(self, weight: Weight, data: Array, scales: Array, *tables: Any) -> None:
        self.weight, self.data, self.scales = weight, data.reshape(-1), scales.reshape(-1)
        table, self.nested_scales, self.nested_table = tables
        # The values of each byte, as one item, so that a look-up moves them together.
        if weight.format == "nf4":
            self.by_byte = np.stack([table[_HIGH], table[_LOW]], 1).view(np.uint64).ravel()
        elif weight.format == "mxfp4":
            self.by_byte = np.stack([FP4_TABLE[_LOW], FP4_TABLE[_HIGH]], 1).view(np.uint64).ravel()
        else:
            self.by_byte = table

    def rows(self, start: int, stop: int) -> Array:
        """`float32` rows, which in a stack count on from one matrix to the next."""
        k, block = self.weight.k, self.weight.block
        if self.weight.format in FP8_DTYPES:
            return self._fp8_rows(start, stop)
        first, last = start * k // block, ceil_div(stop * k, block)
        per_byte = self.by_byte.itemsize // 4
        codes = self.data[first * block // per_byte : last * block // per_byte]
        if missing := (last - first) * block // per_byte - codes.size:
            codes = np.pad(codes, (0, missing))
        values = self.by_byte.take(codes, mode="wrap").view(np.float32).reshape(-1, block)
        values *= self._scales(first, last)[:, None]
        flat = values.reshape(-1)[start * k - first * block : stop * k - first * block]
        return flat.reshape(stop - start, k)

    def _scales(self, first: int, last: int) -> Array:
        stored = self.scales[first:last]
        if self.weight.format == "mxfp4":
            return E8M0_TABLE.take(stored)
        if self.nested_scales is None:
            return stored
        groups = self.nested_scales[np.arange(first, last) // NESTED_BLOCK]
        offset = np.float32(self.weight.nested_offset)
        return self.nested_table.take(stored) * groups + offset  # type: ignore[no-any-return]

    def _fp8_rows(self, start: int, stop: int) -> Array:
        _, n, k, (rows, columns), _ = self.weight
        values = widen(self.data[start * k : stop * k]).reshape(stop - start, k)
        if not k:
            return values
        matrix, row = np.divmod(np.arange(start, stop), n)
        grid = self.scales.reshape(-1, ceil_div(k, columns))
        return scale_columns(values, grid[matrix * ceil_div(n, rows) + row // rows], columns)


def scale_columns(values: Array, scales: Array, columns: int) -> Array:
    """In place, multiply each run of `columns` values in a row by its scale."""
    whole = values.shape[1] // columns
    if whole:
        runs = values[:, : whole * columns].reshape(len(values), whole, columns)
        runs *= scales[:, :whole, None]
    if values.shape[1] % columns:
        values[:, whole * columns :] *= scales[:, whole:]
    return values


@planner("_dequantize", "cpu")
def plan_dequantize(call: Call) -> Launch:
    weight = call.params["weight"]
    step = max(CACHED_TILE_ELEMENTS // weight.k, 1)

    def compute(out: Array, *parts: Any) -> None:
        matrix, rows = PackedMatrix(weight, *parts), out.reshape(-1, weight.k)
        for start in range(0, len(rows), step):
            stop = min(start + step, len(rows))
            cast_into(matrix.rows(start, stop), rows[start:stop])

    return launcher(call, compute)


@planner("_dequantize_rows", "cpu")
def plan_dequantize_rows(call: Call) -> Launch:
    weight = call.params["weight"]
    step = max(CACHED_TILE_ELEMENTS // weight.k, 1)

    def compute(out: Array, indices: Array, *parts: Any) -> None:
        matrix, rows = PackedMatrix(weight, *parts), out.reshape(-1, weight.k)
        chosen = np.clip(indices.reshape(-1).astype(np.int64), 0, weight.n - 1)
        order = np.argsort(chosen)
        ranked = chosen[order]
        # Rows that lie close together are decoded as one run, and a repeated row only once.
        runs = (np.diff(ranked) * weight.k > CACHED_TILE_ELEMENTS // 16) | (
            np.diff(ranked // step) > 0
        )
        for places in np.split(order, np.flatnonzero(runs) + 1):
            first, last = int(chosen[places[0]]), int(chosen[places[-1]])
            values = np.empty((last + 1 - first, weight.k), out.dtype)
            cast_into(matrix.rows(first, last + 1), values)
            rows[places] = values[chosen[places] - first]

    return launcher(call, compute)
