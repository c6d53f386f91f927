"""An oracle for quantized tensors: their bytes decoded element by element, as the formats say."""

from pathlib import Path

import ml_dtypes
import numpy as np

from tests.support.values import quietly

GOLDEN = Path(__file__).parents[1] / "golden"


def _nf4(q):
    data, absmax = q.data.numpy().ravel(), q.scales.numpy()
    codes = np.stack([data >> 4, data & 15], 1).ravel()[: np.prod(q.shape)]
    if absmax.dtype == np.uint8:
        groups = q._nested_scales.numpy().repeat(256)[: absmax.size]
        absmax = q._nested_table.numpy()[absmax] * groups + np.float32(q._nested_offset)
    return q._table.numpy()[codes] * absmax.repeat(q.block)[: codes.size]


def _mxfp4(q):
    data = q.data.numpy().ravel()
    values = np.stack([data & 15, data >> 4], 1).ravel().view(ml_dtypes.float4_e2m1fn)
    scales = q.scales.numpy().ravel().view(ml_dtypes.float8_e8m0fnu)
    return values.astype(np.float32) * scales.astype(np.float32).repeat(32)


def _fp8(q):
    values, scales = q.data.numpy().astype(np.float32), q.scales.numpy()
    if q.block is None:
        return values * scales[..., None, None]
    if q.block != "row":
        for axis in range(-min(values.ndim, 2), 0):
            scales = scales.take(np.arange(values.shape[axis]) // q.block[axis], axis)
    return values * scales


def decoded(q):
    return quietly({"nf4": _nf4, "mxfp4": _mxfp4}.get(q.format, _fp8), q).reshape(q.shape)
