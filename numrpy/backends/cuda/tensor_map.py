"""Tensor maps: the descriptors by which Hopper's copy engine moves tiles."""

from collections.abc import Callable
from ctypes import string_at
from functools import lru_cache
from typing import Any

import numpy as np

from numrpy.backends.cuda import libraries
from numrpy.core.runtime import Array

__all__: list[str] = []

ROW_BYTES = 128  # of a tile, which is the width of the swizzle


def tile_mapper(
    runtime: Any,
    itemsize: int,
    sizes: tuple[int, int, int],
    byte_strides: tuple[int, int],
    tile_rows: int,
) -> Callable[[int], Array]:
    """From an address to the map of a stack of matrices there. `sizes` lists the fastest first."""

    @lru_cache(maxsize=512)  # a model calls one plan with the weights of each of its layers
    def at(address: int) -> Array:
        driver = libraries.load("cuda.bindings.driver")
        with runtime.activated():  # a new thread has no context, and the driver wants one
            encoded = driver.cuTensorMapEncodeTiled(
                getattr(driver.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_UINT{8 * itemsize}"),
                len(sizes),
                address,
                [driver.cuuint64_t(size) for size in sizes],
                [driver.cuuint64_t(stride) for stride in byte_strides],
                [driver.cuuint32_t(side) for side in (ROW_BYTES // itemsize, tile_rows, 1)],
                [driver.cuuint32_t(1)] * len(sizes),
                driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
                driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_128B,
                driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        tensor_map = libraries.checked(encoded)
        return np.frombuffer(string_at(tensor_map.getPtr(), 128), np.uint8)

    return at
