"""Hold `examples/generate.py`, with its real model in float32, to what transformers computes.

python -m tools.check_generate cpu webgpu=2    against the stored reference; 2 tokens on WebGPU
python -m tools.check_generate --record cpu    against transformers itself, which it then stores
python -m tools.check_generate --perplexity    each format's, on the text beside the reference
"""

import argparse
import contextlib
import io
import itertools
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

import numrpy as nr
from examples import generate

GOLDEN = Path(__file__).parents[1] / "tests" / "golden"
REFERENCE, TEXT = GOLDEN / "smollm2_reply.npz", GOLDEN / "perplexity.txt"
PROMPT, TOKENS, TOLERANCE = "Gravity is", 32, 1e-3
STORED_STEP = 193  # the stored reference keeps the logits of one token in so many


def import_transformers() -> Any:
    """Without this repository's `kernels` folder, which it would take for a package of its own."""
    sys.modules.setdefault("kernels", None)
    import transformers

    return transformers


def by_transformers(folder: Path) -> dict[str, np.ndarray]:
    import torch

    transformers = import_transformers()
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, use_kernels=False
    )
    prompt = transformers.AutoTokenizer.from_pretrained(folder)(PROMPT, return_tensors="pt")
    with torch.inference_mode():
        tokens = model.generate(**prompt, max_new_tokens=TOKENS, do_sample=False)
        return {"tokens": tokens[0].numpy(), "logits": model(tokens).logits[0].numpy()}


def load(folder: Path, format: str, context: int) -> generate.Llama:
    config = generate.read_json(folder / "config.json")
    return generate.Llama(config, nr.load(folder, device="cpu"), format, context)


def compare(folder: Path, reference: Any, count: int) -> None:
    """`count` greedy tokens, one at a time through the cache; and their logits, all at once."""
    known = len(reference["tokens"]) - TOKENS
    tokens, expected = reference["tokens"][: known + count], reference["logits"][: known + count]
    model = load(folder, "f32", len(tokens))
    reply = list(itertools.islice(model.generate(tokens[:known].tolist()), count))
    logits = model.logits(nr.asarray(tokens, dtype=nr.int32), model.slots).numpy()
    logits = logits if logits.shape == expected.shape else logits[:, ::STORED_STEP]
    error, is_same = np.abs(logits - expected).max(), reply == tokens[known:].tolist()
    verdict = f"{count} greedy tokens {'are the same' if is_same else f'differ: {reply}'}"
    print(f"{nr.default_device()}: logits within {error:.1e}; {verdict}", flush=True)
    if not (is_same and error <= TOLERANCE):
        sys.exit(1)


def check_command(folder: Path) -> None:
    """The whole program, chat template and 4-bit weights included."""
    question = "What is the capital of France?"
    with contextlib.redirect_stdout(io.StringIO()) as reply:
        generate.main(
            [question, f"--model={folder}", "--device=cpu", "--format=nf4", "--tokens=12"]
        )
    print(question, reply.getvalue(), end="")
    if "Paris" not in reply.getvalue():
        sys.exit(1)


def print_perplexities(folder: Path) -> None:
    from tokenizers import Tokenizer

    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT.read_text("utf-8")).ids
    tokens = nr.asarray(ids, dtype=nr.int32)
    for format in (*generate.DENSE, *generate.QUANTIZED):
        model = load(folder, format, len(ids))
        logs = nr.nn.log_softmax(model.logits(tokens, model.slots).astype(nr.float32))
        loss = -nr.take_along_axis(logs[:-1], tokens[1:, None], axis=1).mean().item()
        print(f"{format}: {math.exp(loss):.2f} over {len(ids)} tokens", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("devices", nargs="*", help="each perhaps with a count of tokens: webgpu=2")
    parser.add_argument("--record", action="store_true", help="needs torch and transformers")
    parser.add_argument("--perplexity", action="store_true", help="on the default device")
    options = parser.parse_args()
    folder = generate.locate(generate.MODEL)
    if options.perplexity:
        print_perplexities(folder)
        return
    reference = by_transformers(folder) if options.record else dict(np.load(REFERENCE))
    if options.record:
        np.savez(
            REFERENCE, tokens=reference["tokens"], logits=reference["logits"][:, ::STORED_STEP]
        )
    for device, _, count in (each.partition("=") for each in options.devices):
        with nr.device(device):
            compare(folder, reference, min(int(count or TOKENS), TOKENS))
    check_command(folder)


if __name__ == "__main__":
    main()
