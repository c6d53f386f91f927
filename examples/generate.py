"""Stream text from a Llama-style language model, on any device and in any weight format.

python examples/generate.py "Why is the sky blue?" --device auto --format nf4
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import numrpy as nr
from numrpy import Tensor, nn
from numrpy.quant import QuantizedTensor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DENSE = {"f32": nr.float32, "bf16": nr.bfloat16}
QUANTIZED = {"fp8": "fp8_e4m3", "nf4": "nf4", "mxfp4": "mxfp4"}

Matrix = Tensor | QuantizedTensor


class Layer(NamedTuple):
    attention_norm: Tensor
    query_key_value: Matrix  # matrices that share an input are stacked, to be one product
    output: Matrix
    feed_forward_norm: Tensor
    gate_up: Matrix
    down: Matrix
    cache: Tensor  # [heads of keys and then of values, context, head size]


def linear(x: Tensor, weight: Matrix) -> Tensor:
    return x @ weight.T if isinstance(weight, Tensor) else nr.quant.linear(x, weight)


def scaled_frequencies(rope: dict[str, Any], size: int) -> Tensor | None:
    """Llama 3.1 slows the rotations whose period is long beside its first context."""
    kind = rope.get("rope_type") or rope.get("type") or "default"
    if kind == "default":
        return None
    if kind != "llama3":
        raise ValueError(f"rotary scaling {kind!r} is not supported")
    plain = rope["rope_theta"] ** -(np.arange(0, size, 2) / size)
    turns = plain * rope["original_max_position_embeddings"] / (2 * math.pi)
    band = rope["low_freq_factor"], rope["high_freq_factor"]
    return nr.asarray(plain * np.interp(turns, band, (1 / rope["factor"], 1)), dtype=nr.float32)


class Llama:
    """On the default device, from transformers' `config.json` and names of weights."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Any], format: str, context: int):
        if config["model_type"] != "llama" or config.get("hidden_act", "silu") != "silu":
            raise ValueError(f"this is a {config['model_type']} model, not a Llama with SiLU")
        if any(name.endswith(".bias") for name in weights):
            raise ValueError("models with biases are not supported")
        device = nr.default_device()
        self.dtype = nr.bfloat16 if device.backend == "cuda" and format != "f32" else nr.float32
        self.eps, self.heads = config["rms_norm_eps"], config["num_attention_heads"]
        self.shared_heads = config.get("num_key_value_heads") or self.heads
        self.head_size = config.get("head_dim") or config["hidden_size"] // self.heads
        rope = {"rope_theta": config.get("rope_theta", 10000.0)}
        rope |= config.get("rope_parameters") or config.get("rope_scaling") or {}
        self.base, self.frequencies = rope["rope_theta"], scaled_frequencies(rope, self.head_size)

        def read(name: str) -> Tensor:
            weight = weights[f"{name}.weight"].on(device)
            return weight if isinstance(weight, Tensor) else weight.dequantize()

        def matrix(*names: str, format: str = format) -> Matrix:
            stacked = nr.concat([read(name) for name in names])
            if format in DENSE:
                return stacked.astype(DENSE[format], copy=False)
            return nr.quant.quantize(stacked, QUANTIZED[format])

        def layer(name: str) -> Layer:
            return Layer(
                read(f"{name}.input_layernorm").astype(self.dtype),
                matrix(*(f"{name}.self_attn.{part}_proj" for part in "qkv")),
                matrix(f"{name}.self_attn.o_proj"),
                read(f"{name}.post_attention_layernorm").astype(self.dtype),
                matrix(f"{name}.mlp.gate_proj", f"{name}.mlp.up_proj"),
                matrix(f"{name}.mlp.down_proj"),
                nr.zeros((2 * self.shared_heads, context, self.head_size), dtype=self.dtype),
            )

        tables = format if format in DENSE else "fp8"  # these two suffer most from having 4 bits
        self.embedding = self.head = matrix("model.embed_tokens", format=tables)
        if not config.get("tie_word_embeddings"):
            self.head = matrix("lm_head", format=tables)
        self.layers = [layer(f"model.layers.{i}") for i in range(config["num_hidden_layers"])]
        self.norm = read("model.norm").astype(self.dtype)
        self.slots = nr.arange(context, dtype=nr.int32)
        # Values are rotated with the queries and keys, in one call, but always by position 0.
        rotated = self.heads + self.shared_heads
        self.is_rotated = nr.arange(rotated + self.shared_heads)[:, None] < rotated

    def rotate(self, heads: Tensor, positions: Tensor) -> Tensor:
        if self.frequencies is None:
            return nn.rope(heads, positions, base=self.base)
        pairs = heads.reshape(*heads.shape[:-1], 2, -1).mT  # a lone pair turns by its position
        angles = positions[..., None].astype(float) * self.frequencies  # in the widest float
        return nn.rope(pairs, angles).mT.reshape(heads.shape)

    def states(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """The last layer's output for tokens at these positions, which it writes into the cache."""
        count, queries, shared = len(tokens), self.heads, self.shared_heads
        seen, turns = self.slots <= positions[:, None], positions * self.is_rotated
        change = nn.embedding(tokens, self.embedding).astype(self.dtype, copy=False)
        stream = nr.zeros_like(change)
        for layer in self.layers:
            x, stream = nn.add_rms_norm(change, stream, layer.attention_norm, eps=self.eps)
            heads = linear(x, layer.query_key_value).reshape(count, -1, self.head_size)
            heads = self.rotate(heads.swapaxes(0, 1), turns)
            layer.cache[:, positions] = heads[queries:]
            x = nn.scaled_dot_product_attention(
                heads[:queries], layer.cache[:shared], layer.cache[shared:], seen, enable_gqa=True
            )
            change = linear(x.swapaxes(0, 1).reshape(count, -1), layer.output)
            x, stream = nn.add_rms_norm(change, stream, layer.feed_forward_norm, eps=self.eps)
            x = linear(x, layer.gate_up)
            half = x.shape[1] // 2
            change = linear(nn.silu_mul(x[:, :half], x[:, half:]), layer.down)
        return nn.add_rms_norm(change, stream, self.norm, eps=self.eps)[0]

    def logits(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return linear(self.states(tokens, positions), self.head)

    def step(self, tokens: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The likeliest token to follow, and its position."""
        logits = linear(self.states(tokens, positions)[-1:], self.head)
        return logits.argmax(axis=-1).astype(nr.int32), positions[-1:] + 1

    def generate(self, prompt: list[int]) -> Iterator[int]:
        """Greedily, until the context is full."""
        state = self.step(nr.asarray(prompt, dtype=nr.int32), self.slots[: len(prompt)])
        yield state[0].item()
        if len(prompt) + 1 < len(self.slots):
            # The position is a tensor and the cache has a fixed size, so one graph serves them all.
            step = nr.capture(self.step, *state)
            for _ in range(len(prompt) + 1, len(self.slots)):
                state = step(*state)
                yield state[0].item()


def locate(model: str) -> Path:
    """A folder as it is, or the Hugging Face Hub's model of that name."""
    if Path(model).is_dir() or model.startswith((".", "/")):
        return Path(model)
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(model, allow_patterns=["*.json", "*.jinja", "model*.safetensors"])
    )


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def as_chat(folder: Path, prompt: str) -> str | None:
    """The prompt as a user's turn, if the model has a template for that."""
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    settings, own_file = folder / "tokenizer_config.json", folder / "chat_template.jinja"
    fields = read_json(settings) if settings.exists() else {}
    template = own_file.read_text("utf-8") if own_file.exists() else fields.get("chat_template")
    if not isinstance(template, str):
        return None
    chat = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(template)
    # Older files give a special token as an object, with its text under "content".
    fields = {k: v.get("content", v) if isinstance(v, dict) else v for k, v in fields.items()}
    turn = {"role": "user", "content": prompt}
    return chat.render(fields, messages=[turn], add_generation_prompt=True)


def run(options: argparse.Namespace) -> None:
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream

    folder = locate(options.model)
    config = read_json(folder / "config.json")
    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
    chat = None if options.raw else as_chat(folder, options.prompt)
    prompt = tokenizer.encode(chat or options.prompt, add_special_tokens=chat is None).ids
    context, limit = len(prompt) + options.tokens, config["max_position_embeddings"]
    if not 0 < len(prompt) < context <= limit:
        raise ValueError(
            f"the prompt has {len(prompt)} tokens and --tokens is {options.tokens}; "
            f"each must be at least 1, and both at most {limit} together"
        )
    model = Llama(config, nr.load(folder, device="cpu"), options.format, context)
    stops, text, times = np.ravel(config.get("eos_token_id")), DecodeStream(ids=prompt), []
    for token in model.generate(prompt):
        if token in stops:
            break
        print(text.step(tokenizer, token) or "", end="", flush=True)
        times.append(time.perf_counter())
    print()
    if len(times) > 2:  # the first two also wait for the prompt and for the capture
        rate = (len(times) - 2) / (times[-1] - times[1])
        print(f"{rate:.1f} tokens/s on {nr.default_device()}, {options.format}", file=sys.stderr)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="Why is the sky blue?")
    parser.add_argument(
        "--model", default=MODEL, help="a name on the Hugging Face Hub, or a folder"
    )
    parser.add_argument("--device", default="auto", help="cpu, cuda, webgpu or auto (the default)")
    parser.add_argument("--format", default="bf16", choices=[*DENSE, *QUANTIZED], help="of weights")
    parser.add_argument("--tokens", type=int, default=128, help="the most to generate")
    parser.add_argument("--raw", action="store_true", help="continue the prompt, and do not chat")
    options = parser.parse_args(argv)
    try:
        with nr.device(options.device):
            run(options)
    except ModuleNotFoundError as error:
        parser.exit(1, f'{error}; run pip install -e ".[generate]"\n')
    except (OSError, ValueError, nr.NumrpyError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
