"""Quantizing and unpacking: other projects' bytes, the rules, and one result everywhere."""

import copy

import ml_dtypes
import numpy as np
import pytest

import numrpy as nr
from numrpy.quant.rows import dequantize_rows
from numrpy.quant.tensor import nf4_from_parts
from tests.support.compare import assert_same_bits
from tests.support.quantized import GOLDEN, decoded

F32, BF16 = nr.float32, nr.bfloat16
RECIPES = [
    ("nf4", {}),
    ("nf4", {"block": 32, "double_quant": True}),
    ("nf4", {"block": 4096}),
    ("mxfp4", {}),
    ("mxfp4", {"scale_rule": "ceil"}),
    ("fp8_e4m3", {}),
    ("fp8_e4m3", {"block": None}),
    ("fp8_e4m3", {"block": (3, 10)}),
    ("fp8_e5m2", {"block": "row"}),
]
recipes = pytest.mark.parametrize(("format", "options"), RECIPES, ids=str)
families = pytest.mark.parametrize(("format", "options"), [RECIPES[i] for i in (1, 3, 5)], ids=str)


def golden(name):
    return np.load(GOLDEN / f"{name}.npz")


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("name", ["nf4_plain", "nf4_odd", "nf4_double", "nf4_double_odd"])
def test_nf4_is_that_of_bitsandbytes(device, name):
    file = golden(name)
    q = nr.quant.quantize(file["input"], "nf4", double_quant="double" in name)
    assert (q.format, q.shape, q.block, q.device) == ("nf4", file["input"].shape, 64, device)
    assert_same_bits(q.data, file["packed"])
    assert_same_bits(q.scales, file["absmax"])
    assert_same_bits(q._table, file["quant_map"])
    assert_same_bits(q.dequantize(), file["dequantized"])
    if "double" in name:
        assert_same_bits(q._nested_scales, file["nested_absmax"])
        assert_same_bits(q._nested_table, file["nested_quant_map"])
        assert q._nested_offset == file["nested_offset"]
    else:
        loaded = nr.quant.from_nf4(file["packed"], file["absmax"], q.shape)
        assert_same_bits(loaded.dequantize(), file["dequantized"])


def test_two_groups_of_nested_scales(device):
    file = golden("nf4_double_two_groups")
    names = ("quant_map", "nested_absmax", "nested_quant_map")
    q = nf4_from_parts(
        *(file["packed"], file["absmax"], (129, 65), 32),
        *(*(file[name] for name in names), float(file["nested_offset"])),
    )
    got = q.dequantize().numpy().ravel()[file["sample_index"]]
    np.testing.assert_array_max_ulp(got, file["dequantized_at_index"], 1)


def test_mxfp4_is_that_of_torchao_and_transformers(device):
    file = golden("mxfp4_quantize")
    q = nr.quant.quantize(file["input"], "mxfp4")
    assert_same_bits(q.data, file["torchao_blocks"])
    assert_same_bits(q.scales, file["torchao_scales"])
    assert_same_bits(q.dequantize(), file["torchao_dequantized"])
    file = golden("mxfp4_gptoss")
    stack = nr.quant.from_mxfp4(file["blocks"], file["scales"])
    assert_same_bits(stack.dequantize(), file["dequantized"])
    assert_same_bits(stack[-1].dequantize(), file["dequantized"][1])


def test_the_extreme_mx_scales(device):
    file = golden("mxfp4_edge_scales")
    got = nr.quant.from_mxfp4(file["blocks"], file["scales"]).dequantize().numpy()
    expected = file["torchao"]
    may_flush = (np.abs(expected) < 2.0**-126) & (device.backend == "webgpu")
    np.testing.assert_array_equal(got, np.where(may_flush & (got == 0), 0, expected))


@pytest.mark.parametrize("name", ["e4m3fn", "e5m2"])
def test_every_fp8_code(device, name):
    data = np.arange(256, dtype=np.uint8).view(f"float8_{name}").reshape(2, 128)
    expected = golden("fp8_codes")[f"{name}_values"].reshape(2, 128)
    assert_same_bits(nr.quant.from_fp8(data, 1, block=None).dequantize(), expected)


def test_fp8_scales_of_every_stored_dtype(device):
    data = np.ones((3, 5), nr.float8_e4m3fn)
    for scales in (
        *(floats(0.25, 1, 8).astype(dtype) for dtype in (F32, BF16, nr.float16)),
        np.array([125, 127, 130], np.uint8),
    ):
        q = nr.quant.from_fp8(data, scales, block="row")
        assert_same_bits(q.scales, floats([0.25], [1], [8]))
        assert q.dequantize()[:, 4].tolist() == [0.25, 1, 8]


@recipes
def test_the_same_bits_as_the_cpu(device, rng, format, options):
    shapes = [(2, 130, 160), (96,), (0, 32), (3, 0)] + [(9, 37), (1, 1)] * (format != "mxfp4")
    for shape in shapes:
        w = (rng.standard_normal(shape) * rng.uniform(0.01, 9, (*shape[:-1], 1))).astype(F32)
        before = nr.memory_stats(device)["bytes_to_host"]
        q = nr.quant.quantize(w, format, **options)
        values = q.dequantize()
        assert nr.memory_stats(device)["bytes_to_host"] - before <= 4
        host = nr.quant.quantize(nr.asarray(w, device="cpu"), format, **options)
        assert_same_bits(q.data, host.data.numpy())
        assert_same_bits(q.scales, host.scales.numpy())
        assert_same_bits(values, decoded(host))
        limit = 0.15 if format in ("nf4", "mxfp4") else 0.07
        assert np.linalg.norm(values.numpy() - w) <= limit * np.linalg.norm(w) * (1 + (w.size < 99))


@families
def test_other_dtypes_and_strides(device, rng, format, options):
    w = rng.standard_normal((64, 6)).astype(BF16)
    q = nr.quant.quantize(nr.asarray(w).T[::-1], format, **options)
    host = nr.asarray(w.T[::-1].astype(F32), device="cpu")
    expected = decoded(nr.quant.quantize(host, format, **options))
    wide = [nr.float64] if q.data.runtime.supports(nr.float64) else []
    for dtype in (BF16, nr.float16, nr.float8_e5m2, *wide):
        assert_same_bits(q.dequantize(dtype), expected.astype(dtype))


def test_nf4_takes_the_nearest_entry(device):
    table = golden("nf4_plain")["quant_map"].astype(np.float64)
    middles = ((table[:-1] + table[1:]) / 2).astype(F32)
    w = np.concatenate([np.nextafter(middles, -2), middles, np.nextafter(middles, 2), floats(1)])
    nearest = table[np.abs(w[:, None] - table).argmin(1)]
    assert_same_bits(nr.quant.quantize(w, "nf4").dequantize(), nearest.astype(F32))


def test_mxfp4_rounds_to_even_and_clamps(device, rng):
    ties = floats(0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, *[0] * 25)
    assert nr.quant.quantize(ties, "mxfp4").dequantize()[:7].tolist() == [0, 1, 1, 2, 2, 4, 4]
    w = (rng.integers(-63, 64, (40, 32)) / 8).astype(F32)
    w[:, 0] = 4
    expected = np.clip(w, -6, 6).astype(ml_dtypes.float4_e2m1fn).astype(F32)
    assert_same_bits(nr.quant.quantize(w, "mxfp4").dequantize(), expected)


def test_mx_scale_rules(device):
    w = floats([7.5, 0.5, *[0] * 30], [6, 0.5, *[0] * 30], [2.0**-126, *[0] * 31])
    for rule, exponents, first in [
        ("floor", [127, 127, 0], [6, 0.5]),
        ("ceil", [128, 127, 0], [8, 0]),
    ]:
        q = nr.quant.quantize(w, "mxfp4", scale_rule=rule)
        assert q.scales[:, 0].tolist() == exponents
        assert q.dequantize()[:, :2].tolist() == [first, [6, 0.5], [2.0**-126, 0]]


def test_fp8_scales_are_the_largest_magnitudes_of_ragged_tiles(device, rng):
    w = rng.standard_normal((192, 576)).astype(F32)
    q = nr.quant.quantize(w, "fp8_e4m3", block=(128, 128))
    amax = [
        [np.abs(w[i : i + 128, j : j + 128]).max() for j in range(0, 576, 128)] for i in (0, 128)
    ]
    scales = floats(*amax) / 448
    assert_same_bits(q.scales, scales)
    spread = scales.repeat(128, 0).repeat(128, 1)[:192, :576]
    assert_same_bits(q.data, (w / spread).astype(nr.float8_e4m3fn))


def test_blocks_of_zeros(device):
    q = nr.quant.quantize(floats([0, 0], [448, -224]), "fp8_e4m3", block="row")
    assert (q.scales.tolist(), q.dequantize().tolist()) == ([[1], [1]], [[0, 0], [448, -224]])
    for format, options in RECIPES:
        zeros = np.zeros((2, 64), F32)
        assert_same_bits(nr.quant.quantize(zeros, format, **options).dequantize(), zeros)
    assert nr.quant.quantize(np.zeros(3, F32), "nf4").data.tolist() == [[0x77], [0x77]]


@pytest.mark.parametrize("format", ["nf4", "mxfp4", "fp8_e4m3", "fp8_e5m2"])
def test_a_nan_or_an_infinity_spoils_its_block_alone(device, format):
    w = np.ones((4, 32), F32)
    w[0, 3], w[2, 9], w[3, 0] = np.nan, -np.inf, 2.0**127
    block = "row" if "fp8" in format else 32
    q = nr.quant.quantize(w, format, block=block)
    finite = np.isfinite(q.dequantize().numpy())
    assert (finite == np.array([[False], [True], [False], [True]])).all()
    host = nr.quant.quantize(nr.asarray(w, device="cpu"), format, block=block)
    assert_same_bits(q.data, host.data.numpy())
    with pytest.raises(ValueError, match="finite"):
        nr.quant.quantize(w, "nf4", double_quant=True)


@recipes
def test_a_stack_and_its_matrices(device, rng, format, options):
    for shape in [(3, 3, 32), (2, 2, 64, 128), (3, 100, 96)]:
        w = nr.asarray(rng.standard_normal(shape).astype(F32), device="cpu")
        stack = nr.quant.quantize(w, format, **options).on(device)
        for q, expected in zip(stack, decoded(stack), strict=True):
            assert_same_bits(q.dequantize(), expected)
            assert nr.shares_memory(q.data, stack.data)


@families
def test_chosen_rows(device, rng, format, options):
    for k in (4128, 32 if format == "mxfp4" else 37):
        w = nr.asarray(rng.standard_normal((131, k)).astype(F32), device="cpu")
        q = nr.quant.quantize(w, format, **options).on(device)
        chosen = np.array([[130, 0, 7], [7, 64, 129]], np.int32)
        got = dequantize_rows(q, nr.asarray(chosen).T, BF16)
        assert_same_bits(got, decoded(q)[chosen.T].astype(BF16))
    outside = nr.asarray([-1, 131, 2**31 - 1])
    assert_same_bits(dequantize_rows(q, outside), decoded(q)[[0, 130, 130]])
    assert dequantize_rows(q, outside[:0]).shape == (0, k)


@families
def test_a_resident_weight_is_its_packed_size(gpu, format, options):
    w = nr.ones((1000, 1056), BF16)
    before = nr.memory_stats(gpu)["bytes_in_use"]
    q = nr.quant.quantize(w, format, **options)
    assert q.nbytes <= nr.memory_stats(gpu)["bytes_in_use"] - before <= 1.1 * q.nbytes
    assert q.nbytes < w.size * (1.001 if "fp8" in format else 0.54)


def test_moving(device):
    q = nr.quant.quantize(np.arange(640, dtype=F32).reshape(10, 64), "nf4", double_quant=True)
    assert q.on(device) is q
    assert q.on("cpu").device == "cpu"
    assert_same_bits(q.on("cpu").dequantize(), decoded(q))
    assert_same_bits(copy.copy(q).dequantize(), decoded(q))


def test_bad_arguments(device):
    w, codes = nr.ones((4, 64), F32), nr.zeros((4, 2, 16), nr.uint8)
    fp8, quantize = w.astype(nr.float8_e4m3fn), nr.quant.quantize
    stack = quantize(nr.ones((2, 3, 5), F32), "nf4")
    for error, message, call in [
        (ValueError, "one of", lambda: quantize(w, "int4")),
        (ValueError, "power of two", lambda: quantize(w, "nf4", block=48)),
        (ValueError, "MXFP4 block", lambda: quantize(w, "mxfp4", block=64)),
        (ValueError, "FP8 block", lambda: quantize(w, "fp8_e4m3", block=(0, 128))),
        (ValueError, "FP8 block", lambda: quantize(w, "fp8_e4m3", block=128)),
        (ValueError, "scale_rule", lambda: quantize(w, "mxfp4", scale_rule="even")),
        (ValueError, "is for nf4", lambda: quantize(w, "mxfp4", double_quant=True)),
        (nr.ShapeError, "multiple of 32", lambda: quantize(w[:, :40], "mxfp4")),
        (nr.ShapeError, "axis", lambda: quantize(w[0, 0], "nf4")),
        (TypeError, "real", lambda: quantize(w.astype(nr.complex64), "nf4")),
        (nr.ShapeError, "packed", lambda: nr.quant.from_nf4(codes, w[:, 0], (4, 65))),
        (nr.ShapeError, "absmax", lambda: nr.quant.from_nf4(codes, w[:3, 0], (4, 64))),
        (TypeError, "absmax", lambda: nr.quant.from_nf4(codes, codes[:, 0, 0], (4, 64))),
        (nr.ShapeError, "do not go", lambda: nr.quant.from_mxfp4(codes, codes[:, :, 0].T)),
        (TypeError, "scales", lambda: nr.quant.from_mxfp4(codes, w[:, :2])),
        (TypeError, "data", lambda: nr.quant.from_fp8(w, 1.0, block=None)),
        (nr.ShapeError, r"\(2, 4\)", lambda: nr.quant.from_fp8(fp8, w[:, :2], block=(2, 16))),
        (TypeError, "float", lambda: stack.dequantize(nr.int8)),
        (IndexError, "out of bounds", lambda: stack[2]),
        (IndexError, "one integer", lambda: stack[:1]),
        (IndexError, "not a stack", lambda: stack[0][0]),
        (nr.ShapeError, "one by one", lambda: stack[1]),
        (TypeError, "dequantize", lambda: np.asarray(stack)),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("format", ["nf4", "mxfp4", "fp8_e4m3"])
def test_it_refuses_a_derivative_and_takes_a_batch(format):
    def rounded(w):
        return nr.quant.quantize(w, format).dequantize()

    w = nr.linspace(-1, 1, 128, dtype=nr.float32).reshape(2, 1, 64)
    with pytest.raises(RuntimeError, match="quantize has no derivative"):
        nr.autograd.vjp(rounded, w)
    assert nr.autograd.vmap(rounded)(w).tolist() == rounded(w).tolist()
    w.requires_grad = True
    with nr.autograd.no_grad():
        assert rounded(w).tolist() == rounded(w.detach()).tolist()
