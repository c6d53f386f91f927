"""Every shape gets tiles that fit the card, on cards that the suite may never run on."""

import itertools

import pytest

from numrpy.backends.cuda import fp8_tiling, quant_tiling

SIDES = [1, 9, 17, 33, 65, 192, 2880, 14336, 50000]
SHARED_BYTES = {80: 163 << 10, 86: 99 << 10, 89: 99 << 10, 90: 227 << 10, 120: 99 << 10}


@pytest.mark.parametrize("generation", SHARED_BYTES)
def test_few_rows_fit(generation):
    for n, m, nibbles in itertools.product(SIDES, SIDES[:6], (False, True)):
        tiling = quant_tiling.few_rows(n, m, nibbles, quant_tiling.shared_limit(generation), 108)
        assert tiling.shared_bytes <= SHARED_BYTES[generation]
        assert tiling.stages % tiling.abreast == 0
        assert tiling.stages > tiling.abreast


@pytest.mark.parametrize("generation", SHARED_BYTES)
def test_widened_tiles_fit(generation):
    for m, k, n in itertools.product(SIDES[1:7], (1, 4099), SIDES):
        tiling = quant_tiling.widened(m, k, n, quant_tiling.shared_limit(generation), 108)
        assert 0 < tiling.shared_bytes <= SHARED_BYTES[generation] - 1024


def test_hopper_tiles_fit():
    for rows, columns, k in itertools.product(SIDES, SIDES, (1, 600, 70000)):
        sizes = fp8_tiling.Sizes(rows, columns, k, 1)
        swapped = fp8_tiling.swaps(columns, k, rows)
        for tiling, splits in (
            fp8_tiling.on_hopper(sizes, swapped, not swapped, range(8, 257, 8), 132),
            fp8_tiling.turning(sizes, 132),
        ):
            assert (tiling.shared_bytes + 1024) * tiling.resident <= 228 << 10
            assert tiling.stages >= 3
            assert 1 <= splits <= -(-k // fp8_tiling.DEPTH)
        for nibbles in (False, True):
            many = quant_tiling.many_rows(rows, columns, nibbles, 132)
            assert many.slots("bf16")["input_stages"] >= 3
