"""The model of examples/generate.py, on small random weights. `make model` checks a real one."""

import json

import numpy as np
import pytest

import numrpy as nr
from benchmarks.decode import LLAMA_3_8B, random_weights
from examples.generate import QUANTIZED, Llama, as_chat, main
from tests.support import llama

CONFIG = LLAMA_3_8B | {
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 96,
}
SCALING = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 32,
}
PROMPT = [5, 90, 17]


@pytest.fixture
def weights(rng):
    """Every layer's differ, so that no mix-up between them can hide."""
    shared = random_weights(CONFIG, lambda shape: rng.standard_normal(shape, np.float32))
    return {name: nr.asarray(rng.permutation(x), device="cpu") for name, x in shared.items()}


def assert_logits(model, config, weights, tolerance):
    tokens = [*PROMPT, 3]
    expected = llama.logits(config, weights, tokens)
    got = model.logits(nr.asarray(tokens, dtype=nr.int32), model.slots[:4]).numpy()
    assert np.abs(got.astype(np.float64) - expected).max() < tolerance * np.abs(expected).max()


def test_decoding_through_the_cache_gives_the_greedy_tokens(device, weights):
    reply = list(Llama(CONFIG, weights, "f32", context=12).generate(PROMPT))
    assert len(reply) == 9 and len(set(reply)) > 3
    assert reply == llama.logits(CONFIG, weights, PROMPT + reply)[2:-1].argmax(-1).tolist()


@pytest.mark.hardware
@pytest.mark.parametrize("scaling", [None, SCALING], ids=["plain", "scaled"])
def test_logits_in_float32(device, weights, scaling):
    config = CONFIG | {"rope_scaling": scaling}
    assert_logits(Llama(config, weights, "f32", context=7), config, weights, 1e-5)


@pytest.mark.hardware
@pytest.mark.parametrize("format", ["bf16", "nf4", "mxfp4"])
def test_logits_are_those_of_the_rounded_weights(device, weights, format):
    def rounded(name, x):
        if format == "bf16":
            return x.astype(nr.bfloat16)
        return nr.quant.quantize(x, QUANTIZED[format if "layers" in name else "fp8"]).dequantize()

    model = Llama(CONFIG, weights, format, context=7)
    seen = {name: rounded(name, x) if x.ndim == 2 else x for name, x in weights.items()}
    assert_logits(model, CONFIG, seen, 3e-2 if model.dtype == nr.bfloat16 else 1e-5)


@pytest.mark.parametrize(
    ("config", "extra", "message"),
    [
        ({"model_type": "gpt2"}, {}, "gpt2"),
        ({"rope_scaling": {"type": "yarn"}}, {}, "yarn"),
        ({}, {"model.layers.0.self_attn.q_proj.bias": None}, "biases"),
    ],
)
def test_other_architectures_are_refused(weights, config, extra, message):
    with pytest.raises(ValueError, match=message):
        Llama(CONFIG | config, weights | extra, "f32", context=4)


def test_an_error_ends_the_program_with_a_message(capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["--device", "abacus"])
    assert "abacus" in capsys.readouterr().err


def test_a_mistyped_folder_is_not_looked_up_on_the_hub(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["--device", "cpu", "--model", str(tmp_path / "absent")])
    assert "No such file" in capsys.readouterr().err


def test_a_special_token_may_be_an_object(tmp_path):
    fields = {
        "bos_token": {"content": "<s>"},
        "chat_template": "{{bos_token}}{{messages[0].content}}",
    }
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(fields), "utf-8-sig")
    assert as_chat(tmp_path, "Hello") == "<s>Hello"
