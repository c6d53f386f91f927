"""The "layer" that the product benchmarks share: a weight of N x K."""

from typing import Any

N, K = 14336, 4096
WEIGHT_SETS = 8  # in rotation on a GPU, so that none stays in L2


def bitsandbytes_layers(n: int = N, k: int = K) -> list[tuple[Any, Any]]:
    """Random NF4 weights, each as its packed bytes and its quantization state."""
    import torch
    from bitsandbytes.functional import quantize_4bit

    return [
        quantize_4bit(torch.randn(n, k, device="cuda", dtype=torch.bfloat16), quant_type="nf4")
        for _ in range(WEIGHT_SETS)
    ]
