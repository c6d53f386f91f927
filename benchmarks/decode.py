"""One step of decoding with the model of `examples/generate.py`, on random weights.

As in the example, the embedding and output tables of a 4-bit model are FP8.
"""

import gc
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numrpy as nr
from benchmarks.harness import Row, Timer, checked_error, medians, suite, torch_graph, wall_clock
from examples.generate import Llama
from tools.check_generate import import_transformers

CACHED = 512
MAX_MEMORY_RATIO = 1.15
LLAMA_3_8B = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500000.0,
}
SMOLLM2_135M = LLAMA_3_8B | {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "vocab_size": 49152,
    "rope_theta": 100000.0,
    "tie_word_embeddings": True,
}


def random_weights(config: dict[str, Any], make: Callable[..., Any]) -> dict[str, Any]:
    """Every layer names the same tensors, which a model copies. `make` draws normal values."""
    width, inner = config["hidden_size"], config["intermediate_size"]
    shared = width // config["num_attention_heads"] * config["num_key_value_heads"]
    shapes = {
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (shared, width),
        "self_attn.v_proj": (shared, width),
        "self_attn.o_proj": (width, width),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    norm, table = 1 + make((width,)) / 10, make((config["vocab_size"], width))
    layer = {name: make(shape) * shape[1] ** -0.5 for name, shape in shapes.items()}
    layer |= {"input_layernorm": norm, "post_attention_layernorm": norm}
    weights = {"model.embed_tokens": table, "lm_head": table, "model.norm": norm}
    for index in range(config["num_hidden_layers"]):
        weights |= {f"model.layers.{index}.{name}": x for name, x in layer.items()}
    return {f"{name}.weight": x for name, x in weights.items()}


def _drawn_on(device: str) -> Callable[..., nr.Tensor]:
    import torch

    torch.manual_seed(0)
    draw = partial(torch.randn, dtype=torch.bfloat16, device="cuda")
    return lambda shape: nr.from_dlpack(draw(shape)).on(device)


def _error_against_cpu(device: str, format: str) -> float:
    """Of a decode step's logits, with the real widths and two layers."""
    config, logits = LLAMA_3_8B | {"num_hidden_layers": 2, "vocab_size": 4096}, []
    for each in (device, "cpu"):
        with nr.device(each):
            model = Llama(config, random_weights(config, _drawn_on(each)), format, context=16)
            model.states(model.slots[:8] * 7, model.slots[:8])
            logits.append(nr.capture(model.logits, *[model.slots[8:9]] * 2).outputs.numpy())
    return checked_error(*logits, 2e-2)


def _torch_step(config: dict[str, Any]) -> Callable[[], Any]:
    """With stacked matrices like ours, and spared both the rotation and the write to the cache."""
    import torch
    from torch.nn import functional as f

    width, inner, heads = (
        config[k] for k in ("hidden_size", "intermediate_size", "num_attention_heads")
    )
    shared, size = config["num_key_value_heads"], width // heads

    def draw(*shape: int) -> Any:
        return torch.randn(shape, dtype=torch.bfloat16, device="cuda") * shape[-1] ** -0.5

    shapes = [
        (width + 2 * shared * size, width),
        (width, width),
        (2 * inner, width),
        (width, inner),
    ]
    shapes += [(1, shared, CACHED, size)] * 2
    layers = [[draw(*shape) for shape in shapes] for _ in range(config["num_hidden_layers"])]
    table, norm = draw(config["vocab_size"], width), draw(width) + 1

    def step() -> Any:
        x = table[:1]
        for qkv, output, gate_up, down, keys, values in layers:
            query = f.linear(f.rms_norm(x, (width,), norm), qkv)[:, :width].view(1, heads, 1, size)
            mixed = f.scaled_dot_product_attention(query, keys, values, enable_gqa=True)
            x = x + f.linear(mixed.view(1, width), output)
            gate, up = f.linear(f.rms_norm(x, (width,), norm), gate_up).chunk(2, -1)
            x = x + f.linear(f.silu(gate) * up, down)
        return f.linear(f.rms_norm(x, (width,), norm), table).argmax()

    return step


def captured_step(device: str, format: str) -> tuple[nr.Graph, float]:
    """With CACHED tokens in the cache; and the memory that it keeps, over weights plus cache."""
    gc.collect()
    before = nr.memory_stats(device)["bytes_in_use"]
    with nr.device(device):
        weights = random_weights(LLAMA_3_8B, _drawn_on(device))
        model = Llama(LLAMA_3_8B, weights, format, context=CACHED + 1)
        del weights
        graph = nr.capture(model.step, *model.step(model.slots[:-1], model.slots[:-1]))
    kept = [model.embedding, model.head, *(x for layer in model.layers for x in layer)]
    used = nr.memory_stats(device)["bytes_in_use"] - before
    return graph, used / sum(x.nbytes for x in kept)


def _beside_pytorch(device: str, target: float) -> Iterator[Row]:
    peer = torch_graph([_torch_step(LLAMA_3_8B)])
    for format in ("nf4", "mxfp4"):
        graph, memory = captured_step(device, format)
        if memory > MAX_MEMORY_RATIO:
            raise AssertionError(f"decoding in {format} takes {memory:.2f} of weights plus cache")
        yield Row(
            f"Decode on {device}, Llama-3-8B in {format}; memory {memory:.3f} of weights and cache",
            "PyTorch bf16, CUDA graph",
            *medians(wall_clock(graph.replay, partial(nr.synchronize, device), 8), peer, rounds=5),
            target,
            _error_against_cpu(device, format),
        )
        del graph


@suite("cuda")
def decode_cuda() -> Iterator[Row]:
    yield from _beside_pytorch("cuda", 2.0)


@suite("cuda", "webgpu")
def decode_webgpu() -> Iterator[Row]:
    yield from _beside_pytorch("webgpu", 0.7)


@suite("cpu")
def decode_cpu() -> Iterator[Row]:
    """Each token of a short reply, with both libraries on all cores. The error is of `float32`."""
    import torch

    transformers = import_transformers()
    prompt, tokens = list(range(64)), 4
    torch.manual_seed(0)
    settings = {k: v for k, v in SMOLLM2_135M.items() if k != "model_type"}
    theirs = transformers.LlamaForCausalLM(transformers.LlamaConfig(**settings)).eval()
    weights = {name: nr.asarray(x.numpy()) for name, x in theirs.state_dict().items()}

    def timer(reply: Iterator[int]) -> Timer:
        next(reply), next(reply)  # the prompt, and the capture
        timed = wall_clock(partial(next, reply), lambda: None, tokens)
        return lambda: time.sleep(0.05) or timed()  # once the other's threads have stopped spinning

    @torch.inference_mode()
    def their_reply() -> Iterator[int]:
        result = theirs(torch.tensor([prompt]), logits_to_keep=1)
        while True:
            token = result.logits[:, -1:].argmax(-1)
            yield token.item()
            result = theirs(token, past_key_values=result.past_key_values)

    with nr.device("cpu"), torch.inference_mode():
        exact, ours = (Llama(SMOLLM2_135M, weights, f, len(prompt) + 64) for f in ("f32", "nf4"))
        logits = exact.logits(exact.slots[:8], exact.slots[:8])
        error = checked_error(logits, theirs(torch.arange(8)[None]).logits[0].numpy(), 1e-4)
        times = medians(timer(ours.generate(prompt)), timer(their_reply()), rounds=5)
    yield Row("Decode on the CPU, SmolLM2-135M in NF4", "transformers, float32", *times, 2.0, error)
