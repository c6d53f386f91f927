"""`numrpy quantize`."""

import json
import os
import re
import sys

import numpy as np
import pytest

import numrpy as nr
from numrpy.cli import main
from tests.support.files import (
    assert_identical,
    read_safetensors,
    write_gguf,
    write_safetensors,
    write_shards,
)

LINEAR = ["model.layers.0.self_attn.q_proj.weight", "model.layers.0.mlp.gate_proj.weight"]
KEPT = ["model.embed_tokens.weight", "model.layers.0.mlp.gate.weight", "lm_head.weight"]


@pytest.fixture
def arrays(rng):
    shapes = dict.fromkeys(LINEAR + KEPT, (130, 96)) | {"model.norm.weight": (96,)}
    return {name: rng.standard_normal(shape).astype(nr.bfloat16) for name, shape in shapes.items()}


@pytest.fixture
def model(tmp_path, arrays):
    (folder := tmp_path / "the model").mkdir()
    items = list(arrays.items())
    write_shards(folder, dict(items[:1]), dict(items[1:]))
    (folder / "config.json").write_text('{"model_type": "llama"}')
    (folder / "tokenizer.model").write_bytes(b"\0tokens")
    (folder / "pytorch_model.bin").write_bytes(b"the same weights")
    (folder / "onnx").mkdir()
    return folder


def quantize(source, dest, format="nf4", *options, device="cpu"):
    arguments = [source, dest, "--format", format, "--device", device, *options]
    return main(["quantize", *map(str, arguments)])


def quantized_in(path):
    return [name for name, x in nr.load(path).items() if isinstance(x, nr.quant.QuantizedTensor)]


@pytest.mark.parametrize(
    ("format", "options", "method", "kept_key"),
    [
        ("nf4", [], "bitsandbytes", "llm_int8_skip_modules"),
        ("nf4", ["--double-quant"], "bitsandbytes", "llm_int8_skip_modules"),
        ("mxfp4", [], "compressed-tensors", "ignore"),
        ("fp8", [], "fp8", "modules_to_not_convert"),
    ],
)
def test_a_folder(device, model, arrays, tmp_path, capsys, format, options, method, kept_key):
    dest = tmp_path / "a" / "b"
    assert quantize(model, dest, format, *options, device=device) == 0
    name = "fp8_e4m3" if format == "fp8" else format
    expected = arrays | {
        key: nr.quant.quantize(arrays[key], name, double_quant=bool(options)) for key in LINEAR
    }
    assert_identical(nr.load(dest), expected)

    assert sorted(os.listdir(dest)) == ["config.json", "model.safetensors", "tokenizer.model"]
    assert (dest / "tokenizer.model").read_bytes() == b"\0tokens"
    config = json.loads((dest / "config.json").read_text())
    settings = config.pop("quantization_config")
    assert (config, settings["quant_method"]) == ({"model_type": "llama"}, method)
    assert [f"{module}.weight" for module in settings[kept_key]] == KEPT

    output, progress = capsys.readouterr()
    exact = np.stack([arrays[key] for key in LINEAR]).astype(np.float64)
    errors = np.stack([expected[key].dequantize().numpy() for key in LINEAR]) - exact
    each = np.linalg.norm(errors, axis=(1, 2)) / np.linalg.norm(exact, axis=(1, 2))
    overall = np.linalg.norm(errors) / np.linalg.norm(exact)
    assert (
        f"{overall:.2%} relative RMS; at most {each.max():.2%}, in {LINEAR[each.argmax()]}"
        in output
    )
    stored = sum(x.nbytes for x in read_safetensors(dest / "model.safetensors")[0].values())
    assert f"size    125 kB -> {stored / 1000:.3g} kB" in output
    assert progress.startswith("  0% [---") and progress.splitlines()[-1].startswith("100% [###")


def test_shards_into_an_empty_folder(model, arrays, tmp_path, monkeypatch):
    monkeypatch.setattr("numrpy.io.streaming.SHARD_BYTES", 30_000)
    (dest := tmp_path / "out").mkdir()
    monkeypatch.chdir(dest)
    assert quantize(model, ".") == 0
    assert_identical(
        nr.load("."), arrays | {k: nr.quant.quantize(arrays[k], "nf4") for k in LINEAR}
    )
    index = json.loads((dest / "model.safetensors.index.json").read_text())
    shards = {path.name: read_safetensors(path)[0] for path in dest.glob("model-*-of-00003.*")}
    assert index["weight_map"] == {key: name for name in shards for key in shards[name]}
    sizes = [x.nbytes for shard in shards.values() for x in shard.values()]
    assert (len(os.listdir()), index["metadata"]["total_size"]) == (6, sum(sizes))


def test_files(rng, tmp_path):
    weight = rng.standard_normal((4, 64))
    arrays = {
        "token_embd.weight": weight,
        "blk.0.attn_output.weight": weight,
        "step": np.int32([3]),
    }
    expected = arrays | {"blk.0.attn_output.weight": nr.quant.quantize(weight, "mxfp4")}
    np.savez_compressed(tmp_path / "x.npz", **arrays)
    write_gguf(tmp_path / "x.gguf", arrays)
    (tmp_path / "config.json").write_text('{"of": "something else"}')
    write_safetensors(tmp_path / "x.safetensors", arrays)
    for extension in ("npz", "gguf", "safetensors"):
        for dest in (tmp_path / "OUT.SAFETENSORS", tmp_path / extension):
            assert quantize(tmp_path / f"x.{extension}", dest, "mxfp4") == 0
            assert_identical(nr.load(dest), expected)
        assert os.listdir(dest) == ["model.safetensors"]


def test_choosing_weights(rng, tmp_path, capsys):
    shapes = {"a.weight": (2, 32), "b.weight": (2, 32), "ragged.weight": (2, 40), "w": (2, 2, 32)}
    arrays = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    source = write_safetensors(tmp_path / "x.safetensors", arrays)
    assert quantize(source, tmp_path / "out", "mxfp4", "--skip", "b.*", "--also", "w") == 0
    assert quantized_in(tmp_path / "out") == ["a.weight", "w"]
    assert "kept    ragged.weight, for rows that are no multiple of 32" in capsys.readouterr().out


def test_names_that_are_not_linear_layers(tmp_path):
    linear = "h.0.attn.c_proj layer.0.output.dense mlp.shared_experts.up_proj embed.patch.proj"
    others = "wte shared embeddings.word_embeddings tok_embeddings embed_out output mlp.router"
    arrays = {
        f"{name}.weight": np.ones((2, 2), np.float32) for name in f"{linear} {others}".split()
    }
    assert quantize(write_safetensors(tmp_path / "x.safetensors", arrays), tmp_path / "out") == 0
    assert quantized_in(tmp_path / "out") == [f"{name}.weight" for name in linear.split()]


def test_from_one_format_to_another(model, tmp_path):
    assert quantize(model, tmp_path / "fp8", "fp8") == 0
    assert quantize(tmp_path / "fp8", tmp_path / "nf4", "nf4", "--skip", LINEAR[1]) == 0
    expected = nr.load(tmp_path / "fp8")
    expected[LINEAR[0]] = nr.quant.quantize(expected[LINEAR[0]].dequantize(), "nf4")
    expected[LINEAR[1]] = expected[LINEAR[1]].dequantize(nr.bfloat16)
    assert_identical(nr.load(tmp_path / "nf4"), expected)


@pytest.mark.parametrize("size", [0, 1e-30, 1e30])
def test_the_error_does_not_depend_on_the_scale(tmp_path, capsys, size):
    source = tmp_path / "x.safetensors"
    write_safetensors(source, {"a.weight": np.float32([[1, 0.9]]) * np.float32(size)})
    assert quantize(source, tmp_path / "out") == 0
    assert f"error   {0.1 / 1.81**0.5 if size else 0:.2%}" in capsys.readouterr().out


def test_a_terminal_gets_one_line(model, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert quantize(model, tmp_path / "out") == 0
    progress = capsys.readouterr().err
    assert progress.count("\n") == 1 and progress.split("\r")[-1].startswith("100% [###")


def contents_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_refusal_changes_nothing(model, arrays, tmp_path, capsys):
    shard, out = max(model.glob("*.safetensors")), tmp_path / "out"
    arrays[LINEAR[1]][3, 3] = np.nan
    spoiled = write_safetensors(tmp_path / "nan.safetensors", arrays)
    flat = write_safetensors(tmp_path / "flat.safetensors", {"x": np.ones(3)})
    (gptq := tmp_path / "gptq").mkdir()
    write_safetensors(gptq / "model.safetensors", {"a.weight": np.ones((2, 2))})
    (gptq / "config.json").write_text('{"quantization_config": {"quant_method": "gptq"}}')
    before = contents_of(tmp_path)
    for arguments, message in [
        ((tmp_path / "absent", out), "No such file"),
        ((model, model), "not an empty folder"),
        ((model, shard), "is the source"),
        ((model, tmp_path / "out.gguf"), r"folder or a \.safetensors"),
        ((model, out, "fp8", "--double-quant"), "is for nf4"),
        ((model, out, "nf4", "--skip", "q_proj"), "matches no weight"),
        ((spoiled, out), "gate_proj.weight' holds a NaN"),
        ((spoiled, flat), "gate_proj.weight' holds a NaN"),
        ((flat, out), "no linear weights"),
        ((gptq, out), "already quantized, with 'gptq'"),
    ]:
        assert quantize(*arguments) == 1
        assert re.search(message, capsys.readouterr().err)
        assert contents_of(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "dtype"), [("b.weight", nr.float8_e4m3fn), ("b.weight_packed", nr.int32)]
)
def test_codes_without_readable_scales_are_refused(tmp_path, capsys, name, dtype):
    source, dest = tmp_path / "part.safetensors", tmp_path / "out.safetensors"
    nr.save(source, {"a.weight": np.ones((2, 64), np.float32), name: np.ones((2, 64), dtype)})
    assert quantize(source, dest) != 0
    assert name in capsys.readouterr().err
    assert not dest.exists()
