"""Fits a small network to scikit-learn's handwritten digits, with the whole step captured.

python examples/digits.py --device auto --output loss.png    (needs scikit-learn and matplotlib)
"""

import argparse
import itertools

import numpy as np

import numrpy as nr

SIZES = (64, 128, 10)
BATCH = 100
RATE, MOMENTUM = 0.1, 0.9

Layers = list[tuple[nr.Tensor, nr.Tensor]]


def initial_layers(rng: nr.random.Generator) -> Layers:
    return [
        (rng.standard_normal((m, n), dtype=nr.float32) * (2 / m) ** 0.5, nr.zeros(n, nr.float32))
        for m, n in itertools.pairwise(SIZES)
    ]


def predict(layers: Layers, x: nr.Tensor) -> nr.Tensor:
    for weight, bias in layers[:-1]:
        x = nr.nn.relu(x @ weight + bias)
    weight, bias = layers[-1]
    return x @ weight + bias


def cross_entropy(layers: Layers, x: nr.Tensor, labels: nr.Tensor) -> nr.Tensor:
    chosen = nr.take_along_axis(nr.nn.log_softmax(predict(layers, x)), labels[:, None])
    return -chosen.mean()


class Trainer:
    """Gradient descent with momentum. It updates in place, so that a graph can replay it."""

    def __init__(self, layers: Layers) -> None:
        self.layers = layers
        self.velocities = [nr.zeros_like(p) for layer in layers for p in layer]

    def step(self, x: nr.Tensor, labels: nr.Tensor) -> nr.Tensor:
        loss, gradients = nr.autograd.value_and_grad(cross_entropy)(self.layers, x, labels)
        parameters, gradients = itertools.chain(*self.layers), itertools.chain(*gradients)
        for parameter, velocity, g in zip(parameters, self.velocities, gradients, strict=True):
            nr.fma(velocity, MOMENTUM, g, out=velocity)
            nr.fma(velocity, -RATE, parameter, out=parameter)
        return loss


def train(epochs: int) -> tuple[list[float], float]:
    """The loss at each step, and the accuracy on images that were held out."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.data))
    images = nr.asarray(digits.data[order] / 16, dtype=nr.float32)
    labels = nr.asarray(digits.target[order], dtype=nr.int32)
    batches = [(images[i : i + BATCH], labels[i : i + BATCH]) for i in range(0, 1500, BATCH)]

    trainer = Trainer(initial_layers(nr.random.default_rng(0)))
    step = nr.capture(trainer.step, *batches[0])
    losses = [step(*batch) for _ in range(epochs) for batch in batches]

    is_right = predict(trainer.layers, images[1500:]).argmax(axis=1) == labels[1500:]
    return nr.stack(losses).tolist(), is_right.mean().item()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--output", default="digits.png", help="where the plot of the loss goes")
    arguments = parser.parse_args(argv)
    if arguments.epochs < 1:
        parser.error("--epochs must be at least 1")

    with nr.device(arguments.device) as device:
        losses, accuracy = train(arguments.epochs)
    print(f"{device}: final loss {losses[-1]:.4f}, held-out accuracy {accuracy:.1%}")

    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    figure.add_subplot(xlabel="step", ylabel="cross-entropy", yscale="log").plot(losses)
    figure.savefig(arguments.output)


if __name__ == "__main__":
    main()
