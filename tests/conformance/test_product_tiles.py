"""Each tile of WebGPU's products, whichever the adapter under test would choose."""

import numpy as np
import pytest

import numrpy as nr
from numrpy.backends.gpu import tiles
from numrpy.core.dispatch import clear_plans
from tests.conformance import test_quant_linear as layers
from tests.conformance.cases.products import matmul_oracle
from tests.support import values


@pytest.fixture(params=list(tiles._STEP), ids=lambda tile: f"{tile.rows}x{tile.columns}")
def tile(request, webgpu, monkeypatch):
    monkeypatch.setattr(tiles, "_STEP", {request.param: 1.0})
    clear_plans()
    yield request.param
    clear_plans()


def amid_nans(matrix, turned, multiple):
    """A slice of rows of some multiple in length, whose last quad then ends in NaN."""
    lines = matrix.T if turned else matrix
    rows, length = lines.shape
    padded = np.pad(lines, [(0, 5), (0, multiple - length % multiple)], constant_values=np.nan)
    part = nr.asarray(padded.copy())[:rows, :length]
    return part.T if turned else part


@pytest.mark.parametrize("multiple", [4, 7], ids=["packs", "elements"])
def test_every_layout_reads_only_its_own_elements(tile, rng, multiple):
    a, b = (values.moderate(rng, shape, nr.float32) for shape in [(133, 301), (301, 150)])
    for turned in (False, True):
        got = amid_nans(a, turned, multiple) @ amid_nans(b, not turned, multiple)
        matmul_oracle(a, b).check(got)


def test_batches_of_integers_in_parts(tile, rng):
    a, b = (
        rng.integers(-128, 128, shape).astype(np.int8)
        for shape in [(2, 5, tiles.MAX_SPAN + 77), (2, tiles.MAX_SPAN + 77, 29)]
    )
    np.testing.assert_array_equal(nr.matmul(a, b).numpy(), a @ b, strict=True)


@pytest.mark.parametrize(("kind", "k"), [("nf4", 192), ("fp8-odd", 201)])
def test_quantized_weights(tile, rng, kind, k):
    q, bias = layers.weight(rng, kind, 139, k), layers.activations(rng, nr.bfloat16, 139)
    x = layers.activations(rng, nr.bfloat16, 131, k)
    layers.check(nr.quant.linear(x, q, bias), x, q, bias)


@pytest.mark.parametrize(
    "dtype", [nr.float32, nr.int32, pytest.param(nr.float64, marks=pytest.mark.wide)], ids=str
)
def test_a_few_rows_of_a_large_product(webgpu, rng, dtype):
    a, b = (values.moderate(rng, shape, dtype) for shape in [(3, 259), (259, 1030)])
    for left, right in [(a, b), (b.T, a.T)]:
        got, expected = nr.matmul(left, right), matmul_oracle(left, right)
        if dtype == nr.int32:
            np.testing.assert_array_equal(got.numpy(), expected, strict=True)
        else:
            expected.check(got)
