"""Quantized weights in every published layout, against the golden files and plain NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest

import numrpy as nr
from tests.support.files import (
    E8M0,
    assert_identical,
    read_safetensors,
    write_gguf,
    write_safetensors,
    write_shards,
)

GOLDEN = Path(__file__).parents[1] / "golden"
SAMPLES = Path(__file__).parents[1] / "samples"
STATE = "proj.weight.quant_state.bitsandbytes__nf4"


def golden(name):
    with np.load(GOLDEN / f"{name}.npz") as arrays:
        return dict(arrays)


@pytest.mark.parametrize("name", ["double", "plain_bf16storage"])
def test_bitsandbytes_layers(device, tmp_path, name):
    path = GOLDEN / f"bnb_linear4bit_{name}.safetensors"
    loaded, expected = nr.load(path), golden(f"{path.stem}_expected")
    assert list(loaded) == ["proj.bias", "proj.weight"]
    q = loaded["proj.weight"]
    assert (q.format, q.block, q.device) == ("nf4", 64, device)
    assert_identical(q.dequantize(nr.bfloat16).astype(nr.float32), expected["weight_dequantized"])
    theirs = read_safetensors(path)[0]
    assert_identical(nr.load(path, raw=True), theirs)

    nr.save(tmp_path / "x.safetensors", loaded)
    ours = read_safetensors(tmp_path / "x.safetensors")[0]
    states = [json.loads(arrays.pop(STATE).tobytes()) for arrays in (ours, theirs)]
    assert states[0] == states[1] | {"dtype": "float32"}
    theirs["proj.weight"] = theirs["proj.weight"].view(np.uint8).reshape(-1, 1)
    assert_identical({key: nr.asarray(ours.pop(key)) for key in theirs}, theirs)
    assert not ours


def test_bitsandbytes_fp4_decodes_through_its_table_and_stays_fp4(device, rng, tmp_path):
    table = (np.outer([1, -1], [0, 0.0625, 8, 12, 4, 6, 2, 3]) / 12).astype(np.float32).ravel()
    codes, absmax = rng.integers(0, 16, 128, np.uint8), np.float32([2, 3])
    state = {"quant_type": "fp4", "blocksize": 64, "dtype": "float32", "shape": [4, 32]}
    arrays = {
        "w": (codes[::2] << 4 | codes[1::2])[:, None],
        "w.absmax": absmax,
        "w.quant_map": table,
        "w.quant_state.bitsandbytes__fp4": np.frombuffer(json.dumps(state).encode(), np.uint8),
    }
    loaded = nr.load(path := write_safetensors(tmp_path / "x.safetensors", arrays))
    assert_identical(loaded["w"].dequantize(), (table[codes] * absmax.repeat(64)).reshape(4, 32))
    nr.save(path, loaded)
    assert_identical(nr.load(path, raw=True), arrays)


@pytest.mark.parametrize(
    ("name", "block"), [("tensor", None), ("channel", "row"), ("block_ragged", (128, 128))]
)
def test_compressed_tensors_fp8(device, name, block):
    loaded = nr.load(GOLDEN / f"ct_fp8_{name}.safetensors")
    expected, q = golden(f"ct_fp8_{name}_expected"), loaded.pop("proj.weight")
    assert (q.format, q.block) == ("fp8_e4m3", block)
    assert list(loaded) == (["proj.input_scale"] if name == "tensor" else [])
    got = q.dequantize().numpy()
    if "sample_index" in expected:
        assert (got.ravel()[expected["sample_index"]] == expected["dequantized_at_index"]).all()
    else:
        assert (got == expected["dequantized"]).all()


def tiled_fp8(rng, shape, tile, scale_dtype=np.float32):
    """The data, the scales and their product."""
    data = rng.standard_normal(shape).astype(nr.float8_e4m3fn)
    counts = (*shape[:-2], -(-shape[-2] // tile[0]), -(-shape[-1] // tile[1]))
    scales = (2.0 ** rng.integers(-9, 9, counts)).astype(scale_dtype)
    spread = scales.astype(np.float32).repeat(tile[0], -2).repeat(tile[1], -1)
    return data, scales, data.astype(np.float32) * spread[..., : shape[-2], : shape[-1]]


@pytest.mark.parametrize("scale_dtype", [nr.float32, nr.bfloat16, nr.float16, E8M0])
@pytest.mark.parametrize("shape", [(576, 130), (2, 129, 64)])
def test_deepseek_fp8_with_scales_in_another_shard(device, rng, tmp_path, shape, scale_dtype):
    data, scales, expected = tiled_fp8(rng, shape, (128, 128), scale_dtype)
    write_shards(tmp_path, {"p.weight": data}, {"p.weight_scale_inv": scales})
    ((name, q),) = nr.load(tmp_path).items()
    assert (name, q.block) == ("p.weight", (128, 128))
    assert_identical(q.dequantize(), expected)


def compressed_tensors(**weights):
    return {"quantization_config": {"config_groups": {"group_0": {"weights": weights}}}}


@pytest.mark.parametrize(
    ("tile", "config"),
    [
        # 128 x 128 tiles would have scales of the same shape.
        ((100, 120), {"quantization_config": {"weight_block_size": [100, 120]}}),
        ((64, 32), {"text_config": {"quantization_config": {"weight_block_size": [64, 32]}}}),
        ((64, 64), compressed_tensors(strategy="block", block_structure=[64, 64])),
        ((1, 32), compressed_tensors(strategy="group", group_size=32, num_bits=8)),
        ((128, 128), {"quantization_config": {"weight_block_size": None}}),
    ],
)
@pytest.mark.parametrize("suffix", ["_scale", "_scale_inv"])
def test_the_tile_comes_from_the_config(rng, tmp_path, tile, config, suffix):
    data, scales, expected = tiled_fp8(rng, (200, 224), tile)
    path = tmp_path / "model.safetensors"
    write_safetensors(path, {"p.weight": data, f"p.weight{suffix}": scales})
    (tmp_path / "config.json").write_text(json.dumps(config))
    for source in (path, tmp_path):
        assert_identical(nr.load(source)["p.weight"].dequantize(), expected)


def test_the_tile_is_never_guessed_from_the_shapes(rng, tmp_path):
    data, scales, _ = tiled_fp8(rng, (256, 256), (64, 64))
    path = write_safetensors(tmp_path / "x.safetensors", {"w": data, "w_scale_inv": scales})
    with pytest.raises(nr.FormatError, match=r"'w'.*\(128, 128\).*weight_block_size"):
        nr.load(path)
    assert list(nr.load(path, raw=True)) == ["w", "w_scale_inv"]


def test_mxfp4_layouts(device, tmp_path):
    arrays = golden("mxfp4_gptoss")
    blocks, scales, expected = arrays["blocks"], arrays["scales"], arrays["dequantized"]
    stored = {
        "up_proj_blocks": blocks,
        "up_proj_scales": scales,
        "mlp1_weight.blocks": blocks,
        "mlp1_weight.scales": scales.view(E8M0),
        "p.weight_packed": blocks[0].reshape(6, 48),
        "p.weight_scale": scales[0],
    }
    loaded = nr.load(path := write_safetensors(tmp_path / "x.safetensors", stored))
    assert_identical(
        {name: q.dequantize() for name, q in loaded.items()},
        {"up_proj": expected, "mlp1_weight": expected, "p.weight": expected[0]},
    )
    del loaded["mlp1_weight"], stored["mlp1_weight.blocks"], stored["mlp1_weight.scales"]
    nr.save(path, loaded)
    assert_identical(nr.load(path, raw=True), stored)


@pytest.mark.parametrize("copies", [1, 500])
def test_gguf_mxfp4(device, tmp_path, copies):
    arrays = {name: np.concatenate([x] * copies) for name, x in golden("mxfp4_gptoss").items()}
    path = write_gguf(tmp_path / "x.gguf", {"w": (arrays["gguf_bytes"], "MXFP4")})
    q = nr.load(path)["w"]
    assert_identical(q.data, arrays["blocks"])
    assert_identical(q.scales, arrays["scales"])
    assert_identical(q.dequantize(), arrays["dequantized"])
    assert_identical(nr.load(path, raw=True), {"w": arrays["gguf_bytes"]})


@pytest.mark.parametrize(("kind", "nbytes"), [("Q4_K", 144), ("Q8_0", 34), ("IQ4_NL", 18)])
def test_other_gguf_types_are_refused_by_name(tmp_path, kind, nbytes):
    stored = np.ones((2, nbytes), np.uint8)
    path = write_gguf(tmp_path / "x.gguf", {"blk.0.w": (stored, kind)})
    with pytest.raises(nr.FormatError, match=rf"'blk\.0\.w' of the quantization type {kind}"):
        nr.load(path)
    assert_identical(nr.load(path, raw=True), {"blk.0.w": stored})


def test_other_layouts_with_like_names_stay_as_stored(tmp_path):
    arrays = {
        "nvfp4.weight_packed": np.ones((2, 16), np.uint8),
        "nvfp4.weight_scale": np.ones((2, 2), nr.float8_e4m3fn),
        "int4.weight_packed": np.ones((2, 4), np.int32),
        "int4.weight_scale": np.ones((2, 1), np.float16),
        "int8.weight": np.ones((2, 4), np.int8),
        "int8.weight_scale": np.ones((2, 1), np.float32),
        "num_blocks": np.ones(3, np.uint8),
        "unscaled.weight": np.ones((2, 4), nr.float8_e5m2),
    }
    assert_identical(nr.load(write_safetensors(tmp_path / "x.safetensors", arrays)), arrays)


KINDS = [
    ("nf4", {}),
    ("nf4", {"block": 32, "double_quant": True}),
    ("mxfp4", {}),
    *[("fp8_e4m3", {"block": block}) for block in (None, "row", (128, 128), (1, 128), (3, 5))],
    ("fp8_e5m2", {"block": (2, 32)}),
]


@pytest.mark.parametrize(("format", "options"), KINDS, ids=str)
def test_round_trip(device, rng, tmp_path, format, options):
    shapes = [(5, 96), (1, 32), (2, 3, 64), (64,), (0, 32), (4, 0)]
    shapes += [] if format == "mxfp4" else [(7, 19), (1, 1)]
    weights = {}
    for shape in shapes:
        w = rng.standard_normal(shape, np.float32)
        q = nr.quant.quantize(nr.asarray(w, device="cpu"), format, **options).on(device)
        weights |= {f"{shape}.weight": q, str(shape): q}
    weights["selected"] = weights["(2, 3, 64)"][1]
    (tmp_path / "config.json").write_text('{"quantization_config": {"weight_block_size": [4, 4]}}')
    nr.save(path := tmp_path / "x.safetensors", weights)
    assert_identical(loaded := nr.load(path), weights)
    assert {q.device for q in loaded.values()} == {device}


@pytest.mark.parametrize(
    ("block", "key", "shape"),
    [(None, "_scale", (1,)), ("row", "_scale", (130, 1)), ((128, 128), "_scale_inv", (2, 1))],
)
def test_fp8_is_saved_in_a_published_layout(rng, tmp_path, block, key, shape):
    q = nr.quant.quantize(rng.standard_normal((130, 8)), "fp8_e4m3", block=block)
    nr.save(path := tmp_path / "x.safetensors", {"p.weight": q})
    arrays, metadata = read_safetensors(path)
    assert {k: x.shape for k, x in arrays.items()} == {"p.weight": q.shape, f"p.weight{key}": shape}
    assert metadata["format"] == "pt"
    assert_identical(nr.load(write_safetensors(path, arrays)), {"p.weight": q})


@pytest.mark.parametrize("format", ["nf4", "mxfp4", "fp8_e4m3"])
@pytest.mark.parametrize("rows", [1, 70])
def test_products_of_weights_at_odd_offsets(device, rng, tmp_path, format, rows):
    q = nr.quant.quantize(rng.standard_normal((48, 256), np.float32), format)
    nr.save(path := tmp_path / "x.safetensors", {"w": q})
    arrays, metadata = read_safetensors(path)
    x = nr.asarray(rng.standard_normal((rows, 256), np.float32))
    for shift in (1, 2, 4):
        write_safetensors(path, {"pad": np.zeros(shift, np.uint8), **arrays}, metadata)
        assert_identical(nr.quant.linear(x, nr.load(path)["w"]), nr.quant.linear(x, q))


def test_plain_tensors_named_like_parts_stay_plain(tmp_path):
    q = nr.quant.quantize(nr.ones((2, 32)), "mxfp4")
    tensors = {
        **nr.load(GOLDEN / "bnb_linear4bit_double.safetensors", raw=True),
        "a": nr.ones((2, 2), dtype=nr.float8_e4m3fn),
        "a_scale": nr.ones(()),
        "b_blocks": q.data,
        "b_scales": q.scales,
        "c": nr.quant.quantize(nr.ones((2, 2)), "fp8_e4m3", block="row"),
        "c_scale_inv": nr.ones((1, 1)),
        "d": nr.quant.quantize(nr.ones((2, 2)), "nf4"),
        "d.nested_absmax": nr.ones(1),
    }
    nr.save(tmp_path / "x.safetensors", tensors)
    assert_identical(nr.load(tmp_path / "x.safetensors"), tensors)
    nr.save(tmp_path / "x.npz", pair := {"b_blocks": q.data, "b_scales": q.scales})
    assert_identical(nr.load(tmp_path / "x.npz"), pair)


def test_version_1_of_the_metadata_still_loads(device):
    """The sample is never regenerated: it stands for the files that users have saved."""
    loaded = nr.load(SAMPLES / "metadata_v1.safetensors")
    assert {name: getattr(x, "block", "plain") for name, x in loaded.items()} == {
        "tiles": (2, 3),
        "rows": "row",
        "whole": None,
        "nf4": 32,
        "mxfp4": 32,
        "bare": "plain",
        "bare_scale": "plain",
    }
    assert loaded["tiles"].dequantize().tolist() == [[1, 1, 1, 2], [1, 1, 1, 2], [3, 3, 3, 4]]
    assert loaded["rows"].dequantize().tolist() == [[5] * 4, [6] * 4, [7] * 4]
    assert loaded["whole"].dequantize().tolist() == [[8] * 4] * 3
    assert loaded["nf4"].dequantize().tolist() == [[2, -2, 0, 2]]
    assert loaded["mxfp4"].dequantize().tolist() == [[6, -0.5] * 16]
    assert (loaded["bare"].tolist(), loaded["bare_scale"].tolist()) == ([[1] * 4] * 3, 9)


@pytest.mark.parametrize("stack", [(), (1,), (3,)])
def test_one_fp8_scale_for_a_matrix_may_keep_its_axes(device, tmp_path, stack):
    data = np.ones((*stack, 130, 132), nr.float8_e4m3fn)
    scales = np.arange(2, 2 + np.prod(stack), dtype=np.float32).reshape(*stack, 1, 1)
    write_safetensors(path := tmp_path / "x.safetensors", {"weight": data, "weight_scale": scales})
    q = nr.load(path)["weight"]
    assert q.block is None
    assert_identical(q.dequantize(), data.astype(np.float32) * scales)
