"""A Llama in plain NumPy and float64, without a cache, that shares nothing with the example."""

import numpy as np


def _frequencies(config, size):
    plain = config["rope_theta"] ** (-2 * np.arange(size // 2) / size)
    if not (scaling := config.get("rope_scaling")):
        return plain
    periods = scaling["original_max_position_embeddings"] * plain / (2 * np.pi)
    low, high = scaling["low_freq_factor"], scaling["high_freq_factor"]
    share = np.clip((periods - low) / (high - low), 0, 1)
    return plain * (share + (1 - share) / scaling["factor"])


def logits(config, weights, tokens):
    w = {name.removesuffix(".weight"): np.asarray(x, np.float64) for name, x in weights.items()}
    heads, count = config["num_attention_heads"], len(tokens)
    size, group = config["hidden_size"] // heads, heads // config["num_key_value_heads"]
    turns = np.exp(1j * np.arange(count)[:, None, None] * _frequencies(config, size))

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + config["rms_norm_eps"]) * w[name]

    def rotated(x):
        z = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * turns
        return np.concatenate([z.real, z.imag], -1)

    x = w["model.embed_tokens"][tokens]
    for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"])):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = ((h @ w[f"{layer}.self_attn.{p}_proj"].T).reshape(count, -1, size) for p in "qkv")
        scores = np.einsum("qhd,khd->hqk", rotated(q), rotated(k).repeat(group, 1)) / size**0.5
        shares = np.tril(np.exp(scores))
        mixed = np.einsum("hqk,khd->qhd", shares / shares.sum(-1)[..., None], v.repeat(group, 1))
        x = x + mixed.reshape(count, -1) @ w[f"{layer}.self_attn.o_proj"].T
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (h @ w[f"{layer}.mlp.{p}_proj"].T for p in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ w[f"{layer}.mlp.down_proj"].T
    return norm(x, "model.norm") @ w["lm_head"].T
