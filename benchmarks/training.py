"""Training steps against PyTorch's eager mode."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numrpy as nr
from benchmarks.harness import Row, checked_error, cuda_timer, medians, suite
from examples import digits

WIDTH, DEPTH, RATE = 4096, 4, 0.01


def _mlp_loss(relu: Any, parameters: list[Any], x: Any, target: Any) -> Any:
    for layer in range(DEPTH):
        x = x @ parameters[2 * layer] + parameters[2 * layer + 1]
        x = relu(x) if layer < DEPTH - 1 else x
    return ((x - target) ** 2).mean()


def _our_step(parameters: list[nr.Tensor], x: nr.Tensor, target: nr.Tensor) -> nr.Tensor:
    loss = _mlp_loss(nr.nn.relu, parameters, x, target)
    loss.backward()
    gradient = parameters[0].grad
    with nr.autograd.no_grad():
        for p in parameters:
            nr.fma(p.grad, -RATE, p, out=p)
            p.grad = None
    return gradient


@suite("cuda")
def mlp_training() -> Iterator[Row]:
    import torch

    def their_step(optimizer: Any, parameters: list[Any], x: Any, target: Any) -> Any:
        optimizer.zero_grad()
        for layer in range(DEPTH):  # as nn.Linear does, with the bias inside the product
            x = torch.addmm(parameters[2 * layer + 1], x, parameters[2 * layer])
            x = torch.relu(x) if layer < DEPTH - 1 else x
        torch.nn.functional.mse_loss(x, target).backward()
        optimizer.step()
        return parameters[0].grad

    random = partial(torch.randn, device="cuda", dtype=torch.bfloat16)
    for batch in (4096, 1024):
        theirs = [p for _ in range(DEPTH) for p in (random(WIDTH, WIDTH) / 45, random(WIDTH) / 10)]
        data = [random(batch, WIDTH) for _ in range(2)]
        ours = [nr.from_dlpack(p).copy() for p in theirs]
        for p in (*ours, *theirs):
            p.requires_grad = True
        steps = (
            partial(_our_step, ours, *map(nr.from_dlpack, data)),
            partial(their_step, torch.optim.SGD(theirs, RATE), theirs, *data),
        )
        error = checked_error(steps[0]()[:256], steps[1]()[:256].double().cpu().numpy(), 0.1)
        times = medians(*map(cuda_timer, steps), rounds=7)
        yield Row(f"MLP step, 4 x 4096 in bf16, batch {batch}", "PyTorch", *times, 0.9, error)


@suite("cuda")
def digits_training() -> Iterator[Row]:
    import torch

    x = torch.rand(digits.BATCH, digits.SIZES[0], device="cuda")
    labels = torch.randint(digits.SIZES[-1], (digits.BATCH,), device="cuda")
    with nr.device("cuda"):
        trainer = digits.Trainer(digits.initial_layers(nr.random.default_rng(0)))
    theirs = [
        torch.from_dlpack(p).clone().requires_grad_() for p in itertools.chain(*trainer.layers)
    ]
    optimizer = torch.optim.SGD(theirs, digits.RATE, digits.MOMENTUM)

    def their_step() -> Any:
        optimizer.zero_grad()
        hidden = torch.relu(torch.addmm(theirs[1], x, theirs[0]))
        loss = torch.nn.functional.cross_entropy(torch.addmm(theirs[3], hidden, theirs[2]), labels)
        loss.backward()
        optimizer.step()
        return loss

    batch = nr.from_dlpack(x), nr.from_dlpack(labels)
    graph = nr.capture(trainer.step, *batch)
    their_step()
    error = checked_error(graph(*batch), their_step().item(), 1e-4)
    times = medians(cuda_timer(partial(graph, *batch)), cuda_timer(their_step), rounds=7)
    yield Row("Digits step, captured", "PyTorch", *times, 3, error)
